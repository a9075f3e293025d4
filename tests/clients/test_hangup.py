"""`ingest` when its terminal goes."""

import os
import pty
import signal
import subprocess

from conftest import BINARY, ENV, PATIENCE_SECONDS, eventually


def ingesting(server, counts, at_hangup, **options):
    """An `ingest` that has counted one row of its pipe. It inherits what SIGHUP does."""
    usual = signal.signal(signal.SIGHUP, at_hangup)
    try:
        command = [BINARY, "ingest", "-", "--count=d={c}", f"--url={server}"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, env=ENV, text=True, **options)
    finally:
        signal.signal(signal.SIGHUP, usual)
    print("c\nUS", file=process.stdin, flush=True)
    eventually(lambda: counts("d"))
    return process


def test_a_hangup_says_where_to_go_on(server, counts):
    with ingesting(server, counts, signal.SIG_DFL, stderr=subprocess.PIPE) as process:
        process.send_signal(signal.SIGHUP)
        assert process.wait(PATIENCE_SECONDS) == 130
        assert "--resume-after 1\n" in process.stderr.read()


def test_with_the_terminal_gone_that_is_left_in_a_file(server, counts, tmp_path):
    keyboard, terminal = pty.openpty()
    options = {"stdout": terminal, "stderr": terminal, "cwd": tmp_path}
    with ingesting(server, counts, signal.SIG_DFL, **options) as process:
        os.close(terminal)
        os.close(keyboard)
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGHUP)
        assert process.wait(PATIENCE_SECONDS) == 130
    [left] = tmp_path.glob("forgettable-stopped-*.txt")
    assert "--resume-after 1\n" in left.read_text()


def test_under_nohup_it_goes_on(server, counts):
    with ingesting(server, counts, signal.SIG_IGN) as process:
        process.send_signal(signal.SIGHUP)
        print("US", file=process.stdin, flush=True)
        eventually(lambda: counts("d") == {"US": 2})
        process.stdin.close()
        assert process.wait(PATIENCE_SECONDS) == 0
