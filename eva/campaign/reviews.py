"""Has the judge answer for each trial that nobody attended, while the robot goes on."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from eva.campaign.display import Display
from eva.campaign.execution import Paused
from eva.campaign.judge_client import Answer
from eva.campaign.scores import draw_audit, record_answer
from eva.campaign.trial import TrialRunner
from eva.store.campaign import Campaign
from eva.store.ledger import Trial


class Reviews:
    """Only the runner's own thread writes to the log."""

    def __init__(self, runner: TrialRunner, campaign: Campaign, display: Display) -> None:
        self._runner, self._campaign, self._display = runner, campaign, display
        self._tasks = runner.design.protocol.tasks()
        self._asked: deque[tuple[Trial, Future[Answer]]] = deque()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Begin with what a killed runner left undone. Only Ctrl-C leaves a question open."""
        if self._runner.automatic:
            self._catch_up()
        try:
            yield
        except Paused:
            self.collect(wait=True)
            raise
        self.collect(wait=True)

    def _catch_up(self) -> None:
        for block in self._campaign.ledger.blocks:
            if block.audited or self._runner.trusted:
                for trial in block.counted.values():
                    self.add(trial)
                self.collect(wait=True)
                draw_audit(self._campaign, block.number)

    def add(self, trial: Trial) -> None:
        runner, client = self._runner, self._runner.judge_client
        if runner.automatic and trial.block and trial.status == "unscored" and not trial.judged:
            if client and not runner.live:
                folder = self._campaign.trial_path(trial.number)
                words = {"instruction": trial.instruction}  # an episode may have had its own
                task = self._tasks[trial.condition].model_copy(update=words)
                self._asked.append((trial, client.review(folder, task)))
            else:
                self._record(trial, _live_answer(trial))
        elif client and trial.status == "scored" and not (trial.judged or trial.history):
            self._record(trial, Answer(trial.reached, trial.marks_s))  # for the judge's identity
        # A final answer may end the campaign, and on a virtual clock a seed must repeat it.
        self.collect(wait=runner.trusted or runner.clock.virtual)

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
        runner = self._runner
        record_answer(self._campaign, trial, answer, runner.judge_identity, final=runner.trusted)


def awaits_judge(campaign: Campaign) -> bool:
    """Whether a runner ended between a trial and the judge's answer, or the draw that follows."""
    blocks = campaign.ledger.blocks
    return any(block.audited and not (block.draw or block.missing) for block in blocks)


def _live_answer(trial: Trial) -> Answer:
    if trial.proposed_s is None:
        return Answer(None, error="It did not follow the whole trial.")
    return Answer(len(trial.proposed_s), trial.proposed_s)
