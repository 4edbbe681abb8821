"""A small copy of DejaVu Sans, which makes PDF figures quick to write.

For every PDF, matplotlib cuts the glyphs that it embeds out of the whole font, and parsing that
font takes about as long as drawing the figure. The copy is cut once and holds the common
characters. The whole font still serves for any other.
"""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont
from matplotlib import font_manager, get_data_path

_WHOLE, _SMALL = "DejaVu Sans", "DejaVu Sans Common"
_CHARACTERS = "".join(map(chr, range(32, 127))) + "×÷±−–…†∞µσγ₁₂⁻⁰¹²³⁴⁵⁶⁷⁸⁹"


@cache
def font_families() -> list[str]:
    """Make the copy, and return the value for matplotlib's `font.family`."""
    folder = tempfile.mkdtemp(prefix="svmrepro-font-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = str(Path(folder, "DejaVuSans.ttf"))
    whole = Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    with TTFont(whole, recalcTimestamp=False, recalcBBoxes=False) as font:
        # Ligatures and the like are the slowest tables to parse. The kerning table stays.
        for table in {"GSUB", "GPOS", "GDEF", "MATH", "FFTM"} & set(font.keys()):
            del font[table]
        subsetter = subset.Subsetter(subset.Options(legacy_kern=True, glyph_names=True))
        subsetter.populate(text=_CHARACTERS)
        subsetter.subset(font)
        font.save(path)
    font_manager.fontManager.ttflist.append(
        font_manager.FontEntry(fname=path, name=_SMALL, weight=400, size="scalable")
    )
    return [_SMALL, _WHOLE]
