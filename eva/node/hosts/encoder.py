"""A frozen image encoder from `transformers`, on the CPU."""

from __future__ import annotations

import math
from typing import Any

import torch
from transformers import AutoImageProcessor, AutoModel

SIDE = 224  # the whole picture is squeezed to this: a crop could cut the goal off
GRID = 4  # features are kept for this many cells each way, since where things lie is what counts


class EncoderHost:
    def load(self, folder: str) -> None:
        model, loaded = AutoModel.from_pretrained(
            folder, use_safetensors=True, output_loading_info=True
        )
        # They would be drawn at random, and anew in each process. The pooler is not used here.
        if missing := sorted(key for key in loaded["missing_keys"] if "pooler" not in key):
            raise ValueError(f"its files lack {len(missing)} weights, such as {missing[0]}")
        self._model = model.eval()
        processor = AutoImageProcessor.from_pretrained(folder)
        self._mean = torch.tensor(processor.image_mean).view(3, 1, 1)
        self._deviation = torch.tensor(processor.image_std).view(3, 1, 1)

    def encode(self, picture: Any) -> Any:
        """A (height, width, 3) RGB picture as one vector."""
        pixels = torch.tensor(picture).permute(2, 0, 1)[None] / 255
        pixels = torch.nn.functional.interpolate(pixels, SIDE, mode="bilinear", antialias=True)
        with torch.inference_mode():
            pixels = ((pixels - self._mean) / self._deviation).to(self._model.dtype)
            hidden = self._model(pixel_values=pixels).last_hidden_state[0].float()
        extra = hidden.new_zeros(0)
        if hidden.ndim == 2:  # a transformer's tokens: the class token first, and the patches last
            side = math.isqrt(len(hidden))
            extra, hidden = hidden[0], hidden[-side * side :].T.reshape(-1, side, side)
        cells = torch.nn.functional.adaptive_avg_pool2d(hidden, GRID)
        return torch.cat([extra, cells.flatten()]).numpy()
