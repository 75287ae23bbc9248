"""The code that the questions load, as PTX, as a cubin and inside a fatbin."""

import struct
from types import SimpleNamespace

ARCHITECTURE = 90
"""Of the GPU whose answers are recorded."""
LONG_NAME = b"k" * 300

_SOURCE = (
    b"""
struct Pair { char tag; double value; };
__device__ int counters[6];
__constant__ float weights[3] = {1, 2};
__device__ short start = -300;
__device__ double ratio = 0.25;
extern "C" {
__global__ void empty() {}
__global__ void store(int* to, int value) { *to = value; }
__global__ void mixed(char a, Pair b, short c, float* d) {
    *d = a + b.value + weights[a] + counters[c] + start * ratio;
}
__global__ void shares(int* to) {
    __shared__ int tile[3000];
    tile[threadIdx.x] = *to;
    __syncthreads();
    *to = tile[*to];
}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void __cluster_dims__(2, 1, 1) clustered() {}
__global__ void %s() {}
}
"""
    % LONG_NAME
)


def build():
    ptx = _compiled(f"compute_{ARCHITECTURE}", "PTX")
    cubin = _compiled(f"sm_{ARCHITECTURE}", "CUBIN")
    return SimpleNamespace(ptx=ptx, cubin=cubin, fatbin=_fatbin(cubin))


def _compiled(architecture, kind):
    from cuda.bindings import nvrtc  # only `exec` provides it

    _, program = nvrtc.nvrtcCreateProgram(_SOURCE, b"kernels.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, 1, [f"-arch={architecture}".encode()])
    assert not status, status
    image = bytearray(getattr(nvrtc, f"nvrtcGet{kind}Size")(program)[1])
    getattr(nvrtc, f"nvrtcGet{kind}")(program, image)
    return bytes(image)


def _fatbin(cubin):
    """Return a fatbin with one entry that is not compressed. null/images.c has the layout."""
    cubin += bytes(-len(cubin) % 8)
    fields = 2, 0x0101, 64, len(cubin), 0, 0, 8, 1, ARCHITECTURE, 0, 0, 0x11, 0, 0
    entry = struct.pack("<HHIQIIHHIIIQQQ", *fields) + cubin
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry
