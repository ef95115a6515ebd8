"""The parts of the spikezoo package that are timed."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any


def names_in(file: str) -> dict[str, Any]:
    """Skips the package's __init__.py, which needs gigabytes of metrics libraries."""
    parts = ["spikezoo", *file.removesuffix(".py").split("/")]
    for package in (".".join(parts[:depth]) for depth in range(1, len(parts))):
        if package not in sys.modules and (spec := find_spec(package)):
            sys.modules[package] = module_from_spec(spec)
    return vars(import_module(".".join(parts)))
