"""Benchmarks of the release build, against the sandbox. docs/speed.md has the method and the figures."""
