"""The public properties and methods of cuda.core, on real objects. core_api.txt lists them."""

from types import SimpleNamespace
from typing import Any

from cuda_overhead.suite import KERNEL_NAME, CoreMember, compat, core, fixtures, gpu, numpy

SIZE = 1024


def _core(name: str) -> Any:
    return compat.need(core, name)


def _texture(name: str) -> Any:
    return compat.need(compat.import_if_present("cuda.core.texture"), name)


def _in_executable(op: CoreMember) -> Any:
    """Return the view of a kernel's node in an executable graph."""
    node = op.make("KernelNode")
    return op.closing(op.make("GraphDefinition").instantiate())[node]


def _building(op: CoreMember) -> Any:
    """Return a GraphBuilder that is capturing."""
    builder = op.closing(gpu.core_device.create_graph_builder().begin_building())
    core.launch(*compat.launch_arguments(builder, op.make("Kernel")))
    return builder


def _array_options(op: CoreMember) -> Any:
    return _texture("OpaqueArrayOptions")((16, 16), op.make("format"), 1, True)


def _from_device(op: CoreMember, method: str, **arguments: Any) -> Any:
    return op.closing(compat.need(gpu.core_device, method)(**arguments))


def _on_device(op: CoreMember) -> Any:
    """Return an object with `__cuda_array_interface__`."""
    data = int(op.device_memory(SIZE)), False
    interface = {"shape": (16, 16), "typestr": "<f4", "data": data, "version": 3}
    return SimpleNamespace(__cuda_array_interface__=interface)


_OF_CLASSES = {
    "Buffer": lambda op: op.core_buffer(SIZE),
    "Context": lambda op: gpu.core_device.context,
    "Device": lambda op: gpu.core_device,
    "DeviceMemoryResource": lambda op: _core("DeviceMemoryResource")(0),
    "DeviceProperties": lambda op: gpu.core_device.properties,
    "Event": lambda op: op.completed_core_event(),
    "ExecutableKernelNode": _in_executable,
    "Graph": lambda op: op.closing(op.make("GraphBuilder").complete()),
    "GraphBuilder": lambda op: _building(op).end_building(),
    "GraphDefinition": lambda op: compat.core_graph("GraphDefinition")(),
    "GraphNode": lambda op: op.make("KernelNode"),
    "Host": lambda op: _core("Host")(),
    "InMemoryProgramCache": lambda op: compat.need(compat.core_utils(), "InMemoryProgramCache")(),
    "Kernel": lambda op: fixtures.core_kernel(),
    "KernelAttributes": lambda op: op.make("Kernel").attributes,
    "KernelNode": lambda op: op.make("GraphDefinition").launch(
        op.make("config"), op.make("kernel")
    ),
    "KernelOccupancy": lambda op: op.make("Kernel").occupancy,
    "LaunchConfig": lambda op: core.LaunchConfig(grid=1, block=1),
    "LegacyPinnedMemoryResource": lambda op: _core("LegacyPinnedMemoryResource")(),
    "ManagedMemoryResource": lambda op: op.closing(_core("ManagedMemoryResource")()),
    "OpaqueArray": lambda op: _from_device(op, "create_opaque_array", options=_array_options(op)),
    "PinnedMemoryResource": lambda op: op.closing(_core("PinnedMemoryResource")()),
    "SurfaceObject": lambda op: _from_device(
        op, "create_surface_object", resource=op.make("resource")
    ),
    "TextureObject": lambda op: _from_device(
        op, "create_texture_object", resource=op.make("resource")
    ),
    "ObjectCode": lambda op: fixtures.core_code(),
    "Program": lambda op: op.closing(core.Program(*compat.program_arguments("", gpu.arch))),
    "ProgramOptions": lambda op: _core("ProgramOptions")(arch=gpu.arch),
    "ResourceDescriptor": lambda op: _texture("ResourceDescriptor").from_linear(
        op.make("buffer"), format=op.make("format"), num_channels=1
    ),
    "Stream": lambda op: gpu.core_stream,
    "StridedMemoryView": lambda op: compat.view_constructor("from_cuda_array_interface")(
        _on_device(op), -1
    ),
    "TensorMapDescriptor": lambda op: op.make("StridedMemoryView").as_tensor_map((16, 16)),
    "VirtualMemoryResource": lambda op: _core("VirtualMemoryResource")(0),
}
_OF_PARAMETERS = {
    "array": lambda op: numpy.zeros((16, 16), numpy.float32),
    "array_on_device": _on_device,
    "array_options": _array_options,
    "resource": lambda op: _texture("ResourceDescriptor").from_opaque_array(op.make("OpaqueArray")),
    "format": lambda op: (
        compat.need(compat.import_if_present("cuda.core.typing"), "ArrayFormatType").FLOAT32
    ),
    "num_channels": lambda op: 1,
    "width": lambda op: 8,
    "height": lambda op: 8,
    "pitch_bytes": lambda op: 32,
    "peer": lambda op: 0,
    "backend": lambda op: "nvrtc",
    "block_size": lambda op: 128,
    "box_dim": lambda op: (16, 16),
    "buffer": lambda op: op.core_buffer(SIZE),
    "config": lambda op: op.make("LaunchConfig"),
    "dynamic_shared_memory_size": lambda op: 0,
    "event_or_stream": lambda op: op.make("Event"),
    "kernel": lambda op: op.make("Kernel"),
    "kernel_handle": lambda op: int(op.make("Kernel").handle),
    "module": lambda op: fixtures.cubin(),
    "name": lambda op: KERNEL_NAME,
    "no_stream_order": lambda op: -1,
    "args": lambda op: (),
    "ptr": lambda op: int(op.device_memory(SIZE)),
    "shape": lambda op: (16, 16),
    "dtype": lambda op: numpy.dtype(numpy.float32),
    "size": lambda op: SIZE,
    "stream": lambda op: gpu.core_stream,
    "stream_handle": lambda op: int(gpu.stream),
    "value": lambda op: 0,
}
_VIEW_OF_HOST = {"obj": "array", "stream_ptr": "no_stream_order"}
_OF_OTHER_NODES = """
    AllocNode_* FreeNode_* *ChildGraphNode_* *EventRecordNode_* *EventWaitNode_* *HostCallbackNode_*
    *MemcpyNode_* *MemsetNode_* ConditionalNode_* IfNode_* IfElseNode_* WhileNode_* GraphCondition_*
    Graph*_allocate Graph*_callback Graph*_create_condition Graph*_embed Graph*_empty Graph*_if_*
    Graph*_join Graph*_memcpy Graph*_memset Graph*_record Graph*_switch Graph*_wait
    Graph*_while_loop
"""


class Member(CoreMember):
    objects = _OF_CLASSES | _OF_PARAMETERS
    unexported = ("DeviceProperties", "KernelAttributes", "KernelOccupancy")
    arguments = {
        "Buffer_copy_from": {"src": "buffer"},
        "Buffer_copy_to": {"dst": "buffer"},
        "Device_create_opaque_array": {"options": "array_options"},
        "Graph_update": {"source": "GraphBuilder"},
        "OpaqueArray_copy_from": {"src": "array"},
        "OpaqueArray_copy_to": {"dst": "array"},
        "ResourceDescriptor_from_opaque_array": {"array": "OpaqueArray"},
        "Kernel_from_handle": {"handle": "kernel_handle"},
        "Stream_from_handle": {"handle": "stream_handle"},
        "Stream_record": {"event": "Event"},
        "StridedMemoryView_as_tensor_map": {"box_dim": "box_dim"},
        "StridedMemoryView_from_any_interface": _VIEW_OF_HOST,
        "StridedMemoryView_from_array_interface": _VIEW_OF_HOST,
        "StridedMemoryView_from_buffer": {"dtype": "dtype"},
        "StridedMemoryView_from_cuda_array_interface": _VIEW_OF_HOST | {"obj": "array_on_device"},
        "StridedMemoryView_from_dlpack": _VIEW_OF_HOST,
        "TensorMapDescriptor_replace_address": {"tensor": "StridedMemoryView"},
    }
    left_out = {
        "*_close *_deallocate GraphBuilder_begin_building GraphBuilder_end_building "
        "GraphNode_destroy": "it can be called only once on an object",
        "*_ipc_descriptor *_allocation_handle *_from_registry *_register": (
            "it shares memory or events with another process"
        ),
        "SystemDevice_* NvlinkInfo_* Device_to_system_device": "it needs more of NVML",
        "Device_pci_bus_id": "it needs the CUDA runtime",
        "Process_*": "it checkpoints a process",
        "GraphicsResource_*": "it needs OpenGL",
        "*_debug_dot_print FileStreamProgramCache_*": "it works on files",
        "Linker_* LinkerOptions_* Program_compile": "it runs a compiler; see the family module",
        "MemoryResource_* ProgramCacheResource_*": "the class is abstract",
        "StridedMemoryView_copy_from StridedMemoryView_copy_to": "core does not implement it",
        "Graph_id GraphDefinition_id GraphNode_local_id GraphNode_tools_id "
        "KernelAttributes_device_node_update_supported": "the null driver's CUDA is too old for it",
        "Context_create_stream Context_resources Device_create_context DeviceResources_* "
        "SMResource_* WorkqueueResource_*": "the null driver has no green contexts",
        "MipmappedArray_* *_mipmapped_array": "the null driver has no mipmapped arrays",
        "ManagedBuffer_* GraphMemoryResource_* *MemoryResource_trim": (
            "the null driver does not move or trim memory, and has no pool for graphs"
        ),
        _OF_OTHER_NODES: "the null driver's graphs hold only kernels",
        "GraphBuilder_split GraphDefinition_edges KernelNode_update "
        "ExecutableKernelNode_*able ExecutableKernelNode_is_enabled KernelOccupancy_*cluster* "
        "KernelOccupancy_available_* KernelOccupancy_max_potential_block_size "
        "ObjectCode_get_module TensorMapDescriptor_replace_address "
        "VirtualMemoryResource_modify_allocation": "the null driver does not model its call",
    }
