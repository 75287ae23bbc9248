import functools

from cuda.bindings import driver

from mylib._grid import blocks_for

PTX = b"""// A kernel that does nothing.
.version 8.0
.target sm_75
.address_size 64
.visible .entry idle()
{ ret; }
"""


@functools.cache
def _kernel():
    driver.cuInit(0)
    driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
    return driver.cuModuleGetFunction(driver.cuModuleLoadData(PTX)[1], b"idle")[1]


def launch(items):
    blocks = blocks_for(items)
    (status,) = driver.cuLaunchKernel(_kernel(), blocks, 1, 1, 256, 1, 1, 0, 0, 0, 0)
    if status:
        raise RuntimeError(status)


def describe(items):
    return f"{blocks_for(items)} blocks"
