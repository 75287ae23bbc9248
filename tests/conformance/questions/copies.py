from tests.conformance.questions import COUNTING, row_copy


def rows(cu):
    stream, host = cu.StreamCreate(..., 0), cu.host(COUNTING)
    first, second, pinned = cu.MemAlloc(..., 32), cu.MemAlloc(..., 32), cu.MemAllocHost(..., 32)
    cu.MemcpyHtoD(first, host, 32)
    cu.MemcpyDtoD(second, first, 32)
    cu.Memcpy(second, first + 8, 4)
    cu.MemcpyHtoDAsync(second + 4, host + 100, 4, stream)
    cu.MemcpyDtoDAsync(second + 8, first, 4, stream)
    cu.MemcpyAsync(second + 12, host + 200, 4, stream)
    cu.MemcpyDtoHAsync(pinned, second, 32, stream)
    cu.StreamSynchronize(stream)
    cu.note_host(pinned, 32)
    cu.Memcpy(host, pinned, 8)
    cu.Memcpy(host + 8, host + 100, 8)
    cu.note_host(host, 16)
    cu.MemcpyHtoD(pinned, host, 8)
    cu.MemcpyDtoH(host, pinned, 8)
    for to, source, size in [
        (first, host, 33),
        (first, host, 0),
        (0, 0, 0),
        (0, host, 4),
        (first, 0, 4),
        (host, host + 8, 4),
    ]:
        cu.MemcpyHtoD(to, source, size)
    cu.MemcpyDtoH(host, first + 30, 4)
    cu.MemcpyDtoD(first, host, 4)
    cu.Memcpy(first, second, 64)
    ordered = [{"srcAccessOrder": "MEMCPY_SRC_ACCESS_ORDER_STREAM"}]
    batch = [first, first + 4], [pinned + 4, second + 20], [4, 4], 2
    cu.MemcpyBatchAsync(*batch, ordered, [0], 1, stream)
    cu.MemcpyBatchAsync(*batch, ordered, [0], 1, None)
    cu.MemcpyBatchAsync(*batch, ordered, [1], 1, stream)
    cu.MemcpyBatchAsync(*batch, [{}], [0], 1, stream)
    cu.StreamSynchronize(stream)
    cu.note_device(first, 8)


def blocks(cu):
    memory, host = cu.MemAlloc(..., 64), cu.host(COUNTING)
    deep = row_copy(memory, host, 3, source_type="HOST") | {
        "Height": 2,
        "srcPitch": 16,
        "dstPitch": 8,
    }
    flat = {key: value for key, value in deep.items() if key != "Depth"}
    moved = {"srcXInBytes": 1, "srcY": 2, "dstXInBytes": 4, "dstY": 1}
    deep |= {"Depth": 2, "srcHeight": 4, "dstHeight": 3}
    for copy in (
        lambda: cu.Memcpy2D(flat),
        lambda: cu.Memcpy2DUnaligned(flat | moved),
        lambda: cu.Memcpy2DAsync(flat | moved, None),
        lambda: cu.Memcpy3D(deep | {"srcZ": 1}),
        lambda: cu.Memcpy3DAsync(deep | moved, None),
    ):
        cu.MemsetD8(memory, 0xEE, 64)
        copy()
        cu.note_device(memory, 48)
    for fault in (
        {"dstPitch": 2},
        {"dstPitch": 0},
        {"Height": 0},
        {"Height": 9},
        {"dstXInBytes": 6},
        {"srcMemoryType": 0},
    ):
        cu.Memcpy2D(flat | fault)
    for fault in ({"dstHeight": 1}, {"dstHeight": 0}, {"Depth": 0}, {"Depth": 4}, {"dstLOD": 1}):
        cu.Memcpy3D(deep | fault)
    cu.Memcpy2D(None)
    cu.Memcpy3D(None)


def fills(cu):
    memory, pinned = cu.MemAlloc(..., 64), cu.MemAllocHost(..., 8)
    for bits, value in [(8, 0x11), (16, 0x2233), (32, 0x44556677)]:
        for ending, stream in [("", []), ("Async", [None])]:
            row, block = (getattr(cu, f"Memset{kind}{bits}{ending}") for kind in ("D", "D2D"))
            cu.MemsetD8(memory, 0, 64)
            row(memory + 4, value, 2, *stream)
            block(memory + 16, 16, value, 2, 2, *stream)
            cu.note_device(memory, 48)
        row(memory + 1, value, 1, None)
        row(memory, value, 65, None)
        row(0, value, 0, None)
        row(0, value, 1, None)
        block(memory, 1, value, 2, 2, None)
        block(memory, 9, value, 2, 2, None)
        block(memory, 0, value, 2, 1, None)
        block(memory, 16, value, 2, 5, None)
    cu.MemsetD8(pinned, 5, 8)
    cu.CtxSynchronize()
    cu.note_host(pinned, 8)
    cu.MemsetD8(cu.host(), 5, 8)
