"""Where a figure may be written. This is checked before any work, so it loads no matplotlib."""

from pathlib import Path
from typing import Any

from unflip.saving import writable_path

FORMATS = ("png", "svg", "pdf")
BARS = ("interval", "sd", "none")


def figure_path(value: Any) -> Path:
    if Path(str(value)).suffix[1:].lower() not in FORMATS:
        raise ValueError(f"cannot draw {value}: its name must end in .{', .'.join(FORMATS)}")
    return writable_path(value)
