"""What one run of a command costs, with all of its processes."""

import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

SAMPLE_SECONDS = 0.1


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    mib: float
    calls: float = 0
    round_trips: float = 0


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def peak_kib(process: int) -> int:
    """The high-water marks of a process and its descendants, added up."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0])
        tasks = Path(f"/proc/{process}/task").iterdir()
        return own + sum(
            peak_kib(int(child)) for it in tasks for child in (it / "children").read_text().split()
        )
    return 0


def measure(command: Sequence[str], folder: Path, env: dict[str, str]) -> Cost:
    """Fails unless the command exits with 0."""
    samples, has_ended = [0], threading.Event()

    def sample() -> None:
        while not has_ended.wait(SAMPLE_SECONDS):
            samples.append(peak_kib(process.pid))

    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)
        threading.Thread(target=sample).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        has_ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(
                f"{' '.join(command)} ended with {process.returncode}:\n{output.read()[-4000:]}"
            )
    return Cost(seconds, usage.ru_utime + usage.ru_stime, max(*samples, usage.ru_maxrss) / 1024)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*titles: str) -> None:
    row(*titles)
    row(*["---"] * len(titles))


COST_TITLES = ("Wall, s", "CPU, s", "Memory, MiB", "Calls", "In sequence")


def cells(cost: Cost) -> list[str]:
    counts = (cost.mib, cost.calls, cost.round_trips)
    return [f"{cost.seconds:.2f}", f"{cost.cpu_seconds:.3f}", *(f"{count:.0f}" for count in counts)]
