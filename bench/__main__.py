"""Runs the named benchmarks, or all of them, and prints a Markdown table for each."""

import sys

from bench import life, plan, scale, startup

BENCHMARKS = {"startup": startup.run, "plan": plan.run, "scale": scale.run, "life": life.run}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"no such benchmark: {', '.join(sorted(unknown))}. There are {', '.join(BENCHMARKS)}.")
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    BENCHMARKS[name]()
