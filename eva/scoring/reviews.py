"""Has the judge answer for each trial that nobody attended, while the robot goes on."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from eva.core.clock import Clock
from eva.core.display import Display
from eva.core.errors import Paused
from eva.design.locked import Design
from eva.scoring.judge_client import Answer
from eva.scoring.judging import RigJudge
from eva.scoring.scores import draw_audit, record_answer
from eva.store.campaign import Campaign
from eva.store.ledger import Trial


class Reviews:
    """Only the runner's own thread writes to the log."""

    def __init__(self, judge: RigJudge, campaign: Campaign, clock: Clock, display: Display) -> None:
        self._judge, self._campaign, self._clock, self._display = judge, campaign, clock, display
        self._tasks = Design.of(campaign).protocol.tasks()
        self._asked: deque[tuple[Trial, Future[Answer]]] = deque()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Begin with what a killed runner left undone. Only Ctrl-C leaves a question open."""
        if self._judge.automatic:
            self._catch_up()
        try:
            yield
        except Paused:
            self.collect(wait=True)
            raise
        self.collect(wait=True)

    def _catch_up(self) -> None:
        for block in self._campaign.ledger.blocks:
            if block.audited or self._judge.final:
                for trial in block.counted.values():
                    self.add(trial)
                self.collect(wait=True)
                draw_audit(self._campaign, block.number)

    def add(self, trial: Trial) -> None:
        if trial.attended:  # its score is its operator's to give, however long that takes
            return
        judge, client = self._judge, self._judge.client
        if judge.automatic and trial.block and trial.status == "unscored" and not trial.judged:
            if client and not judge.live:
                folder = self._campaign.trial_path(trial.number)
                words = {"instruction": trial.instruction}  # an episode may have had its own
                task = self._tasks[trial.condition].model_copy(update=words)
                self._asked.append((trial, client.review(folder, task)))
            else:
                self._record(trial, _live_answer(trial))
        elif client and trial.status == "scored" and not (trial.judged or trial.history):
            self._record(trial, Answer(trial.reached, trial.marks_s))  # for the judge's identity
        # A final answer may end the campaign, and on a virtual clock a seed must repeat it.
        self.collect(wait=judge.final or self._clock.virtual)

    def collect(self, *, wait: bool) -> None:
        while self._asked and (wait or self._asked[0][1].done()):
            trial, future = self._asked.popleft()
            if (answer := future.result()).error:
                self._display.warn(
                    f"The judge failed on trial {trial.number}, so a person must score it. "
                    f"{answer.error}"
                )
            self._record(trial, answer)

    def _record(self, trial: Trial, answer: Answer) -> None:
        record_answer(self._campaign, trial, answer, self._judge.identity, final=self._judge.final)


def is_unsettled(campaign: Campaign) -> bool:
    """Whether a runner ended before its operator's score, its judge's answer or an audit's draw."""
    last, blocks = campaign.ledger.last, campaign.ledger.blocks
    if last and last.attended and last.status == "unscored" and not (blocks and blocks[-1].audited):
        return True
    if last and last.block and last.status == "unscored" and _awaits_review(campaign, last):
        return True
    return any(block.audited and not (block.draw or block.missing) for block in blocks)


def _awaits_review(campaign: Campaign, trial: Trial) -> bool:
    """Whether a final judge of recordings has yet to be asked about it."""
    judge = Design.of(campaign).rig.judge
    return bool(
        judge.get("final") and not judge.get("live") and not (trial.judged or trial.attended)
    )


def _live_answer(trial: Trial) -> Answer:
    if trial.proposed_s is None:
        return Answer(None, error="It did not follow the whole trial.")
    return Answer(len(trial.proposed_s), trial.proposed_s)
