"""Every function of cuda.bindings.driver, and the making of every struct. api.txt lists them."""

from cuda_overhead.suite import DriverCall


class Call(DriverCall):
    arguments = {
        # The driver would write through these, so each must be a real pointer or none.
        "*.kernelParams *.extra": "0",
        # The attribute decides the type of its value.
        "cuDeviceSetGraphMemAttribute.value": "driver.cuuint64_t(0)",
        "cuLibraryLoad*.libraryOptions": "[driver.CUlibraryOption.CU_LIBRARY_BINARY_IS_PRESERVED]",
        "cuPointerSetAttribute.value": "driver.CUcontext(1)",
    }
    left_out = {
        "cuTensorMapSetAllocationClass": "the null driver's cuda.h lacks it, so it sets no output",
    }
