"""The files of the spikezoo package that are timed. Importing the package would need gigabytes of metrics libraries."""

import runpy
from importlib.metadata import distribution
from typing import Any


def names_in(file: str) -> dict[str, Any]:
    return runpy.run_path(str(distribution("spikezoo").locate_file(f"spikezoo/{file}")))
