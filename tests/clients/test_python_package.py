"""The Python client installs outside the checkout, and the examples in its manual run."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import ENV

ROOT = Path(__file__).parents[2]
# Without this, the checkout would stand in for what was installed.
OUTSIDE = {name: value for name, value in ENV.items() if name != "PYTHONPATH"}


def run(*command, cwd, env=OUTSIDE):
    ran = subprocess.run(command, cwd=cwd, env=env, text=True, capture_output=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def examples(folder):
    """Writes the examples of the manual as one program."""
    manual = (ROOT / "docs/reference/python.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", manual, re.DOTALL | re.MULTILINE)
    assert len(blocks) >= 5
    (folder / "examples.py").write_text("\n".join(blocks))
    return folder / "examples.py"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_manuals_examples_run_on_a_fresh_installation(source, server, tmp_path):
    repository, pip = tmp_path / "repository", [sys.executable, "-m", "pip", "--quiet"]
    shutil.copytree(ROOT / "clients/python", repository / "clients/python")
    if source == "wheel":
        build = ["wheel", "--no-deps", "--no-build-isolation", repository / "clients/python"]
        run(*pip, *build, cwd=tmp_path)
        [requirement] = tmp_path.glob("*.whl")
        shutil.rmtree(repository)
    else:
        commit = ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "All"]
        for words in [["init"], ["add", "."], ["-c", "commit.gpgsign=false", *commit]]:
            run("git", *words, cwd=repository)
        requirement = f"git+{repository.as_uri()}#subdirectory=clients/python"

    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=tmp_path)
    run(*pip, "--python", python, "install", "--no-compile", requirement, cwd=tmp_path)
    program = examples(tmp_path)
    run(python, program, cwd=tmp_path, env={**OUTSIDE, "FORGETTABLE_URL": server})
    if source == "wheel":
        # mypy sees the installed package's types only if that has `py.typed`.
        run("mypy", "--strict", "--python-executable", python, program, cwd=tmp_path)
