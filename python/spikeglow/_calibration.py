"""A spike sensor's fixed pattern."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from . import _native
from ._arrays import Floats
from ._options import Path, words


@dataclass(frozen=True, eq=False)
class Calibration:
    """What `calibrate` measures, and `calibration=` takes. The true rate is `(rate - dark) / gain`."""

    gain: Floats
    """(H, W): each pixel's gain over its colour's median, or 0 where it is stuck."""
    dark: Floats
    """(H, W): each pixel's rate in the dark."""

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads what `save` or `spikeglow calibrate spikes` wrote."""
        return cls(*_native.load_calibration(path))

    def save(self, path: Path) -> None:
        """Writes a .npz, which the command line's --calibration takes too."""
        _native.save_calibration(self._planes(), path)

    def _planes(self) -> tuple[Floats, Floats]:
        gain, dark = (np.require(plane, np.float32, ["C", "A"]) for plane in (self.gain, self.dark))
        if (gain.ndim, dark.ndim) != (2, 2):
            raise ValueError(f"the calibration's gain is {gain.shape} and its dark {dark.shape}; make both (H, W)")
        return gain, dark


def recipe_of(options: Mapping[str, Any]) -> tuple[list[str], tuple[Floats, Floats] | None]:
    """The words of a reconstruction's keywords, and the calibration if it is in memory, which no word can name."""
    if isinstance(calibration := options.get("calibration"), Calibration):
        return words({**options, "calibration": None}), calibration._planes()
    return words(options), None
