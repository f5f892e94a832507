"""The kinds of record that a store holds, and what sets each apart."""

from enum import StrEnum


class Kind(StrEnum):
    """Code asks a kind what it can do, and never which it is."""

    CAMPAIGN = "campaign"
    DEBUG = "debug"
    COLLECT = "collect"
    IMPORTED = "imported"

    @property
    def compared(self) -> bool:
        """Its candidates are tested for a verdict."""
        return self in (Kind.CAMPAIGN, Kind.IMPORTED)

    @property
    def recorded(self) -> bool:
        """eva ran its trials, so they have times, streams and videos."""
        return self is not Kind.IMPORTED

    @property
    def scheduled(self) -> bool:
        """eva chooses each trial, in blind blocks, and its protocol repeats it."""
        return self.compared and self.recorded

    @property
    def demonstrated(self) -> bool:
        """A person drove, and to keep an episode is to pass it."""
        return self is Kind.COLLECT

    @property
    def exploratory(self) -> bool:
        """Its runs count nowhere, and are exported or published only when it is named."""
        return self is Kind.DEBUG
