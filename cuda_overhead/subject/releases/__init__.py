"""The release history: commits that pin published wheels."""
