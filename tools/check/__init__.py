"""Benchmarks of the harness itself. docs/accuracy.md has their method and current figures."""
