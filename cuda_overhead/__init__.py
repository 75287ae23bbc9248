"""What each cuda-python call costs over C. docs/interface.md lists what is public."""
