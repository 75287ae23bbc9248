/* Arrays, textures and surfaces. An array has its shape in `extra`, and contents as device memory has.
 * A mipmapped array owns its levels, and each level has its number in `flags`. */
#include "null.h"
#include <stdlib.h>

static size_t channel_bytes(CUarray_format format) {
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8: case CU_AD_FORMAT_SIGNED_INT8: return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16: case CU_AD_FORMAT_SIGNED_INT16: case CU_AD_FORMAT_HALF: return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32: case CU_AD_FORMAT_SIGNED_INT32: case CU_AD_FORMAT_FLOAT: return 4;
    default: return 0;
    }
}

size_t array_extent(const Object *array, size_t *height, size_t *depth) {
    const CUDA_ARRAY3D_DESCRIPTOR *shape = array->extra;
    *height = LARGER(shape->Height, 1);
    *depth = LARGER(shape->Depth, 1);
    return shape->Width * shape->NumChannels * channel_bytes(shape->Format);
}

static CUresult check_shape(const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    NEED_CONTEXT();
    REQUIRE(shape && shape->Width && shape->Format && shape->Flags < 2 * CUDA_ARRAY3D_VIDEO_ENCODE_DECODE, INVALID_VALUE);
    REQUIRE(shape->NumChannels == 1 || shape->NumChannels == 2 || shape->NumChannels == 4, INVALID_VALUE);
    REQUIRE(shape->Height || !shape->Depth || shape->Flags & CUDA_ARRAY3D_LAYERED, INVALID_VALUE);
    REQUIRE(shape->Width <= (size_t)DEVICE(MAXIMUM_TEXTURE2D_WIDTH), INVALID_VALUE);
    REQUIRE(shape->Height <= (size_t)DEVICE(MAXIMUM_TEXTURE2D_HEIGHT), INVALID_VALUE);
    REQUIRE(shape->Depth <= (size_t)DEVICE(MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE), INVALID_VALUE);
    return channel_bytes(shape->Format) ? CUDA_SUCCESS : unmodelled("an array of this format");
}

static void finalise_array(Object *array) {
    drop_contents(array);
    free(array->extra);
}

static CUresult create_array(Object **out, CUDA_ARRAY3D_DESCRIPTOR shape, Object *owner) {
    CREATE(array, ARRAY, owner);
    *(CUDA_ARRAY3D_DESCRIPTOR *)(array->extra = resized(NULL, sizeof shape)) = shape;
    array->finalise = finalise_array;
    size_t height, depth, width = array_extent(array, &height, &depth);
    if ((array->size = width * height * depth) > TOTAL_MEMORY) return destroy(array), CUDA_ERROR_OUT_OF_MEMORY;
    ANSWER(out, array);
}

MODEL(cuArray3DCreate, CUarray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    REQUIRE(handle, INVALID_VALUE);
    TRY(check_shape(shape));
    return create_array((Object **)handle, *shape, NULL);
}

MODEL(cuArrayCreate, CUarray *handle, const CUDA_ARRAY_DESCRIPTOR *flat) {
    REQUIRE(flat, INVALID_VALUE);
    CUDA_ARRAY3D_DESCRIPTOR shape = {flat->Width, flat->Height, 0, flat->Format, flat->NumChannels, 0};
    return MODEL_OF(cuArray3DCreate)(handle, &shape);
}

MODEL(cuArray3DGetDescriptor, CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray handle) {
    NEED(array, handle, ARRAY);
    ANSWER(shape, *(CUDA_ARRAY3D_DESCRIPTOR *)array->extra);
}

MODEL(cuArrayGetDescriptor, CUDA_ARRAY_DESCRIPTOR *flat, CUarray handle) {
    NEED(array, handle, ARRAY);
    const CUDA_ARRAY3D_DESCRIPTOR *shape = array->extra;
    ANSWER(flat, ((CUDA_ARRAY_DESCRIPTOR){shape->Width, shape->Height, shape->Format, shape->NumChannels}));
}

/* A level goes with its mipmapped array. */
MODEL(cuArrayDestroy, CUarray handle) {
    NEED(array, handle, ARRAY);
    if (!array->owner) destroy(array);
    return CUDA_SUCCESS;
}

static size_t halved(size_t size) { return size > 1 ? size / 2 : size; }

MODEL(cuMipmappedArrayCreate, CUmipmappedArray *handle, const CUDA_ARRAY3D_DESCRIPTOR *largest, unsigned levels) {
    REQUIRE(handle, INVALID_VALUE);
    TRY(check_shape(largest));
    CREATE(whole, MIPMAPPED_ARRAY, NULL);
    CUDA_ARRAY3D_DESCRIPTOR shape = *largest;
    bool has_layers = shape.Flags & CUDA_ARRAY3D_LAYERED;
    for (unsigned number = 0; number < LARGER(levels, 1); number++) {
        Object *level;
        CUresult status = create_array(&level, shape, whole);
        if (status != CUDA_SUCCESS) return destroy(whole), status;
        level->flags = number;
        if (shape.Width == 1 && shape.Height <= 1 && (shape.Depth <= 1 || has_layers)) break;
        shape.Width = halved(shape.Width), shape.Height = halved(shape.Height);
        shape.Depth = has_layers ? shape.Depth : halved(shape.Depth);
    }
    ANSWER(handle, (CUmipmappedArray)whole);
}

MODEL(cuMipmappedArrayGetLevel, CUarray *handle, CUmipmappedArray whole_handle, unsigned number) {
    NEED(whole, whole_handle, MIPMAPPED_ARRAY);
    for (Object *level = whole->children; level; level = level->next)
        if (level->flags == number) ANSWER(handle, (CUarray)level);
    return CUDA_ERROR_INVALID_VALUE;
}

MODEL(cuMipmappedArrayDestroy, CUmipmappedArray handle) { return destroy_handle(handle, MIPMAPPED_ARRAY); }

static CUresult bind(unsigned long long *handle, Kind kind, const CUDA_RESOURCE_DESC *resource) {
    NEED_CONTEXT();
    REQUIRE(handle && resource, INVALID_VALUE);
    switch (resource->resType) {
    case CU_RESOURCE_TYPE_ARRAY: REQUIRE(find(resource->res.array.hArray, ARRAY), INVALID_VALUE); break;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        REQUIRE(find(resource->res.mipmap.hMipmappedArray, MIPMAPPED_ARRAY), INVALID_VALUE);
        break;
    case CU_RESOURCE_TYPE_LINEAR:
    case CU_RESOURCE_TYPE_PITCH2D: /* both start with the address */
        REQUIRE(resource->res.linear.devPtr % DEVICE(TEXTURE_ALIGNMENT) == 0, INVALID_VALUE);
        REQUIRE(find_memory(resource->res.linear.devPtr, 1), INVALID_VALUE);
        break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    CREATE(bound, kind, NULL);
    ANSWER(handle, (uintptr_t)bound);
}

static CUresult unbind(unsigned long long handle, Kind kind) {
    NEED_CONTEXT();
    return !handle || destroy_handle((void *)handle, kind) == CUDA_SUCCESS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

MODEL(cuTexObjectCreate, CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
      const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view) {
    REQUIRE(sampling, INVALID_VALUE);
    return bind(handle, TEXTURE, resource);
}

MODEL(cuTexObjectDestroy, CUtexObject handle) { return unbind(handle, TEXTURE); }

MODEL(cuSurfObjectCreate, CUsurfObject *handle, const CUDA_RESOURCE_DESC *resource) {
    REQUIRE(resource && resource->resType == CU_RESOURCE_TYPE_ARRAY, INVALID_VALUE);
    return bind(handle, SURFACE, resource);
}

MODEL(cuSurfObjectDestroy, CUsurfObject handle) { return unbind(handle, SURFACE); }
