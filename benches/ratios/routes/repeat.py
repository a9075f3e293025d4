"""Repeats one statement for some seconds. Prints how often it ran, and the CPU seconds it took."""

import io
import json
import sys
import time
from pathlib import Path

from forgettable import Client


def lines_of(name: str) -> list[object]:
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


statement, seconds = compile(sys.argv[1], "work.txt", "exec"), float(sys.argv[2])
names = {
    "client": Client(),
    "events": lines_of("events.jsonl"),
    "items": lines_of("items.jsonl"),
    "io": io,
}
times, end, before = 0, time.monotonic() + seconds, time.process_time()
while times == 0 or time.monotonic() < end:
    exec(statement, names)  # noqa: S102 (The statement is a line of work.txt.)
    times += 1
print(times, time.process_time() - before)
