/* What cuda.h needs of the C library, without the compiler's extensions that pycparser cannot read. */
#pragma once
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;
typedef unsigned long size_t;
