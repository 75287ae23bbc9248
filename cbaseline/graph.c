#include "twins.h"

TWIN(graph_launch, CUgraphExec graph, CUstream stream) { REPEAT(cuGraphLaunch(graph, stream)); }

TWIN(graph_capture_instantiate, CUfunction kernel, CUstream stream) {
    CUgraph graph;
    CUgraphExec executable;
    EACH_CALL {
        CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
        CHECK(cuStreamEndCapture(stream, &graph));
        CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
        CHECK(cuGraphExecDestroy(executable));
        CHECK(cuGraphDestroy(graph));
    }
}

TWIN(graph_update_kernel_node, CUgraphExec graph, CUgraphNode node, CUfunction kernel,
     CUdeviceptr argument) {
    CUDA_KERNEL_NODE_PARAMS params = {.func = kernel, .gridDimX = 1, .gridDimY = 1, .gridDimZ = 1,
                                      .blockDimX = 1, .blockDimY = 1, .blockDimZ = 1};
    EACH_CALL {
        void *arguments[] = {&argument};
        params.kernelParams = arguments;
        CHECK(cuGraphExecKernelNodeSetParams(graph, node, &params));
    }
}
