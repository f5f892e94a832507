"""The tables of a report, as text that the terminal, the page and the dashboard all show."""

from dataclasses import dataclass

from eva.publish.results import Results
from eva.publish.wording import shown, success_range


@dataclass(frozen=True)
class Sheet:
    """A table whose rows have the same keys."""

    title: str
    rows: list[dict[str, str]]
    note: str = ""
    words: int = 1  # how many columns, from the left, hold words and not figures

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0]) if self.rows else []

    @property
    def numeric(self) -> list[str]:
        return self.columns[self.words :]


def standings(results: Results) -> Sheet:
    lettered = any(figures.letters for figures in results.candidates)
    rows = [
        {
            "Candidate": figures.name,
            "Success": f"{figures.successes}/{len(figures.trials)}",
            "Rate": shown(figures.success_rate, ".0%"),
            "95% range": success_range(figures),
            "Score": shown(figures.mean_score, ".2f"),
            "Time, s": shown(figures.mean_time_s, ".1f"),
            "Starved ticks": shown(figures.starved_ticks, ".1f"),
            "Seam, rad": shown(figures.seam_step_rad, ".3f"),
            **({"Group": figures.letters or ""} if lettered else {}),
        }
        for figures in results.candidates
    ]
    note = (
        "Score, time and starved ticks are means; a failure takes the whole time limit. "
        "Seam is the largest joint step between chunks."
    )
    return Sheet("Candidates", rows, note + " A shared letter means not separated." * lettered)
