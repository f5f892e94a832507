"""The server behind `eva score --web`. It sends no candidate's name, and no judge's answer."""

import re
import socket
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from pydantic import Field, NonNegativeFloat, ValidationError
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from eva.campaign.scores import find_trial
from eva.core.errors import EvaError, InputError
from eva.core.settings import Settings
from eva.core.values import FAILURES
from eva.design.locked import Design
from eva.operator import access
from eva.operator.judge import ENDINGS
from eva.operator.scoring.rater import Rater
from eva.results.raters import second_opinion
from eva.store.ledger import Trial

LONGEST_REQUEST = 2**16

_STATIC = Path(__file__).with_name("static")
_FILES = {"": "index.html", "score.css": "score.css", "score.js": "score.js"}


class _Rating(Settings):
    trial: int
    reached: int = 0
    marks_s: list[NonNegativeFloat] = []
    void: str | None = None
    tag: str = ""
    note: Annotated[str, Field(max_length=2000)] = ""


class ScoringApp:
    """An ASGI application. It answers on one thread, so the ledger needs no lock of its own."""

    def __init__(self, rater: Rater, link: access.Link, finish: Callable[[], None]) -> None:
        self._rater, self._link, self._finish = rater, link, finish
        self._campaign = rater.campaign
        self._design = Design.of(rater.campaign)
        self._tasks = self._design.protocol.tasks()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, receive))
        except EvaError as error:
            response = PlainTextResponse(str(error), HTTPStatus.BAD_REQUEST)
        except ValidationError:
            response = PlainTextResponse("That is no score.", HTTPStatus.BAD_REQUEST)
        response.headers.update(access.HEADERS)
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        name = self._link.below(request.scope["raw_path"].decode("latin-1"))
        if name is None:
            return PlainTextResponse(access.NO_TOKEN, HTTPStatus.FORBIDDEN)
        if request.method == "GET":
            return self._get(name)
        if request.method != "POST" or not access.is_own_page(request.headers):
            return PlainTextResponse(access.OTHER_SITE, HTTPStatus.FORBIDDEN)
        if name == "finish":
            self._finish()
            return JSONResponse({})
        if not 0 < int(request.headers.get("Content-Length", 0)) <= LONGEST_REQUEST:
            raise InputError("That is no score.")
        return self._rate(_Rating.model_validate_json(await request.body()))

    def _get(self, name: str) -> Response:
        if name in _FILES:
            return FileResponse(_STATIC / _FILES[name])
        if name == "queue":
            numbers = [trial.number for trial in self._rater.waiting()]
            return JSONResponse({"waiting": numbers, "rated": self._rater.rated})
        if found := re.fullmatch(r"trials/(\d{1,9})(?:/(\d{1,2})\.mp4)?", name):
            trial = find_trial(self._campaign, int(found[1]))
            if found[2] is None:
                return JSONResponse(self._describe(trial))
            if (place := int(found[2])) < len(videos := self._videos(trial)):
                return FileResponse(videos[place], media_type="video/mp4")
        return PlainTextResponse("There is no such page.", HTTPStatus.NOT_FOUND)

    def _rate(self, rating: _Rating) -> Response:
        trial = find_trial(self._campaign, rating.trial)
        if rating.void is not None:
            taken = self._rater.void(trial, rating.void, rating.note or None)
        else:
            marks_s = [min(mark, trial.duration_s) for mark in rating.marks_s]
            taken = self._rater.score(trial, rating.reached, marks_s, rating.tag, rating.note)
        return JSONResponse({"taken": taken})

    def _describe(self, trial: Trial) -> dict[str, Any]:
        task, protocol, second = (
            self._tasks[trial.condition],
            self._design.protocol,
            self._rater.second,
        )
        failed = trial.ending in FAILURES
        return {
            "number": trial.number,
            "instruction": trial.instruction,
            "setup": task.setup,
            "milestones": [milestone.model_dump() for milestone in task.milestones],
            "cameras": [video.stem for video in self._videos(trial)],
            "notice": f"{ENDINGS[trial.ending]}, so this is a failure." if failed else "",
            "second": second,
            "tags": () if second else protocol.failure_tags,
            "causes": () if second else protocol.void_causes,
            "note": "" if second else trial.note or "",
            "given": self._given(trial) if trial.number in self._rater.rated else None,
        }

    def _given(self, trial: Trial) -> dict[str, Any]:
        """What this rater gave, so that a second look starts from it."""
        if self._rater.second:  # who gives no times
            return {"marks": [0] * (second_opinion(trial) or 0), "tag": "", "void": ""}
        marks = [*trial.marks_s, *[trial.duration_s] * len(trial.milestones)][: trial.reached or 0]
        return {"marks": marks, "tag": trial.tag or "", "void": trial.void_cause or ""}

    def _videos(self, trial: Trial) -> list[Path]:
        """The rig's first camera comes first."""
        order = {name: place for place, name in enumerate(self._design.body.camera_names)}
        videos = self._campaign.trial_path(trial.number).glob("*.mp4")
        return sorted(videos, key=lambda video: (order.get(video.stem, len(order)), video.stem))


def serve(rater: Rater, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Return when the rater finishes on the page. Ctrl-C raises KeyboardInterrupt."""

    def finish() -> None:
        server.should_exit = True

    app = ScoringApp(rater, link := access.Link(), finish)
    config = uvicorn.Config(
        app, lifespan="off", ws="none", log_level="critical", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Change --host or --port."
        ) from None
    with listener:
        announce(link.address(host, listener.getsockname()[1]))
        server.run([listener])
