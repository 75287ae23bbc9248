LIBRARY = "libcuda.so.1"
