"""Copy numbers to the device and back, before and after a kernel that doubles them."""

import sys

import numpy
from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

device = Device()
device.set_current()
source = 'extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }'
program = Program(source, "c++", ProgramOptions(arch=f"sm_{device.arch}"))
kernel = program.compile("cubin").get_kernel("twice")
numbers = numpy.array([1, 2], numpy.float32)
_, memory = driver.cuMemAlloc(numbers.nbytes)
driver.cuMemcpyHtoD(memory, numbers, numbers.nbytes)
for launches in (0, 3):
    for _ in range(launches):
        launch(device.default_stream, LaunchConfig(grid=1, block=2), kernel, int(memory))
    numbers[:] = 0
    driver.cuMemcpyDtoH(numbers, memory, numbers.nbytes)
    print(*numbers)
sys.exit(7)
