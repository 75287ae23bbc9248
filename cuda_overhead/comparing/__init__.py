"""Measure two builds against each other, and say what that means for the run."""
