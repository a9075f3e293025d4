"""The comparison of output lets through what it should, and no more."""

import pytest

from output import agrees


@pytest.mark.parametrize(
    ("shown", "printed", "marks", "expected"),
    [
        ('{"z": 40}', '{"z":40.0}\n', [], True),
        ("at 2026-01-05T10:00:00Z ██", "at 2030-02-03T04:05:06.7Z ███▌", [], True),
        ("a … d", "a b\nc d", [], True),
        ("a … d", "a b c", [], False),
        ("sent 4", "sent 4 and more", [], False),
        ("sent 4", "", [], False),
        ("4000 items", "4001 items", [], False),
        ("v42", "v43", [], False),
        ("v42", "v43", ["varies"], True),
        ("40 left", "39 left", ["about"], True),
        ("40 left", "37 left", ["about"], False),
        ("3.3 spike", "12 spike", ["varies"], True),
        ("3.3 spike", "3.3 drop", ["varies"], False),
    ],
)
def test_output_agrees(shown: str, printed: str, marks: list[str], expected: bool) -> None:
    assert agrees(shown, printed, marks) == expected
