"""Benchmarks of the harness itself. docs/figures.md has their method and current figures."""
