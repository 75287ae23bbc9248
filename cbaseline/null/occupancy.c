/* How many blocks fit on the device, from its attributes and a kernel's own needs. */
#include "null.h"

#define OWN(kernel, name) ((const Signature *)(kernel)->data)->attributes[CU_FUNC_ATTRIBUTE_##name]
#define NEED_KERNEL(name, handle)        \
    NEED_CONTEXT();                      \
    Object *name = find_kernel(handle); \
    REQUIRE(name, INVALID_HANDLE)

/* Registers are given to a warp, and shared memory to a block, in these units. */
enum { REGISTER_UNIT = 256, SHARED_UNIT = 128, WARP = 32, SCHEDULERS = 4, PORTABLE_CLUSTER = 8 };
enum { MOST_BLOCKS_WITH_CLUSTERS = 8 };

int blocks_on_a_multiprocessor(const Object *kernel, int threads, size_t shared_bytes) {
    if (threads > DEVICE(MAX_THREADS_PER_BLOCK) || shared_bytes > (size_t)OWN(kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES))
        return 0;
    unsigned warps = ROUNDED_UP(threads, WARP) / WARP;
    unsigned registers = ROUNDED_UP(LARGER(OWN(kernel, NUM_REGS), 1) * WARP, REGISTER_UNIT);
    unsigned by_registers = DEVICE(MAX_REGISTERS_PER_MULTIPROCESSOR) / SCHEDULERS / registers * SCHEDULERS;
    unsigned by_warps = SMALLER(by_registers, (unsigned)DEVICE(MAX_THREADS_PER_MULTIPROCESSOR) / WARP) / warps;
    unsigned shared = shared_bytes + OWN(kernel, SHARED_SIZE_BYTES) + DEVICE(RESERVED_SHARED_MEMORY_PER_BLOCK);
    unsigned by_shared = DEVICE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / ROUNDED_UP(shared, SHARED_UNIT);
    return SMALLER(SMALLER(by_warps, by_shared), (unsigned)DEVICE(MAX_BLOCKS_PER_MULTIPROCESSOR));
}

MODEL(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int *blocks, CUfunction function, int threads,
      size_t shared_bytes, unsigned flags) {
    NEED_KERNEL(kernel, function);
    REQUIRE(threads > 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE, INVALID_VALUE);
    ANSWER(blocks, blocks_on_a_multiprocessor(kernel, threads, shared_bytes));
}

MODEL(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *blocks, CUfunction function, int threads, size_t shared_bytes) {
    return MODEL_OF(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)(blocks, function, threads, shared_bytes, 0);
}

/* The largest of the sizes that keep the most threads at work. */
MODEL(cuOccupancyMaxPotentialBlockSizeWithFlags, int *grid, int *block, CUfunction function,
      CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes, int limit, unsigned flags) {
    NEED_KERNEL(kernel, function);
    REQUIRE(grid && block && limit >= 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE, INVALID_VALUE);
    int most = OWN(kernel, MAX_THREADS_PER_BLOCK), best = *grid = *block = 0;
    most = limit ? SMALLER(limit, most) : most;
    for (int size = ROUNDED_UP(most, WARP); size > 0 && best < DEVICE(MAX_THREADS_PER_MULTIPROCESSOR); size -= WARP) {
        int threads = SMALLER(size, most);
        int blocks = blocks_on_a_multiprocessor(kernel, threads, shared_bytes_for ? shared_bytes_for(threads) : shared_bytes);
        if (blocks * threads <= best) continue;
        best = blocks * threads;
        *block = threads;
        *grid = blocks * DEVICE(MULTIPROCESSOR_COUNT);
    }
    return CUDA_SUCCESS;
}

MODEL(cuOccupancyMaxPotentialBlockSize, int *grid, int *block, CUfunction function, CUoccupancyB2DSize shared_bytes_for,
      size_t shared_bytes, int limit) {
    return MODEL_OF(cuOccupancyMaxPotentialBlockSizeWithFlags)(grid, block, function, shared_bytes_for, shared_bytes, limit, 0);
}

MODEL(cuOccupancyAvailableDynamicSMemPerBlock, size_t *bytes, CUfunction function, int blocks, int threads) {
    NEED_KERNEL(kernel, function);
    REQUIRE(blocks > 0 && threads > 0 && blocks <= blocks_on_a_multiprocessor(kernel, threads, 0), INVALID_VALUE);
    int each = DEVICE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / blocks / SHARED_UNIT * SHARED_UNIT;
    ANSWER(bytes, SMALLER(each - OWN(kernel, SHARED_SIZE_BYTES), OWN(kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES)));
}

static unsigned largest_cluster(const Object *kernel) {
    return OWN(kernel, NON_PORTABLE_CLUSTER_SIZE_ALLOWED) ? 2 * PORTABLE_CLUSTER : PORTABLE_CLUSTER;
}

/* Gives the blocks in one cluster of this launch, or 0 if it has no clusters. */
CUresult check_cluster(const Object *kernel, const CUlaunchConfig *config, unsigned *blocks) {
    const int *required = &OWN(kernel, REQUIRED_CLUSTER_WIDTH);
    unsigned sizes[] = {required[0], required[1], required[2]};
    const unsigned grid[] = {config->gridDimX, config->gridDimY, config->gridDimZ};
    for (unsigned i = 0; i < config->numAttrs; i++) {
        if (config->attrs[i].id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) continue;
        const unsigned *given = &config->attrs[i].value.clusterDim.x;
        for (int axis = 0; axis < 3; axis++) {
            REQUIRE(!sizes[axis] || sizes[axis] == given[axis], INVALID_CLUSTER_SIZE);
            sizes[axis] = given[axis];
        }
    }
    *blocks = sizes[0] * sizes[1] * sizes[2];
    REQUIRE(*blocks <= largest_cluster(kernel), INVALID_CLUSTER_SIZE);
    for (int axis = 0; *blocks && axis < 3; axis++) REQUIRE(grid[axis] % sizes[axis] == 0, INVALID_CLUSTER_SIZE);
    return CUDA_SUCCESS;
}

static int blocks_for(const Object *kernel, const CUlaunchConfig *config) {
    int threads = config->blockDimX * config->blockDimY * config->blockDimZ;
    return threads > 0 ? blocks_on_a_multiprocessor(kernel, threads, config->sharedMemBytes) : 0;
}

MODEL(cuOccupancyMaxPotentialClusterSize, int *size, CUfunction function, const CUlaunchConfig *config) {
    NEED_KERNEL(kernel, function);
    REQUIRE(config, INVALID_VALUE);
    TRY(check_cluster(kernel, config, &(unsigned){0}));
    ANSWER(size, blocks_for(kernel, config) ? (int)largest_cluster(kernel) : 0);
}

/* A GPU's multiprocessors come in groups that no attribute tells of. Here they are all in one. */
MODEL(cuOccupancyMaxActiveClusters, int *clusters, CUfunction function, const CUlaunchConfig *config) {
    NEED_KERNEL(kernel, function);
    REQUIRE(config, INVALID_VALUE);
    unsigned blocks;
    TRY(check_cluster(kernel, config, &blocks));
    int each = SMALLER(blocks_for(kernel, config), MOST_BLOCKS_WITH_CLUSTERS);
    ANSWER(clusters, blocks ? each * DEVICE(MULTIPROCESSOR_COUNT) / blocks : 0);
}
