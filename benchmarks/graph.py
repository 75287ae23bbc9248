"""Graphs of one kernel node."""

import ctypes
from typing import Any

from cuda_overhead.suite import Operation, compat, core, driver, fixtures, gpu, twins


class CaptureInstantiate(Operation):
    """Capture one launch, instantiate the graph, and destroy both."""

    calls = 32

    def setup(self) -> None:
        super().setup()
        self.kernel = fixtures.function()
        self.mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED

    def setup_core(self) -> None:
        self.stream, self.kernel = gpu.core_stream, fixtures.core_kernel()
        compat.need(self.stream, "create_graph_builder")
        self.config = core.LaunchConfig(grid=1, block=1)

    def time_c(self, calls: int = 1) -> None:
        twins.graph_capture_instantiate(calls, self.kernel, self.stream)

    def time_bindings(self) -> None:
        driver.cuStreamBeginCapture(self.stream, self.mode)
        driver.cuLaunchKernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, 0, 0)
        _, graph = driver.cuStreamEndCapture(self.stream)
        _, executable = driver.cuGraphInstantiate(graph, 0)
        driver.cuGraphExecDestroy(executable)
        driver.cuGraphDestroy(graph)

    def time_core(self) -> None:
        builder = self.stream.create_graph_builder().begin_building()
        core.launch(builder, self.config, self.kernel)
        builder.end_building().complete().close()
        builder.close()


class _Instantiated(Operation):
    """The kernel takes one pointer."""

    calls = 256

    def setup(self) -> None:
        super().setup()
        self.kernel, self.pointer = fixtures.function("void *"), 0x1000  # never dereferenced
        self.arguments = (self.pointer,), (ctypes.c_void_p,)
        self.params = params = driver.CUDA_KERNEL_NODE_PARAMS()
        params.func, params.kernelParams = self.kernel, self.arguments
        params.gridDimX = params.gridDimY = params.gridDimZ = 1
        params.blockDimX = params.blockDimY = params.blockDimZ = 1
        definition = gpu.cu.cuGraphCreate(0)
        self.cleanup.callback(gpu.cu.cuGraphDestroy, definition)
        self.node = gpu.cu.cuGraphAddKernelNode(definition, None, 0, params)
        self.graph: Any = gpu.cu.cuGraphInstantiate(definition, 0)
        self.cleanup.callback(gpu.cu.cuGraphExecDestroy, self.graph)

    def setup_core(self) -> None:
        self.stream, self.kernel = gpu.core_stream, fixtures.core_kernel("void *")
        compat.need(self.stream, "create_graph_builder")
        self.config = core.LaunchConfig(grid=1, block=1)


class Launch(_Instantiated):
    def setup_core(self) -> None:
        super().setup_core()
        builder = self.closing(self.stream.create_graph_builder()).begin_building()
        core.launch(builder, self.config, self.kernel, self.pointer)
        self.graph = self.closing(builder.end_building().complete())

    def time_c(self, calls: int = 1) -> None:
        twins.graph_launch(calls, self.graph, self.stream)

    def time_bindings(self) -> None:
        driver.cuGraphLaunch(self.graph, self.stream)

    def time_core(self) -> None:
        self.graph.launch(self.stream)


class UpdateKernelNode(_Instantiated):
    """Give the node of an instantiated graph its argument anew."""

    def setup_core(self) -> None:
        super().setup_core()
        compat.core_graph("ExecutableKernelNode")
        self.definition = compat.core_graph("GraphDefinition")()
        node = self.definition.launch(self.config, self.kernel, self.pointer)
        self.node = self.closing(self.definition.instantiate())[node]

    def time_c(self, calls: int = 1) -> None:
        twins.graph_update_kernel_node(calls, self.graph, self.node, self.kernel, self.pointer)

    def time_bindings(self) -> None:
        self.params.kernelParams = self.arguments
        driver.cuGraphExecKernelNodeSetParams(self.graph, self.node, self.params)

    def time_core(self) -> None:
        self.node.update(config=self.config, kernel=self.kernel, args=(self.pointer,))
