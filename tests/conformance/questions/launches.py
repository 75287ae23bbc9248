from tests.conformance.driver import Pointer
from tests.conformance.questions import function, sizes


def _clusters(size):
    value = {"clusterDim": {"x": size, "y": 1, "z": 1}}
    return {"attrs": [{"id": "LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION", "value": value}], "numAttrs": 1}


def shapes(cu):
    empty, bounded, clustered = (
        function(cu, name) for name in (b"empty", b"bounded", b"clustered")
    )
    for fault in (
        {},
        {"gridDimX": 0},
        {"blockDimY": 0},
        {"gridDimY": 65536},
        {"blockDimX": 1024},
        {"blockDimX": 1025},
        {"blockDimX": 64, "blockDimY": 32},
        {"blockDimZ": 65},
        {"sharedMemBytes": 49152},
        {"sharedMemBytes": 49153},
        {"numAttrs": 1},
        {"numAttrs": 1, "attrs": [{"id": 99}]},
        {"gridDimX": 4} | _clusters(2),
        {"gridDimX": 3} | _clusters(2),
        {"gridDimX": 16} | _clusters(16),
    ):
        cu.LaunchKernelEx(sizes() | fault, empty, None, None)
    cu.LaunchKernel(bounded, 1, 1, 1, 129, 1, 1, 0, None, None, None)
    for grid in (2, 3):
        cu.LaunchKernel(clustered, grid, 1, 1, 1, 1, 1, 0, None, None, None)
    cu.LaunchKernelEx(sizes(4) | _clusters(4), clustered, None, None)
    for grid in (2, 100_000):
        cu.LaunchCooperativeKernel(empty, grid, 1, 1, 32, 1, 1, 0, None, None)
    cu.LaunchKernelEx(None, empty, None, None)
    cu.LaunchKernel(None, 1, 1, 1, 1, 1, 1, 0, None, None, None)
    cu.CtxSynchronize()


def arguments(cu):
    store, memory, pinned = function(cu, b"store"), cu.MemAlloc(..., 4), cu.MemAllocHost(..., 4)
    given = [Pointer("CUdeviceptr", memory), Pointer("int", 7)]
    cu.LaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, None, given, None)
    cu.note_device(memory, 4)
    packed = cu.host(int(pinned).to_bytes(8, "little") + (9).to_bytes(4, "little"))
    extra = [1, packed, 2, Pointer("size_t", 12), None]
    cu.LaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, None, None, extra)
    cu.CtxSynchronize()
    cu.note_host(pinned, 4)
    cu.LaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, None, given, extra)
    cu.LaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, None, None, None)
    library = cu.LibraryLoadData(..., cu.images.cubin, None, None, 0, None, None, 0)
    cu.LaunchKernelEx(sizes(), cu.LibraryGetKernel(..., library, b"store"), given, None)
    cu.CtxSynchronize()


def occupancy(cu):
    kernels = [function(cu, name) for name in (b"empty", b"shares", b"bounded")]
    for kernel in kernels:
        for threads, shared in [
            (1, 0),
            (96, 0),
            (256, 0),
            (1024, 0),
            (1025, 0),
            (64, 20_000),
            (64, 60_000),
            (0, 0),
        ]:
            cu.OccupancyMaxActiveBlocksPerMultiprocessor(..., kernel, threads, shared)
        for shared, limit in [(0, 0), (0, 200), (30_000, 0), (0, -1)]:
            cu.OccupancyMaxPotentialBlockSize(..., ..., kernel, None, shared, limit)
        for blocks, threads in [(1, 64), (4, 64), (8, 64), (16, 128), (64, 64), (0, 64)]:
            cu.OccupancyAvailableDynamicSMemPerBlock(..., kernel, blocks, threads)
    empty = kernels[0]
    for flags in (1, 2):
        cu.OccupancyMaxActiveBlocksPerMultiprocessorWithFlags(..., empty, 64, 0, flags)
        cu.OccupancyMaxPotentialBlockSizeWithFlags(
            ..., ..., empty, lambda threads: 200 * threads, 0, 0, flags
        )
    cu.OccupancyMaxActiveBlocksPerMultiprocessor(..., None, 64, 0)
    for kernel in (empty, function(cu, b"clustered")):
        for config in (
            {},
            _clusters(1),
            _clusters(2),
            _clusters(8),
            _clusters(16),
            {"blockDimX": 1024} | _clusters(2),
        ):
            cu.OccupancyMaxPotentialClusterSize(..., kernel, sizes(128, 64) | config)
            cu.OccupancyMaxActiveClusters(..., kernel, sizes(128, 64) | config)
