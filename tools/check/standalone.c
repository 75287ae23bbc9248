/* Times driver calls with no Python in the process. Prints one operation and its ns per line. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 7 };

static void ok(CUresult status) {
    if (status) {
        fprintf(stderr, "a driver call returned %d\n", status);
        exit(1);
    }
}

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A stream's past changes its cost, so each round has a new one, with a completed event. */
static void renew(CUstream *stream, CUevent *event) {
    ok(cuCtxSynchronize());
    ok(cuEventDestroy(*event));
    ok(cuStreamDestroy(*stream));
    ok(cuStreamCreate(stream, CU_STREAM_NON_BLOCKING));
    ok(cuEventCreate(event, CU_EVENT_DISABLE_TIMING));
    ok(cuEventRecord(*event, *stream));
    ok(cuEventSynchronize(*event));
}

#define TIME(name, calls, body)                         \
    do {                                                \
        double ns[ROUNDS];                              \
        for (int round = 0; round < ROUNDS; round++) {  \
            renew(&stream, &event);                     \
            for (int i = 0; i < (calls) / 8; i++) {     \
                body;                                   \
            }                                           \
            ok(cuCtxSynchronize());                     \
            double start = now_ns();                    \
            for (int i = 0; i < (calls); i++) { body; } \
            ns[round] = (now_ns() - start) / (calls);   \
        }                                               \
        qsort(ns, ROUNDS, sizeof *ns, ascending);       \
        printf("%s %f\n", name, ns[0]);        \
    } while (0)

/* The empty kernel's cubin comes on standard input. */
int main(void) {
    static char cubin[1 << 20];
    CUdevice device;
    CUcontext context;
    CUstream stream;
    CUevent event, other;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr memory;
    unsigned type;

    if (!fread(cubin, 1, sizeof cubin, stdin)) return 1;
    ok(cuInit(0));
    ok(cuDeviceGet(&device, 0));
    ok(cuDevicePrimaryCtxRetain(&context, device));
    ok(cuCtxSetCurrent(context));
    ok(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    ok(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    ok(cuEventRecord(event, stream));
    ok(cuModuleLoadData(&module, cubin));
    ok(cuModuleGetFunction(&kernel, module, "kernel"));
    ok(cuMemAlloc(&memory, 1024));

    TIME("ctx_device.GetCurrent", 4000, ok(cuCtxGetCurrent(&context)));
    TIME("event.Query", 2000, ok(cuEventQuery(event)));
    TIME("event.Record", 2000, ok(cuEventRecord(event, stream)));
    TIME("event.CreateDestroy", 1000,
         ok(cuEventCreate(&other, CU_EVENT_DISABLE_TIMING)); ok(cuEventDestroy(other)));
    TIME("pointer_attributes.MemoryType", 2000,
         ok(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory)));
    TIME("launch.Empty", 256, ok(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL)));
    TIME("stream.Synchronize", 2000, ok(cuStreamSynchronize(stream)));
    return 0;
}
