"""What one run of a command costs, and tables of that."""

import statistics
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

METER = Path(__file__).with_name("meter.py")


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    mib: float
    largest_mib: float
    calls: float = 0
    round_trips: float = 0


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def measure(command: Sequence[str], folder: Path, env: dict[str, str]) -> Cost:
    """Fails unless the command exits with 0."""
    metered = [sys.executable, "-I", "-S", str(METER), *command]
    run = subprocess.run(metered, cwd=folder, env=env, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"{' '.join(command)} ended with {run.returncode}:\n{run.stderr[-4000:]}")
    return Cost(*map(float, run.stdout.split()))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*titles: str) -> None:
    row(*titles)
    row(*["---"] * len(titles))


COST_TITLES = ("Wall, s", "CPU, s", "Memory, MiB", "Largest process", "Calls", "In sequence")


def cells(cost: Cost) -> list[str]:
    counts = (cost.mib, cost.largest_mib, cost.calls, cost.round_trips)
    return [f"{cost.seconds:.2f}", f"{cost.cpu_seconds:.3f}", *(f"{count:.0f}" for count in counts)]
