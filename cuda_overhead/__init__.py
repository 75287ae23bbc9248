"""What each cuda-python call costs over C. docs/reference/commands.md lists what is public."""
