"""A user's function as a judge."""

from __future__ import annotations

import copy
from typing import Any

from ..recording import Recording
from .function import FunctionHost


class JudgeHost(FunctionHost):
    """It is loaded as a policy's function is."""

    def review(self, fields: dict[str, Any]) -> Any:
        answer = self._function(Recording(**copy.deepcopy(fields)))  # copies can be written to
        return answer.tolist() if hasattr(answer, "tolist") else answer
