"""All that an author of operations imports. docs/reference/operations.md describes it.

In a worker, the APIs are the real modules. During discovery they are None.
"""

from cuda_overhead.worker import apis, compat, fixtures, loading
from cuda_overhead.worker.conditions import AfterKernel, Cold
from cuda_overhead.worker.core_members import CoreMember
from cuda_overhead.worker.driver_api import DriverCall
from cuda_overhead.worker.errors import Skip
from cuda_overhead.worker.fixtures import KERNEL_NAME, gpu
from cuda_overhead.worker.fresh import FreshProcess
from cuda_overhead.worker.operation import Operation
from cuda_overhead.worker.snippet import FreshSnippet, Snippet
from cuda_overhead.worker.threads import BesideBusyThread, Threads

driver, runtime, nvrtc, nvjitlink = apis.driver, apis.runtime, apis.nvrtc, apis.nvjitlink
v2, core, cupy, numpy, twins = apis.v2, apis.core, apis.cupy, apis.numpy, apis.twins
