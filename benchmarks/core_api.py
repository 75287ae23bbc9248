"""The public properties and methods of cuda.core, on real objects. core_api.txt lists them."""

import functools
import os
from types import SimpleNamespace
from typing import Any

from cuda_overhead.suite import KERNEL_NAME, CoreMember, compat, core, fixtures, gpu, numpy

SIZE = 1024


def _core(name: str) -> Any:
    return compat.need(core, name)


def _texture(name: str) -> Any:
    return compat.need(compat.import_if_present("cuda.core.texture"), name)


def _in_executable(op: CoreMember, node: str) -> Any:
    """Return the view of a node in an executable graph."""
    made = op.make(node)
    return op.closing(op.make("GraphDefinition").instantiate())[made]


def _added(op: CoreMember, method: str, *arguments: str) -> Any:
    """Return what a method of the batch's GraphDefinition makes of these objects."""
    return compat.need(op.make("GraphDefinition"), method)(*map(op.make, arguments))


def _child(op: CoreMember) -> Any:
    child = compat.core_graph("GraphDefinition")()
    child.launch(op.make("config"), op.make("kernel"))
    return child


def _mipmapped_options(op: CoreMember) -> Any:
    return _texture("MipmappedArrayOptions")((16, 16), op.make("format"), 1, 2)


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
    "Graph": lambda op: op.closing(op.make("GraphBuilder").complete()),
    "GraphBuilder": lambda op: _building(op).end_building(),
    "GraphDefinition": lambda op: compat.core_graph("GraphDefinition")(),
    "GraphMemoryResource": lambda op: _core("GraphMemoryResource")(0),
    "Host": lambda op: _core("Host")(),
    "InMemoryProgramCache": lambda op: compat.need(compat.core_utils(), "InMemoryProgramCache")(),
    "Kernel": lambda op: fixtures.core_kernel(),
    "KernelAttributes": lambda op: op.make("Kernel").attributes,
    "KernelOccupancy": lambda op: op.make("Kernel").occupancy,
    "LaunchConfig": lambda op: core.LaunchConfig(grid=1, block=1),
    "LegacyPinnedMemoryResource": lambda op: _core("LegacyPinnedMemoryResource")(),
    "ManagedBuffer": lambda op: op.closing(
        op.make("ManagedMemoryResource").allocate(SIZE, stream=gpu.core_stream)
    ),
    "MipmappedArray": lambda op: _from_device(
        op, "create_mipmapped_array", options=_mipmapped_options(op)
    ),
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
_OF_NODES = {
    "AllocNode": lambda op: _added(op, "allocate", "size"),
    "ChildGraphNode": lambda op: _added(op, "embed", "child"),
    "ConditionalNode": lambda op: op.make("IfNode"),
    "EventRecordNode": lambda op: _added(op, "record", "event"),
    "EventWaitNode": lambda op: _added(op, "wait", "event"),
    "FreeNode": lambda op: op.make("AllocNode").deallocate(op.make("AllocNode").dptr),
    "GraphCondition": lambda op: _added(op, "create_condition"),
    "GraphNode": lambda op: op.make("KernelNode"),
    "HostCallbackNode": lambda op: _added(op, "callback", "fn"),
    "IfElseNode": lambda op: _added(op, "if_else", "GraphCondition"),
    "IfNode": lambda op: _added(op, "if_then", "GraphCondition"),
    "KernelNode": lambda op: _added(op, "launch", "config", "kernel"),
    "MemcpyNode": lambda op: _added(op, "memcpy", "dst", "src", "size"),
    "MemsetNode": lambda op: _added(op, "memset", "dst", "value", "width"),
    "WhileNode": lambda op: _added(op, "while_loop", "GraphCondition"),
}
_OF_NODES |= {
    f"Executable{node}": functools.partial(_in_executable, node=node) for node in _OF_NODES
}
_OF_PARAMETERS = {
    "child": _child,
    "dst": lambda op: int(op.device_memory(SIZE)),
    "src": lambda op: int(op.device_memory(SIZE)),
    "event": lambda op: op.make("Event"),
    "fn": lambda op: lambda: None,
    "path": lambda op: os.devnull,
    "shared_device_pool": lambda op: op.closing(
        _core("DeviceMemoryResource")(0, _core("DeviceMemoryResourceOptions")(ipc_enabled=True))
    ),
    "shared_pinned_pool": lambda op: op.closing(
        _core("PinnedMemoryResource")(_core("PinnedMemoryResourceOptions")(ipc_enabled=True))
    ),
    "level": lambda op: 0,
    "location": lambda op: gpu.core_device,
    "managed_address": lambda op: int(op.make("ManagedBuffer").handle),
    "mipmapped_array": lambda op: op.make("MipmappedArray"),
    "mipmapped_options": _mipmapped_options,
    "num_blocks_per_multiprocessor": lambda op: 1,
    "dynamic_shared_memory_needed": lambda op: 0,
    "block_size_limit": lambda op: 0,
    "min_bytes_to_keep": lambda op: 0,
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


class Member(CoreMember):
    objects = _OF_CLASSES | _OF_NODES | _OF_PARAMETERS
    unexported = ("DeviceProperties", "KernelAttributes", "KernelOccupancy")
    arguments = {
        "Buffer_copy_from": {"src": "buffer"},
        "Buffer_copy_to": {"dst": "buffer"},
        "Device_create_opaque_array": {"options": "array_options"},
        "Device_create_mipmapped_array": {"options": "mipmapped_options"},
        "ManagedBuffer_from_handle": {"ptr": "managed_address"},
        "KernelNode_update": {"config": "config"},
        "MemcpyNode_update": {"size": "size"},
        "MemsetNode_update": {"value": "value"},
        "DeviceMemoryResource_allocation_handle": {"self": "shared_device_pool"},
        "PinnedMemoryResource_allocation_handle": {"self": "shared_pinned_pool"},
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
        "*_ipc_descriptor *_from_allocation_handle *_from_registry *_register": (
            "it shares memory or events with another process"
        ),
        "SystemDevice_* NvlinkInfo_* Device_to_system_device": "it needs more of NVML",
        "Device_pci_bus_id": "it needs the CUDA runtime",
        "Process_*": "it checkpoints a process",
        "GraphicsResource_*": "it needs OpenGL",
        "FileStreamProgramCache_*": "it works on files",
        "Linker_* LinkerOptions_* Program_compile": "it runs a compiler; see the family module",
        "MemoryResource_* ProgramCacheResource_*": "the class is abstract",
        "StridedMemoryView_copy_from StridedMemoryView_copy_to": "core does not implement it",
        "Graph_id GraphDefinition_id GraphNode_local_id GraphNode_tools_id "
        "KernelAttributes_device_node_update_supported": "the null driver's CUDA is too old for it",
        "Context_create_stream Context_resources Device_create_context DeviceResources_* "
        "SMResource_* WorkqueueResource_*": "the null driver has no green contexts",
        "Graph*_if_* Graph*_switch Graph*_while_loop": "a condition can be used only once",
        "GraphBuilder_split GraphBuilder_join GraphMemoryResource_allocate "
        "VirtualMemoryResource_modify_allocation": "each call must be undone before the next",
        "GraphBuilder_callback GraphBuilder_create_condition GraphBuilder_embed": (
            "it needs an open capture, and a batch starts with a wait for the device"
        ),
        "GraphDefinition_callback GraphNode_callback ExecutableHostCallbackNode_update": (
            "the graph keeps each call's function, which an audit cannot tell from a leak"
        ),
        "KernelNode_update": "the null driver does not model the attributes of a kernel's node",
    }
