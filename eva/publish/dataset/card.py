"""Where a dataset came from: meta/eva.json for programs, and the card for people."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from eva.core.settings import Settings
from eva.publish.dataset.cuts import Recipe
from eva.publish.dataset.formats import CARD, ORIGIN
from eva.publish.dataset.layout import Layout
from eva.publish.dataset.selection import Choices
from eva.publish.dataset.writer import DatasetWriter
from eva.publish.report.paper import markdown_tables, paper_tables
from eva.publish.report.text import plain
from eva.results.results import Results
from eva.results.wording import counted
from eva.store.campaign import Campaign

MOST_CONDITIONS = 30
_HEAD = """\
---
task_categories: [robotics]
tags: [LeRobot, eva]
configs:
- config_name: default
  data_files: data/*/*.parquet
---

# Rollouts of {robot}

A LeRobot {version} dataset, written by eva. Episodes: {episodes}. Frames: {frames}, at {fps} fps.
State and actions are in the rig's own units ({units}).

Failures are included unless the export left them out. Each trial's episode has its `success`,
`score`, `candidate`, `condition`, `campaign` and `trial`.
"""
_LABELS = """
Frames have `is_success`, `next.reward`, `next.success`, `next.done`, `intervention` and
`eva.progress`. Where
`eva.scored` is false, nobody has judged the trial yet, and a reward of 0 does not mean failure.
"""
_TRAINING = """
## Training

```sh
lerobot-train {source} \\
  --policy.type=act --policy.push_to_hub=false --trackio.enable=false --output_dir=checkpoints
```
"""


class CampaignShare(Settings):
    """One campaign's part in a dataset."""

    revision: int
    text: str  # its section of the card
    recipe: Recipe = Recipe()  # by which its episodes were cut


class Origin(Settings):
    """The contents of meta/eva.json, from which any store can rewrite the whole card."""

    layout: Layout | None = None  # of the trials; None until the dataset has had an episode
    campaigns: dict[str, CampaignShare] = {}
    choices: Choices = Choices()  # which every push to a repository follows
    form_of: str | None = None  # the dataset whose features these are, if not the trials' own
    notes: list[str] = []  # what was dropped or changed to fit that dataset

    def including(self, campaigns: Iterable[Campaign], recipe: Recipe) -> Self:
        added = {
            c.id: CampaignShare(
                revision=revision(c), text=describe(Results.revealed(c)), recipe=recipe
            )
            for c in campaigns
        }
        return self.model_copy(update={"campaigns": self.campaigns | added})

    def write(self, writer: DatasetWriter, included: int = 0, repo_id: str | None = None) -> None:
        """Write the card too, into a finished dataset that has `included` episodes of another."""
        spec = writer.spec
        card = _HEAD.format(
            robot=plain(spec.robot_type or "a rig"),
            version=spec.version,
            episodes=writer.episodes,
            frames=writer.frames,
            fps=spec.fps,
            units=self.layout and self.layout.units,
        )
        card += self._form(included) if self.form_of else _LABELS
        if spec.version == "v3.0":  # lerobot-train reads no other
            source = repo_id or "local/rollouts --dataset.root=THIS_FOLDER"
            card += _TRAINING.format(source=f"--dataset.repo_id={source}")
        sections = (
            f"\n## Campaign {plain(key)}\n\n{s.text}\n" for key, s in self.campaigns.items()
        )
        (writer.root / CARD).write_text("".join([card, *sections]), encoding="utf-8")
        self.save(writer.root)

    def save(self, root: Path) -> None:
        (root / ORIGIN).parent.mkdir(parents=True, exist_ok=True)
        (root / ORIGIN).write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def _form(self, included: int) -> str:
        text = f"\nIts features follow those of {plain(self.form_of or '')}."
        if included:
            text += (
                f" It begins with {counted(included, 'episode')} from there, under that dataset's "
                "licence. Each episode's `source` says where it is from."
            )
        return "".join([text, "\n\n", *(f"- {plain(note)}\n" for note in self.notes)])


def revision(campaign: Campaign) -> int:
    """Grows with every trial and correction, so it tells an old copy from a newer one."""
    return sum(1 + len(t.history) for t in campaign.ledger.trials.values() if t.ending)


def describe(results: Results) -> str:
    """A campaign's results and protocol, in Markdown."""
    parts = [
        f"**{plain(results.campaign.name)}**: {results.progress}. {plain(results.verdict)}",
        *(f"> {plain(caveat)}" for caveat in results.caveats),
    ]
    if results.ended:
        parts += markdown_tables(paper_tables(results))
    tasks = list(results.design.protocol.tasks().values())
    conditions = [
        {
            "Condition": task.condition,
            "Instruction": task.instruction,
            "Milestones": "; ".join(
                f"{m.name}: {m.criterion}".removesuffix(": ") for m in task.milestones
            ),
            "Time limit (s)": f"{task.time_limit_s:g}",
        }
        for task in tasks[:MOST_CONDITIONS]
    ]
    parts.append(_table(conditions))
    if len(tasks) > MOST_CONDITIONS:
        parts.append(f"Those are the first {MOST_CONDITIONS} of {len(tasks)} conditions.")
    return "\n\n".join(parts)


def _table(rows: list[dict[str, str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(plain, cells))} |" for cells in lines)
