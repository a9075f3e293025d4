"""Runs the `sh` blocks of each page in order, in one shell, against a new server.

Every command must succeed, and print what the page shows right below its block (see `output.py`).
A block is left out if it is marked `no-run`, or matches `NOT_RUN`.
"""

import contextlib
import os
import re
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from output import agrees
from pages import PAGES, README, ROOT, Block, blocks, name

# Builds, benchmarks, installations, and a server that is left in the foreground.
NOT_RUN = re.compile(r"^(\w+=\S+ )*(cargo |scripts/|pip |forgettable serve(?!.*&$))", re.MULTILINE)
# The server that a reader has running, and what a page may start beside it.
SERVER_PORT = "8080"
PORTS = [SERVER_PORT, "8081", "9000"]
# Only a page that hangs takes this long.
TIMEOUT_SECONDS = 600

START_SERVER = f"""
forgettable serve --listen 127.0.0.1:{SERVER_PORT} --data-dir "$LOGS/data" &
until curl localhost:{SERVER_PORT}/readyz; do kill -0 $!; sleep 0.1; done
export FORGETTABLE_URL=http://127.0.0.1:{SERVER_PORT}
"""


def commands(page: Path) -> list[Block]:
    shell = (block for block in blocks(page) if block.language == "sh")
    return [each for each in shell if "no-run" not in each.marks and not NOT_RUN.search(each.text)]


def on_free_ports(script: str) -> str:
    with contextlib.ExitStack() as held:
        for port in PORTS:
            free = held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            script = re.sub(rf"\b{port}\b", str(free), script)
    return script


@pytest.fixture
def folder() -> Iterator[Path]:
    """A folder whose path, unlike pytest's own, is short enough for Redis's socket."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as path:
        yield Path(path)


def run(steps: dict[str, str], folder: Path) -> dict[str, str]:
    """Runs named scripts in one shell, and gives what each printed."""
    for child in ["bin", "logs", "work"]:
        (folder / child).mkdir()
    (folder / "bin/forgettable").symlink_to(os.environ["FORGETTABLE_BIN"])
    (folder / "work/examples").symlink_to(ROOT / "examples")
    # Left to itself, curl succeeds whatever the server answers.
    (folder / ".curlrc").write_text("fail-with-body\nno-progress-meter\n")
    environment = {
        **{key: value for key, value in os.environ.items() if not key.startswith("FORGETTABLE_")},
        **dict.fromkeys(["CURL_HOME", "TMPDIR", "XDG_DATA_HOME"], str(folder)),
        "PATH": f"{folder}/bin:{os.environ['PATH']}",
        "LOGS": f"{folder}/logs",
        "no_proxy": "127.0.0.1,localhost",
    }
    script = "".join(f'exec >>"$LOGS/{step}" 2>&1\n{text}\n' for step, text in steps.items())
    shell = subprocess.Popen(
        ["bash", "-euo", "pipefail", "-c", on_free_ports(script)],
        cwd=folder / "work",
        env=environment,
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(TIMEOUT_SECONDS)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)

    logs = (folder / "logs" / step for step in steps)
    printed = {log.name: log.read_text() for log in logs if log.exists()}
    last = list(printed)[-1]
    assert shell.wait() == 0, f"{last} failed or hung:\n{steps[last]}\n{printed[last]}"
    return printed


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=name)
def test_commands_print_what_the_page_shows(page: Path, folder: Path) -> None:
    steps = {"server": START_SERVER}
    # A tutorial must make its own files. Other pages speak of files that the reader has.
    if page != README and page.parent.name != "tutorials":
        steps["inputs"] = Path(__file__).with_name("inputs.sh").read_text()
    numbered = {f"line {block.line}": block for block in commands(page)}
    printed = run(steps | {step: block.text for step, block in numbered.items()}, folder)

    wrong = [
        f"{step} printed:\n{printed[step]}\nbut the page shows:\n{block.output.text}"
        for step, block in numbered.items()
        if block.output and not agrees(block.output.text, printed[step], block.output.marks)
    ]
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)


CONFIG_FILES = [
    pytest.param(block.text, id=f"{name(page)}:{block.line}")
    for page in PAGES
    for block in blocks(page)
    if block.language == "toml" and "[[" in block.text
]


@pytest.mark.parametrize("config", CONFIG_FILES)
def test_config_files_are_accepted(config: str, folder: Path) -> None:
    (folder / "config.toml").write_text(config)
    run({"doctor": "forgettable doctor --config ../config.toml"}, folder)
