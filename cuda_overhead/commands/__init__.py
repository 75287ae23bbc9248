"""One module for each command of `cuda-overhead`. Each `main` returns the exit status."""
