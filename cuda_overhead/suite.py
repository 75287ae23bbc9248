"""All that an author of operations imports. docs/reference/operations.md describes it.

In a worker, the APIs are the real modules. During discovery they are None.
"""

from cuda_overhead.worker import apis, loading
from cuda_overhead.worker.errors import Skip
from cuda_overhead.worker.suite import compat, fixtures
from cuda_overhead.worker.suite.conditions import AfterKernel, Cold
from cuda_overhead.worker.suite.core_members import CoreMember
from cuda_overhead.worker.suite.driver_functions import DriverCall
from cuda_overhead.worker.suite.fixtures import KERNEL_NAME, gpu
from cuda_overhead.worker.suite.fresh_process import FreshProcess
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.suite.snippet import FreshSnippet, Snippet
from cuda_overhead.worker.suite.thread_conditions import BesideBusyThread, Threads

driver, runtime, nvrtc, nvjitlink = apis.driver, apis.runtime, apis.nvrtc, apis.nvjitlink
v2, core, cupy, numpy, twins = apis.v2, apis.core, apis.cupy, apis.numpy, apis.twins
