"""Commits of a cuda-python checkout, built from source."""
