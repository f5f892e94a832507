"""A campaign's own dataset, which follows its log."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from eva.core.errors import EvaError, StoreError
from eva.publish.dataset import folder
from eva.publish.dataset.cuts import Recipe
from eva.publish.dataset.earlier import only_copies
from eva.publish.dataset.export import write_dataset
from eva.publish.dataset.selection import Choice, usable
from eva.publish.dataset.unchanged import Shifted, Unchanged
from eva.results.wording import counted
from eva.store.campaign import Campaign
from eva.store.disk import read_json
from eva.store.ledger import Trial

type Advance = Callable[[int, int], None]  # of the episodes written, and those to write


def refresh_dataset(
    campaign: Campaign,
    out: Path,
    warn: Callable[[str], None],
    progress: Advance = lambda done, total: None,
) -> None:
    """Write what has changed. A dataset that cannot be made again is kept aside.

    A dataset has one rate, so trials at a further one go into a folder of their own.
    """
    by_rate: dict[float | None, list[Choice]] = {}
    for choice in usable(campaign):
        if not campaign.is_pruned(choice[1].number):
            by_rate.setdefault(_rate(*choice), []).append(choice)
    unknown = by_rate.pop(None, [])  # damaged, which reading them will say
    datasets: dict[Path, list[Choice]] = {p: [] for p in out.parent.glob(f"{out.name}-*fps")}
    datasets[out] = unknown + by_rate.pop(next(iter(by_rate), None), [])
    datasets |= {out.with_name(f"{out.name}-{fps:g}fps"): trials for fps, trials in by_rate.items()}
    for path, chosen in datasets.items():
        if edit := folder.find_edit(path):
            warn(f"The edited dataset is now in {folder.set_aside(path, 'edited')}: {edit}.")
        write = partial(_write, campaign, chosen, path, warn, progress)
        if (unchanged := Unchanged(chosen, path)).places:
            with suppress(Shifted, EvaError):  # writing it whole reports whatever is wrong
                write(unchanged)
                continue
        write(Unchanged(chosen, None))


def _write(
    campaign: Campaign,
    chosen: list[Choice],
    path: Path,
    warn: Callable[[str], None],
    progress: Advance,
    unchanged: Unchanged,
) -> None:
    if lost := only_copies(campaign, path, staying=unchanged.places):
        if unchanged.places:
            raise Shifted
        warn(
            f"The earlier dataset is now in {folder.set_aside(path, 'kept')}: the campaign "
            f"has lost the files behind {counted(lost, 'episode')} of it."
        )
    if stale := [choice for choice in chosen if choice[1].number not in unchanged.places]:
        recipe = Recipe(cameras=not any(campaign.awaits_video(trial) for _, trial in chosen))
        write_dataset(stale, path, recipe, warn, progress=progress, unchanged=unchanged)
    else:
        folder.remove_dataset(path)


def _rate(campaign: Campaign, trial: Trial) -> float | None:
    with suppress(StoreError, LookupError, TypeError, ValueError):
        return float(read_json(campaign.trial_path(trial.number) / "trial.json")["fps"])
    return None
