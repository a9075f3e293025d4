"""Compares what a command printed with what a page shows.

The two must agree from start to end, except in white space, times and the length of bars. `…`
stands for any text. Numbers must be equal, unless the block has one of these marks:

- `about`, for counts that fade while the test runs. Each number may be off by 5%.
- `varies`, for figures that depend on the hour, on chance or on a model. Any number will do.
"""

import math
import re

TOKEN = re.compile(
    r"""(?P<time>\d{4}-\d\d-\d\dT[\d:.]+Z)
      | (?P<bar>[█-▏]+)
      | (?P<number>\d+(?:\.\d+)?(?:e-?\d+)?)
      | (?P<word>[^\W\d]+|\S)""",
    re.VERBOSE,
)
TOLERANCES = {"about": 0.05, "varies": math.inf}


def agrees(shown: str, printed: str, marks: list[str]) -> bool:
    tolerance = max((TOLERANCES[mark] for mark in marks), default=0.0)
    tokens = list(TOKEN.finditer(printed))
    # How far into the printed tokens the shown ones so far can reach.
    reached = {0}
    for wanted in TOKEN.finditer(shown):
        if wanted[0] == "…":
            reached = set(range(min(reached), len(tokens) + 1))
        else:
            ahead = reached - {len(tokens)}
            reached = {at + 1 for at in ahead if is_alike(wanted, tokens[at], tolerance)}
        if not reached:
            return False
    return len(tokens) in reached


def is_alike(shown: re.Match[str], printed: re.Match[str], tolerance: float) -> bool:
    if shown.lastgroup != printed.lastgroup:
        return False
    if shown.lastgroup == "number":
        return math.isclose(float(shown[0]), float(printed[0]), rel_tol=tolerance)
    return shown.lastgroup != "word" or shown[0] == printed[0]
