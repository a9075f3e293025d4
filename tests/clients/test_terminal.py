"""On a terminal, a deletion by pattern says how many match, and asks."""

import os
import pty
import subprocess

import pytest

from conftest import BINARY, ENV, PATIENCE_SECONDS

END_OF_INPUT = "\x04"


@pytest.mark.parametrize(
    ("flags", "typed", "deletes"),
    [([], "y\n", True), ([], "\n", False), ([], END_OF_INPUT, False), (["--yes"], "", True)],
)
def test_only_a_yes_deletes(flags, typed, deletes, http, server):
    events = [{"distribution": name, "bin": "US"} for name in ["link:a", "link:b", "site"]]
    http.post(f"{server}/v1/increments", json=events).raise_for_status()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    ran = subprocess.run(
        [BINARY, "delete", "--match=link:*", f"--url={server}", *flags],
        stdin=terminal,
        env=ENV,
        text=True,
        capture_output=True,
        timeout=PATIENCE_SECONDS,
    )
    os.close(keyboard)
    os.close(terminal)
    assert ("Delete 2 distributions matching link:*?" in ran.stderr) == (not flags)
    assert ran.returncode == (0 if deletes else 1)
    assert len(http.get(f"{server}/v1/distributions").json()["names"]) == (1 if deletes else 3)
