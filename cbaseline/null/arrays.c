/* Arrays, textures and surfaces. An array holds nothing, so what is copied from one is spoilt. */
#include "null.h"
#include <stdlib.h>

MODEL(cuArray3DCreate, CUarray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    NEED_CONTEXT();
    REQUIRE(handle && shape && shape->Width && shape->NumChannels, INVALID_VALUE);
    CREATE(array, ARRAY, NULL);
    REQUIRE(array->data = malloc(sizeof *shape), OUT_OF_MEMORY);
    *(CUDA_ARRAY3D_DESCRIPTOR *)array->data = *shape;
    ANSWER(handle, (CUarray)array);
}

MODEL(cuArrayCreate, CUarray *handle, const CUDA_ARRAY_DESCRIPTOR *flat) {
    REQUIRE(flat, INVALID_VALUE);
    CUDA_ARRAY3D_DESCRIPTOR shape = {flat->Width, flat->Height, 0, flat->Format, flat->NumChannels, 0};
    return MODEL_OF(cuArray3DCreate)(handle, &shape);
}

MODEL(cuArray3DGetDescriptor, CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray handle) {
    NEED(array, handle, ARRAY);
    ANSWER(shape, *(CUDA_ARRAY3D_DESCRIPTOR *)array->data);
}

MODEL(cuArrayDestroy, CUarray handle) { return destroy_handle(handle, ARRAY); }

static CUresult bind(unsigned long long *handle, Kind kind, const CUDA_RESOURCE_DESC *resource) {
    NEED_CONTEXT();
    REQUIRE(handle && resource, INVALID_VALUE);
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY)
        REQUIRE(find(resource->res.array.hArray, ARRAY), INVALID_HANDLE);
    CREATE(bound, kind, NULL);
    ANSWER(handle, (uintptr_t)bound);
}

MODEL(cuTexObjectCreate, CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
      const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view) {
    REQUIRE(sampling, INVALID_VALUE);
    return bind(handle, TEXTURE, resource);
}

MODEL(cuTexObjectDestroy, CUtexObject handle) { return destroy_handle((void *)handle, TEXTURE); }

MODEL(cuSurfObjectCreate, CUsurfObject *handle, const CUDA_RESOURCE_DESC *resource) {
    return bind(handle, SURFACE, resource);
}

MODEL(cuSurfObjectDestroy, CUsurfObject handle) { return destroy_handle((void *)handle, SURFACE); }

/* Only a copy to or from an array is modelled. */
MODEL(cuMemcpy3DAsync, const CUDA_MEMCPY3D *copy, CUstream handle) {
    NEED_STREAM(stream, handle);
    REQUIRE(copy, INVALID_VALUE);
    if (copy->dstMemoryType == CU_MEMORYTYPE_ARRAY) {
        NEED(array, copy->dstArray, ARRAY);
        return CUDA_SUCCESS;
    }
    if (copy->srcMemoryType != CU_MEMORYTYPE_ARRAY) return unmodelled("a 3D copy with no array");
    NEED(array, copy->srcArray, ARRAY);
    bool to_host = copy->dstMemoryType == CU_MEMORYTYPE_HOST;
    CUdeviceptr start = (to_host ? (CUdeviceptr)copy->dstHost : copy->dstDevice) + copy->dstXInBytes;
    for (size_t z = copy->dstZ; z < copy->dstZ + copy->Depth; z++) {
        for (size_t y = copy->dstY; y < copy->dstY + copy->Height; y++) {
            CUdeviceptr row = start + (z * copy->dstHeight + y) * copy->dstPitch;
            REQUIRE(to_host || is_device_memory(row, copy->WidthInBytes), INVALID_VALUE);
            if (has_contents) TRY(spoil_contents(row, copy->WidthInBytes));
        }
    }
    return CUDA_SUCCESS;
}

MODEL(cuMemcpy3D, const CUDA_MEMCPY3D *copy) { return MODEL_OF(cuMemcpy3DAsync)(copy, NULL); }
