"""Images from spike cameras, and tracks of laser-painted dots from thermal cameras, on a GPU or the CPU.

Keywords have the names and defaults of the command line's options: see `spikeglow COMMAND --help`.
"""

import os

from . import metrics
from ._calibration import Calibration
from ._native import VERSION
from ._recording import Recording
from ._simulate import Simulation, ThermalSimulation, simulate, simulate_thermal
from ._spikes import Reconstructor, calibrate, flow, reconstruct
from ._thermal import Camera, calibrate_camera, track

__version__ = VERSION
__all__ = [
    "Calibration",
    "Camera",
    "Reconstructor",
    "Recording",
    "Simulation",
    "ThermalSimulation",
    "calibrate",
    "calibrate_camera",
    "flow",
    "metrics",
    "reconstruct",
    "simulate",
    "simulate_thermal",
    "track",
]

# With no desktop session, Mesa's device-select layer only prints errors.
if "XDG_RUNTIME_DIR" not in os.environ:
    os.environ.setdefault("NODEVICE_SELECT", "1")
