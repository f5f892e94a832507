"""A vision-language model behind an OpenAI-compatible endpoint."""

import base64
import io
import json
import os
import re
from typing import Annotated, Any
from urllib.parse import urlsplit

import numpy as np
import PIL.Image
import urllib3
from pydantic import Field, NonNegativeInt, PositiveFloat

from eva.core.errors import InputError, JudgeError
from eva.core.limits import MAX_JUDGED_FRAMES
from eva.core.task import Task
from eva.core.text import is_redacted
from eva.core.values import Image
from eva.node.recording import Recording
from eva.robots.body import Body

KEY_VARIABLE = "EVA_JUDGE_API_KEY"  # not OpenAI's own, which would then go to any address
LONGEST_SIDE = 768
LONGEST_REPLY = 2**20
LONGEST_CUT_ANSWER = 200  # characters
LONGEST_WAIT_S = 60  # whatever Retry-After asks for

_ABOUT_A_TRIAL = """\
A robot was told: {instruction}
The pictures show its attempt in order of time, from {cameras}.
Was this true at any point: {criterion}?
Answer with one word, yes or no. If you cannot see that it was, answer no."""
_ABOUT_A_SCENE = """\
A robot is about to be told: {instruction}
The pictures show the scene now, from {cameras}.
Is this true already: {criterion}?
Answer with one word, yes or no."""
# "No idea" and "yes or no" are no answers.
_ANSWER = re.compile(r"\W*(?:answer\W+)?(yes|no)(?: *$| *(?:[.,:;!*\"'`\n<]|-(?!\w)))", re.I)
_THOUGHTS = re.compile(r"\A.*(?:</think>|\[/THINK\])|<\|\w+\|>", re.DOTALL)  # and special tokens


class VisionLanguageJudge:
    """Asks about each milestone in turn, and stops at the first that was not reached."""

    final = live = False

    def __init__(
        self,
        body: Body,
        address: str,
        model: str,
        frames: Annotated[int, Field(ge=1, le=MAX_JUDGED_FRAMES)] = 4,
        cameras: tuple[str, ...] | None = None,
        timeout_s: PositiveFloat = 180,
        retries: NonNegativeInt = 3,
        request: dict[str, Any] | None = None,
    ) -> None:
        self.frames, self.cameras = frames, cameras or body.camera_names[:1]
        if not self.cameras:
            raise InputError(f"judge=vlm needs a camera, and {body.name} has none.")
        self._url, self._model, self._timeout_s = _endpoint(address), model, timeout_s
        self._request = {key: item for key, item in (request or {}).items() if item is not None}
        self._retries = urllib3.Retry(
            retries,
            redirect=False,  # pictures go only where the user said
            allowed_methods=None,
            status_forcelist=(408, 429, 500, 502, 503, 504),
            backoff_factor=1,
            retry_after_max=LONGEST_WAIT_S,
            raise_on_status=False,
        )

    def check(self, task: Task) -> None:
        for milestone in task.milestones:
            if not milestone.criterion.strip():
                raise InputError(
                    f"judge=vlm asks about each milestone's criterion, and {milestone.name} has "
                    "none. Add one to the protocol."
                )

    def connect(self) -> dict[str, Any]:
        """Ask as about a trial, with as many pictures, and of something that any judge can see."""
        red = np.full((self.frames * len(self.cameras), 224, 224, 3), (255, 0, 0), np.uint8)
        question = _ABOUT_A_TRIAL.format(
            instruction="Show a colour.", cameras="a camera", criterion="the picture is red"
        )
        try:
            if not self._affirms(question, list(red)):
                raise JudgeError("The model says that a red picture is not red: it cannot judge.")
        except JudgeError as error:
            raise InputError(
                f"{error} Check judge.address, judge.model, judge.request and ${KEY_VARIABLE}."
            ) from None
        return {"model": self._model}

    def review(self, recording: Recording) -> int:
        count = len(recording.milestones)
        if not recording.duration_s:  # a scene shows its outcome, and none of the steps to it
            return count if self._ask(_ABOUT_A_SCENE, recording, count - 1) else 0
        return next((n for n in range(count) if not self._ask(_ABOUT_A_TRIAL, recording, n)), count)

    def close(self) -> None:
        pass

    def _ask(self, template: str, recording: Recording, milestone: int) -> bool:
        question = template.format(
            instruction=recording.instruction,
            cameras=" and ".join(recording.pictures),
            criterion=recording.criteria[milestone].strip().rstrip(".?"),
        )
        moments = zip(*recording.pictures.values(), strict=True)
        return self._affirms(question, [picture for moment in moments for picture in moment])

    def _affirms(self, question: str, pictures: list[Image]) -> bool:
        text = self._complete(question, pictures)
        if not (answer := _ANSWER.match(_THOUGHTS.sub("", text))):
            raise JudgeError(f"The model answered {text!r:.100}, which is neither yes nor no.")
        return answer[1].lower() == "yes"

    def _complete(self, question: str, pictures: list[Image]) -> str:
        content: list[dict[str, Any]] = [
            {"type": "image_url", "image_url": {"url": _data_url(picture)}} for picture in pictures
        ]
        messages = [{"role": "user", "content": [*content, {"type": "text", "text": question}]}]
        reply = self._post({**self._request, "model": self._model, "messages": messages})
        try:
            choice = json.loads(reply)["choices"][0]
            if not isinstance(text := choice["message"]["content"] or "", str):
                text = "".join(part["text"] for part in text if part["type"] == "text")
        except (ValueError, LookupError, TypeError):
            raise JudgeError(
                f"The judge's server sent no chat completion: {reply!r:.200}"
            ) from None
        # Thoughts that were cut off may begin with "Yes", and have no tag to show what they are.
        if choice.get("finish_reason") == "length" and not 0 < len(text) <= LONGEST_CUT_ANSWER:
            raise JudgeError("The model ran out of tokens before it answered.")
        return str(text)

    def _post(self, body: dict[str, Any]) -> str:
        key = os.environ.get(KEY_VARIABLE, "").strip()
        try:
            with urllib3.PoolManager() as pool:
                response = pool.request(
                    "POST",
                    self._url,
                    json=body,
                    headers={"Authorization": f"Bearer {key}"} if key else {},
                    timeout=self._timeout_s,
                    retries=self._retries,
                    redirect=False,
                    preload_content=False,
                )
                with response:
                    text = response.read(LONGEST_REPLY).decode(errors="replace")
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            cause = type(getattr(error, "reason", None) or error).__name__
            raise JudgeError(f"The judge's server gave no answer ({cause}).") from None
        if response.status != 200:
            words = " ".join((text.replace(key, "***") if key else text).split())
            raise JudgeError(f"The judge's server answered {response.status}: {words:.200}")
        return text


def _endpoint(address: str) -> str:
    """From a base URL such as http://host:8000/v1, a bare server or the whole endpoint."""
    if is_redacted(address):
        raise InputError("judge.address was stored without its path. Give it again.")
    try:
        parts = urlsplit(address.strip())
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError("judge.address must be a URL, such as http://localhost:8000/v1.")
    if parts.username:
        raise InputError(f"judge.address holds a login. Put the key in ${KEY_VARIABLE} instead.")
    base = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return parts._replace(path=f"{base}/chat/completions").geturl()


def _data_url(picture: Image) -> str:
    image, file = PIL.Image.fromarray(picture), io.BytesIO()
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.save(file, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
