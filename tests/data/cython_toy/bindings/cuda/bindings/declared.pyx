from cuda.bindings cimport shared

include "part.pxi"

cdef int odd = -3
pxd, directive = shared.value(), 3 + odd // 2
