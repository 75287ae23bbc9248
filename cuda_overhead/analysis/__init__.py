"""Pure functions over samples and traces. Nothing here imports asv or CUDA."""
