"""The server behind `eva score --web`. It ties no trial to a candidate or a judge's answer."""

import asyncio
import getpass
from collections.abc import Callable
from contextlib import closing, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from eva.core.errors import EvaError, InputError
from eva.core.settings import Settings
from eva.core.text import printable
from eva.core.values import FAILURES
from eva.core.web import LONGEST_MESSAGE, PAGE_OPTIONS, SecretLink, listen, web_server
from eva.design.locked import Design
from eva.diagnosis.readings import offered_tags
from eva.operator.supervised_run import ENDINGS
from eva.results.results import Results
from eva.scoring.rater import Rater
from eva.scoring.scores import find_trial
from eva.scoring.second_rating import second_opinion
from eva.store.ledger import Trial

HOLD_S = 60  # a page that has been silent for this long gives its trial back

_STATIC = Path(__file__).with_name("static")


class _Visit(Settings):
    """What every request of a page says."""

    page: Annotated[str, Field(max_length=64)]  # drawn by the page, and kept through a reload
    name: Annotated[str, Field(max_length=100)] = ""


class _Opening(_Visit):
    trial: int | None = None  # one of its own, to correct. None takes the next
    skipped: list[int] = []


class _Rating(_Visit):
    trial: int
    correcting: bool = False
    reached: int = 0
    marks_s: list[NonNegativeFloat] = []
    void: str | None = None
    tag: str = ""
    note: Annotated[str, Field(max_length=2000)] = ""


class RatingPages:
    """Each page is a rater. All are answered on one thread, so the ledger needs no lock."""

    def __init__(self, first: Rater, finish: Callable[[], None]) -> None:
        self._first, self._finish = first, finish
        self._campaign = first.campaign
        self._design = Design.of(first.campaign)
        self._tasks = self._design.protocol.tasks()
        self._raters: dict[str, Rater] = {}
        self._present: dict[str, asyncio.TimerHandle] = {}
        routes = [
            Route("/open", self._open, methods=["POST"]),
            Route("/score", self._score, methods=["POST"]),
            Route("/here", self._here, methods=["POST"]),
            Route("/leave", self._leave, methods=["POST"]),
            Route("/finish", self._done, methods=["POST"]),
            Route("/trials/{trial:int}/{camera:int}.mp4", self._video),
            Mount("/", StaticFiles(directory=_STATIC, html=True)),
        ]
        self.app = Starlette(routes=routes, exception_handlers={EvaError: _explain})

    def close(self) -> None:
        for rater in self._raters.values():
            rater.leave()

    async def _open(self, request: Request) -> Response:
        opening = await _read(request, _Opening)
        rater = self._rater(opening)
        if opening.trial in rater.rated:
            trial: Trial | None = find_trial(self._campaign, opening.trial)
        else:
            trial = rater.take(opening.skipped)
        waiting = [each.number for each in rater.waiting()]
        return JSONResponse(
            {
                "trial": trial and self._describe(trial, rater),
                "waiting": waiting,
                "rated": rater.rated,
                "name": rater.by or getpass.getuser(),
                "given": rater.by is not None,  # a login is no name to pass on
                "closing": "" if waiting else closing_words(rater),
            }
        )

    async def _score(self, request: Request) -> Response:
        rating = await _read(request, _Rating)
        rater, trial = self._rater(rating), find_trial(self._campaign, rating.trial)
        if rating.void is not None:
            taken = rater.void(
                trial, rating.void, rating.note or None, correcting=rating.correcting
            )
        else:
            marks_s = [min(mark, trial.duration_s) for mark in rating.marks_s]
            given = rating.reached, marks_s, rating.tag, rating.note
            taken = rater.score(trial, *given, correcting=rating.correcting)
        return JSONResponse({"taken": taken})

    async def _here(self, request: Request) -> Response:
        self._rater(await _read(request, _Visit))
        return JSONResponse({})

    async def _leave(self, request: Request) -> Response:
        self._dismiss((await _read(request, _Visit)).page)
        return JSONResponse({})

    async def _done(self, request: Request) -> Response:
        """The sitting ends with its last rater."""
        self._dismiss((await _read(request, _Visit)).page)
        if not self._present:
            self._finish()
        return JSONResponse({})

    async def _video(self, request: Request) -> Response:
        videos = self._videos(find_trial(self._campaign, request.path_params["trial"]))
        if (place := request.path_params["camera"]) >= len(videos):
            raise HTTPException(HTTPStatus.NOT_FOUND)
        return FileResponse(videos[place], media_type="video/mp4")

    def _rater(self, visit: _Visit) -> Rater:
        """The page's own. The first has the command's name, until its person types another."""
        if visit.page not in self._raters:
            guest = f"guest {len(self._raters) + 1}"
            self._raters[visit.page] = self._first.colleague(guest) if self._raters else self._first
        rater = self._raters[visit.page]
        rater.by = printable(visit.name).strip() or rater.by
        if timer := self._present.get(visit.page):
            timer.cancel()
        loop = asyncio.get_running_loop()
        self._present[visit.page] = loop.call_later(HOLD_S, self._dismiss, visit.page)
        return rater

    def _dismiss(self, page: str) -> None:
        if timer := self._present.pop(page, None):
            timer.cancel()
            self._raters[page].leave()

    def _describe(self, trial: Trial, rater: Rater) -> dict[str, Any]:
        task, protocol, second = self._tasks[trial.condition], self._design.protocol, rater.second
        failed = trial.ending in FAILURES
        return {
            "number": trial.number,
            "instruction": trial.instruction,
            "setup": task.setup,
            "milestones": [milestone.model_dump() for milestone in task.milestones],
            "cameras": [video.stem for video in self._videos(trial)],
            "notice": f"{ENDINGS[trial.ending]}, so this is a failure." if failed else "",
            "second": second,
            "tags": () if second else offered_tags(self._campaign, trial),
            "causes": () if second else protocol.void_causes,
            "note": "" if second else trial.note or "",
            "given": _given(trial, rater) if trial.number in rater.rated else None,
        }

    def _videos(self, trial: Trial) -> list[Path]:
        """The rig's first camera comes first."""
        order = {name: place for place, name in enumerate(self._design.body.camera_names)}
        videos = self._campaign.trial_path(trial.number).glob("*.mp4")
        return sorted(videos, key=lambda video: (order.get(video.stem, len(order)), video.stem))


def serve(rater: Rater, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Return when the last rater finishes on the page. Ctrl-C raises KeyboardInterrupt."""

    def finish() -> None:
        server.should_exit = True

    with closing(RatingPages(rater, finish)) as pages:
        server = web_server(link := SecretLink(pages.app), **PAGE_OPTIONS)
        with listen(host, port, "--host or --port") as listener:
            announce(link.address(host, listener))
            server.run([listener])


def closing_words(rater: Rater) -> str:
    """Once nothing waits: the verdict if it may be told, and the next step."""
    campaign = rater.campaign
    results = Results(campaign)
    if not results.blind:
        answer = " ".join([results.decision, *results.reservations])
        return f"{answer} For more, run: eva report {campaign.id}"
    if campaign.running:
        return "The campaign is still running, so more trials will come."
    return "The campaign is not over. Run its command again to resume it."


async def _read[T: _Visit](request: Request, model: type[T]) -> T:
    with suppress(ValueError):
        if 0 < int(request.headers.get("Content-Length", 0)) <= LONGEST_MESSAGE:
            return model.model_validate_json(await request.body())
    raise InputError("That is no score.")


async def _explain(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), HTTPStatus.BAD_REQUEST)


def _given(trial: Trial, rater: Rater) -> dict[str, Any]:
    """What this rater gave, so that a second look starts from it."""
    if rater.second:  # who gives no times
        return {"marks": [0] * (second_opinion(trial) or 0), "tag": "", "void": ""}
    marks = [*trial.marks_s, *[trial.duration_s] * len(trial.milestones)][: trial.reached or 0]
    return {"marks": marks, "tag": trial.tag or "", "void": trial.void_cause or ""}
