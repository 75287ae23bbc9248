"""Every way in which the null driver is meant to answer otherwise than the recorded GPU.

Each is a reason, and a pattern for `CASE: QUESTION -> THE NULL DRIVER'S ANSWER`.
"""

INTENDED = {
    "No kernel runs. What one could have written holds a pattern that no result looks like.": (
        r"(launches.arguments|replays.kernels): \w+ holds -> (f7ff)+$"
    ),
    "Its name says what it is, so that its numbers never pass for a GPU's.": (
        r"cuDeviceGetName.* -> SUCCESS 'null driver'$"
    ),
    "It is on no bus.": r"ATTRIBUTE_PCI_(DOMAIN|BUS|DEVICE)_ID, 0\) -> SUCCESS 0$",
    "Its compute capability is 10.0, the lowest that runs every operation of the suite.": (
        r"(CAPABILITY_MAJOR.* 10|cuDeviceComputeCapability.* 10 0|ptx: .*BINARY_VERSION.* 100)$"
    ),
    "It has no compiler. So it takes code for any target with any instructions, and counts no "
    "registers in PTX.": (
        r"faulty_code: cuModuleLoadData.* module\d$|modules.ptx: .*NUM_REGS.* 16$"
    ),
    "A status is described by its name, since the sentences are NVIDIA's.": (
        r"a status is described in words -> False$"
    ),
    "A function that cuda.h lacks may be a real one, such as OpenGL's. So it is found, and is "
    "named as not modelled when it is called.": r"'cuNothingOfTheKind'.* -> SUCCESS pointer",
    "A fill beyond its memory is refused as it is captured, and not only when it is run.": (
        r"forbidden_calls: cuMemsetD8Async.* 1073741824, .* -> INVALID_VALUE$"
    ),
    "How many large clusters fit depends on groups of multiprocessors, which no attribute tells.": (
        r"cuOccupancyMaxActiveClusters.*x=8 .* -> SUCCESS 132$"
    ),
}

OF_ONE_MACHINE = r"ATTRIBUTE_(PCI_\w+|GPU_PCI_SUBSYSTEM_ID|(HOST_)?NUMA_(ID|CONFIG)), 0\)"
"""The questions that two GPUs of one model may answer differently."""
