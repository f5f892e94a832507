"""One observation, kept from a campaign's start, to ask a policy the same thing again."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np

from eva.core.errors import PolicyError, PolicyLost, UnsafeAction
from eva.core.replies import Replies
from eva.core.values import Floats, Image, Observation
from eva.node import wire
from eva.node.hosts.function import own_copy
from eva.runtime.guard import Guard
from eva.runtime.policy_client import PolicyClient

FEW, MANY = 3, 10  # questions: to see that a reply repeats, and to sample one that does not
MOST_ROWS = 8  # that are kept of a chunk, from its first to its last


class Probe:
    """Its replies never reach the rig. Pictures are kept once a policy has looked at them."""

    def __init__(self, fields: dict[str, Any], live: Mapping[str, Image] | None = None) -> None:
        self._fields = fields
        self._images = _KeptImages(fields["images"], live or {})

    @classmethod
    def take(cls, instruction: str, observation: Observation) -> Self:
        fields = {
            "instruction": instruction,
            "joints": observation.joints,
            "environment": observation.environment,
            "raw": observation.raw,
            "images": dict.fromkeys(observation.images),
        }
        return cls.read(wire.pack(fields), observation.images)

    @classmethod
    def read(cls, data: bytes, live: Mapping[str, Image] | None = None) -> Self:
        """`live` stands in for the pictures that no policy has looked at before."""
        return cls(wire.unpack(data), live)

    def packed(self) -> bytes:
        return wire.pack(self._fields)

    def ask(self, client: PolicyClient, guard: Guard, before: Replies | None) -> Replies:
        """A policy that seems to have changed is asked more often, as chance may be the cause."""
        samples: list[Floats] = []
        replies = Replies()
        with suppress(PolicyError, PolicyLost, UnsafeAction):  # the trials will report those
            while len(samples) < MANY:
                observation = self._observation()
                client.reset(0)
                rows, _ = client.answer(self._fields["instruction"], observation, guard)
                places = np.linspace(0, len(rows) - 1, min(len(rows), MOST_ROWS)).astype(int)
                if samples and rows[places].size != samples[0].size:
                    return Replies()
                samples.append(rows[places].ravel())
                state = client.frame(self._observation()).state
                found = Replies(tuple(tuple(s.tolist()) for s in samples), _telling(samples, state))
                if len(samples) >= FEW:
                    replies = found
                    changed = before and replies.against(before) not in ("alike", "unclear")
                    if replies.repeat and not changed and (not before or before.repeat):
                        break
        return replies

    def warm(self, client: PolicyClient, guard: Guard) -> None:
        """A model's first reply is slow, and must not be one of a trial's."""
        with suppress(PolicyError, PolicyLost, UnsafeAction):
            client.reset(0)
            client.answer(self._fields["instruction"], self._observation(), guard)

    def _observation(self) -> Observation:
        joints, environment, raw = (
            own_copy(self._fields[key]) for key in ("joints", "environment", "raw")
        )
        return Observation(0.0, joints, self._images, {}, environment=environment, raw=raw)


def _telling(samples: list[Floats], state: Floats) -> bool:
    """Many policies choose the same discrete action, push to the same bound, or hold still."""
    values = np.unique(samples)
    held = np.isclose(values[:, None], state[None]).any(axis=1)
    return bool((~held & (values != np.round(values))).any())


class _KeptImages(Mapping[str, Image]):
    def __init__(self, kept: dict[str, Image | None], live: Mapping[str, Image]) -> None:
        self._kept, self._live = kept, live

    def __getitem__(self, camera: str) -> Image:
        if (image := self._kept[camera]) is None:
            image = self._kept[camera] = np.array(self._live[camera])
        return image.copy()

    def __iter__(self) -> Iterator[str]:
        return iter(self._kept)

    def __len__(self) -> int:
        return len(self._kept)
