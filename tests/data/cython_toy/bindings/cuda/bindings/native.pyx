cdef extern from "value.h":
    int HEADER, FLAG

header, flag = HEADER, FLAG
