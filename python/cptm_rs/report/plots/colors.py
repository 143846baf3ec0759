"""The color of each perspective, which is the same in every chart of a model."""

import re
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np

from cptm_rs.analysis.lookup import find_perspective_index
from cptm_rs.errors import SettingError
from cptm_rs.models import FittedModel

type Colors = Mapping[str, str]

BLUE, ORANGE, GRAY, LIGHT_BLUE, TEXT_COLOR = "#0072b2", "#d55e00", "#8a949e", "#a9cfe6", "#1c2530"
# The first six are from Okabe and Ito's palette, which is safe for common color blindness.
PALETTE = (
    *(BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#117733", "#aa4499", "#8c564b"),
    *("#44aa99", "#cc6677", "#4d4d4d", "#7f6fd0", "#b8860b", "#1f4e5f"),
)


def assign_colors(fitted: FittedModel, overrides: Colors | None = None) -> dict[str, str]:
    """Return each perspective's color as #rrggbb, from the largest perspective to the smallest."""
    if not isinstance(overrides, Mapping | None):
        raise SettingError(f"colors must map perspectives to colors, not {overrides!r}.")
    metadata = fitted.metadata
    # Bin 0 holds the documents without a perspective.
    bin_count = len(metadata.perspectives) + 1
    sizes = np.bincount(metadata.document_perspectives + 1, fitted.document_lengths, bin_count)[1:]
    names = [metadata.perspectives[index] for index in np.argsort(-sizes, kind="stable")]
    return dict(zip(names, cycle(PALETTE), strict=False)) | {
        metadata.perspectives[find_perspective_index(fitted, name)]: _parse_color(name, color)
        for name, color in (overrides or {}).items()
    }


def _parse_color(name: str, color: Any) -> str:
    from matplotlib.colors import CSS4_COLORS, to_hex

    text = color.strip().lower() if isinstance(color, str) else ""
    if text not in CSS4_COLORS and not re.fullmatch(r"#([0-9a-f]{3}){1,2}", text):
        raise SettingError(
            f"The color (--color) of {name!r} must be a CSS color name or a code such as #0087dc, "
            f"not {color!r}."
        )
    return to_hex(text)


def add_opacity(color: str, opacity: float) -> str:
    """Convert #rrggbb to rgba(), since Plotly's figures reject an alpha channel in hexadecimal."""
    red, green, blue = bytes.fromhex(color[1:])
    return f"rgba({red}, {green}, {blue}, {opacity})"
