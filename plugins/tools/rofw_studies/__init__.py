"""Studies that can be run by name."""

from pathlib import Path

import rofw


@rofw.hookimpl
def rofw_studies() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*.toml"))


@rofw.hookimpl
def rofw_defaults() -> dict[str, str]:
    return {"study": "tour"}
