"""Finds the tputop command."""

from __future__ import annotations

import os
import shutil
from importlib import metadata
from pathlib import Path


def installed_places() -> list[Path]:
    """The places where pip may have put the command that came with this module."""
    site = Path(__file__).parents[1]
    # `pip install --target` puts the command here, though it records another place.
    places = [site / "bin/tputop"]
    for distribution in metadata.distributions(name="tputop", path=[str(site)]):
        places += [site / file for file in distribution.files or [] if file.name == "tputop"]
    return places


def executable() -> str:
    """The command that was installed with this module. A kernel's PATH often lacks it, or has another of its name."""
    for place in installed_places():
        if place.is_file():
            return os.path.abspath(place)
    on_path = shutil.which("tputop")
    if not on_path:
        raise FileNotFoundError("the tputop command is missing; install the wheel again")
    return os.path.abspath(on_path)
