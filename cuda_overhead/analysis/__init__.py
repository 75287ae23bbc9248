"""From records to findings, by pure functions."""
