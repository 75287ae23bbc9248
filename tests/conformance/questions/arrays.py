from tests.conformance.driver import Out
from tests.conformance.questions import COUNTING

_BYTES = {"Format": "AD_FORMAT_UNSIGNED_INT8", "NumChannels": 1}


def shapes(cu):
    flat = cu.ArrayCreate(..., _BYTES | {"Width": 8, "Height": 2})
    deep = cu.Array3DCreate(..., _BYTES | {"Width": 8, "Height": 2, "Depth": 3, "Flags": 2})
    for array in (flat, deep, None):
        cu.ArrayGetDescriptor(..., array)
        cu.Array3DGetDescriptor(..., array)
        cu.ArrayDestroy(array)
    for fault in (
        {"Width": 0},
        {"NumChannels": 3},
        {"Format": 0},
        {"Depth": 2},
        {"Depth": 2, "Flags": 1},
        {"Width": 1 << 20},
        {"Flags": 1 << 20},
    ):
        cu.Array3DCreate(..., _BYTES | {"Width": 8} | fault)
    for levels in (0, 2, 9):
        whole = cu.MipmappedArrayCreate(..., _BYTES | {"Width": 8, "Height": 2}, levels)
        for number in (0, 1, 3, 4):
            if level := cu.MipmappedArrayGetLevel(..., whole, number):
                cu.Array3DGetDescriptor(..., level)
    cu.MipmappedArrayDestroy(whole)
    cu.MipmappedArrayDestroy(None)


def contents(cu):
    first, second = (cu.ArrayCreate(..., _BYTES | {"Width": 16}) for _ in range(2))
    host, memory = cu.host(COUNTING), cu.MemAlloc(..., 16)
    cu.MemcpyHtoA(first, 0, host, 16)
    cu.MemcpyHtoAAsync(first, 4, host + 100, 2, None)
    cu.MemcpyAtoA(second, 0, first, 0, 16)
    cu.MemcpyAtoD(memory, second, 2, 8)
    cu.MemcpyDtoA(second, 8, memory, 8)
    cu.MemcpyAtoH(host, second, 0, 16)
    cu.MemcpyAtoHAsync(host + 16, second, 8, 4, None)
    cu.CtxSynchronize()
    cu.note_host(host, 20)
    cu.MemcpyHtoA(first, 8, host, 16)
    cu.MemcpyHtoA(None, 0, host, 4)
    block = cu.ArrayCreate(..., _BYTES | {"Width": 4, "Height": 3})
    into = {
        "srcMemoryType": "MEMORYTYPE_HOST",
        "srcHost": host + 64,
        "srcPitch": 16,
        "dstMemoryType": "MEMORYTYPE_ARRAY",
        "dstArray": block,
    }
    cu.Memcpy2D(into | {"WidthInBytes": 4, "Height": 3})
    cu.Memcpy2D(into | {"WidthInBytes": 4, "Height": 4})
    out_of = {
        "srcMemoryType": "MEMORYTYPE_ARRAY",
        "srcArray": block,
        "srcY": 1,
        "dstMemoryType": "MEMORYTYPE_HOST",
        "dstHost": host,
    }
    cu.Memcpy2D(out_of | {"dstPitch": 4, "WidthInBytes": 4, "Height": 2})
    cu.note_host(host, 8)


def textures(cu):
    def of_array(array):
        return {"resType": "RESOURCE_TYPE_ARRAY", "res": {"array": {"hArray": array}}}

    def of_memory(address):
        linear = {
            "devPtr": address,
            "format": _BYTES["Format"],
            "numChannels": 1,
            "sizeInBytes": 64,
        }
        return {"resType": "RESOURCE_TYPE_LINEAR", "res": {"linear": linear}}

    shape, memory = _BYTES | {"Width": 8, "Height": 8}, cu.MemAlloc(..., 4096)
    mipmap = {"mipmap": {"hMipmappedArray": cu.MipmappedArrayCreate(..., shape, 2)}}
    for resource in (
        of_array(cu.Array3DCreate(..., shape)),
        of_array(cu.Array3DCreate(..., shape | {"Flags": "ARRAY3D_SURFACE_LDST"})),
        {"resType": "RESOURCE_TYPE_MIPMAPPED_ARRAY", "res": mipmap},
        of_memory(memory),
        of_memory(memory + 4),
        of_array(None),
        {"resType": 9},
    ):
        cu.TexObjectDestroy(cu.TexObjectCreate(..., resource, {"flags": 1}, None))
        cu.SurfObjectDestroy(cu.SurfObjectCreate(..., resource))
    cu.TexObjectCreate(..., of_memory(memory), None, None)


def tensor_maps(cu):
    memory, made, plain = cu.MemAlloc(..., 1 << 20), Out("long", shown=False), (0, 0, 0, 0)
    tiled = {
        "rank": 2,
        "at": memory,
        "shape": [64, 64],
        "strides": [256],
        "box": [8, 8],
        "steps": [1, 1],
    }
    for fault in (
        {},
        {"rank": 0},
        {"rank": 6},
        {"at": memory + 4},
        {"at": 0},
        {"shape": [0, 64]},
        {"strides": [260]},
        {"box": [3, 8]},
        {"box": [8, 257]},
        {"steps": [1, 9]},
    ):
        cu.TensorMapEncodeTiled(
            made, "TENSOR_MAP_DATA_TYPE_FLOAT32", *(tiled | fault).values(), *plain
        )
    cu.TensorMapEncodeTiled(made, "TENSOR_MAP_DATA_TYPE_FLOAT32", *tiled.values(), *plain)
    for address in (memory + 64, memory + 4):
        cu.TensorMapReplaceAddress(cu.host(bytes(cu.ffi.buffer(made.raw, 128))), address)
    for rank in (3, 2):
        tensor = made, "TENSOR_MAP_DATA_TYPE_FLOAT32", rank, memory, [32, 16, 4], [128, 2048]
        cu.TensorMapEncodeIm2col(*tensor, [0], [0], 32, 4, [1, 1, 1], *plain)
        cu.TensorMapEncodeIm2colWide(*tensor, 0, 0, 32, 4, [1, 1, 1], 0, 0, 3, 0, 0)
