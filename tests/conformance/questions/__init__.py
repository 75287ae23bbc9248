"""The questions. Each public function of a module here is a case, and gets a `Driver`.

It starts with the primary context current. A case asserts nothing: the answers of a GPU do that.
Ask only what is defined, so never with a handle that was destroyed.
"""

import itertools

DEVICE = {"type": "MEM_LOCATION_TYPE_DEVICE", "id": 0}
NO_DEVICE = {"type": "MEM_LOCATION_TYPE_DEVICE", "id": 64}
HOST = {"type": "MEM_LOCATION_TYPE_HOST"}
NUMA = {"type": "MEM_LOCATION_TYPE_HOST_NUMA", "id": 0}
PINNED, MANAGED = "MEM_ALLOCATION_TYPE_PINNED", "MEM_ALLOCATION_TYPE_MANAGED"
GLOBAL, RELAXED = "STREAM_CAPTURE_MODE_GLOBAL", "STREAM_CAPTURE_MODE_RELAXED"
MIB = 1 << 20
COUNTING = bytes(itertools.islice(itertools.cycle(range(256)), 4096))


def starts_itself(case):
    """Mark a case that starts before cuInit."""
    case.starts_itself = True
    return case


def function(cu, name=b"empty"):
    return cu.ModuleGetFunction(..., cu.ModuleLoadData(..., cu.images.cubin), name)


def sizes(grid=1, block=1, **more):
    """Return the fields that a launch's configuration and a kernel's node have in common."""
    ones = dict.fromkeys(("gridDimY", "gridDimZ", "blockDimY", "blockDimZ"), 1)
    return {"gridDimX": grid, "blockDimX": block} | ones | more


def row_copy(to, source, size, to_type="DEVICE", source_type="DEVICE"):
    return {
        "dstMemoryType": f"MEMORYTYPE_{to_type}",
        "dstHost" if to_type == "HOST" else "dstDevice": to,
        "srcMemoryType": f"MEMORYTYPE_{source_type}",
        "srcHost" if source_type == "HOST" else "srcDevice": source,
    } | {"WidthInBytes": size, "Height": 1, "Depth": 1}


def row_fill(to, value, width, **more):
    return {"dst": to, "value": value, "elementSize": 1, "width": width, "height": 1} | more


def waiting_for(event):
    """Return a host function that blocks until the event is set."""

    def wait(_):
        event.wait(10)

    return wait
