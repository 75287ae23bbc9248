/* Just enough of NVML for core to count the devices. The bindings name any function that is missing. */
#include <cuda.h>

enum { SUCCESS = 0, INVALID_ARGUMENT = 2 };

int nvmlInit_v2(void) { return SUCCESS; }

int nvmlShutdown(void) { return SUCCESS; }

const char *nvmlErrorString(int status) { return status == SUCCESS ? "Success" : "Invalid Argument"; }

int nvmlDeviceGetCount_v2(unsigned *count) {
    if (!count) return INVALID_ARGUMENT;
    *count = 1;
    return SUCCESS;
}

int nvmlSystemGetCudaDriverVersion(int *version) {
    if (!version) return INVALID_ARGUMENT;
    *version = CUDA_VERSION;
    return SUCCESS;
}
