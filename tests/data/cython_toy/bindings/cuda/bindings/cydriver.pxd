cdef enum: CUDA_VERSION = 13000
