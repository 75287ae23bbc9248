"""The git repo whose commits are measured, and how a commit becomes a build."""
