"""Where a dataset came from: meta/eva.json for programs, and the card for people."""

from collections.abc import Iterable
from typing import Self

from eva.core.settings import Settings
from eva.publish.dataset.formats import ORIGIN
from eva.publish.dataset.layout import Layout
from eva.publish.dataset.writer import DatasetWriter
from eva.store.campaign import Campaign


class Origin(Settings):
    """The contents of meta/eva.json."""

    layout: Layout
    campaigns: dict[str, str] = {}

    def including(self, campaigns: Iterable[Campaign]) -> Self:
        added = {campaign.id: campaign.name for campaign in campaigns}
        return self.model_copy(update={"campaigns": self.campaigns | added})

    def write(self, writer: DatasetWriter, version: str) -> None:
        (writer.root / ORIGIN).write_text(self.model_dump_json(indent=1), encoding="utf-8")
