"""Colours for reports that can be read in any theme.

A kernel is not told the theme, and no colour of text has a contrast of 4.5 on both of JupyterLab's
backgrounds for errors, the light and the dark. So the two labels that need a colour bring their own
background, and all else has the theme's own colour.
"""

import re

_LABELS = {
    "error:": "\x1b[0;1;38;5;231;48;5;124m",  # white on red
    "fatal error:": "\x1b[0;1;38;5;231;48;5;124m",
    "warning:": "\x1b[0;1;38;5;16;48;5;220m",  # black on yellow
}
_COLOURED = re.compile(rf"\x1b\[(?P<rest>(?:[01];)*)3[0-7]m(?P<label>{'|'.join(_LABELS)})?")


def for_any_theme(report: str) -> str:
    """``report`` has a terminal's colours, as Clang writes them."""

    def replace(match: re.Match[str]) -> str:
        if label := match["label"]:
            return f"{_LABELS[label]}{label}\x1b[0m"
        return f"\x1b[{match['rest'].rstrip(';')}m" if match["rest"] else ""

    return _COLOURED.sub(replace, report)
