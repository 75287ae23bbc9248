"""Exchanging arrays with other libraries, with no stream ordering. Only core has this job."""

from types import SimpleNamespace

from cuda_overhead.suite import Operation, Skip, compat, gpu, numpy, twins


class _View(Operation):
    calls = 500

    def time_core(self) -> None:
        self.view(self.array, -1)  # type: ignore[attr-defined]


class ViewFromDLPack(_View):
    """The exporter is a NumPy array, whose cost is the same in every commit."""

    def setup_core(self) -> None:
        self.view = compat.view_constructor("from_dlpack")
        self.array = numpy.zeros((16, 16), numpy.float32)


class ViewFromCAI(_View):
    """From `__cuda_array_interface__`."""

    def setup_core(self) -> None:
        gpu.core_device.set_current()
        self.view = compat.view_constructor("from_cuda_array_interface")
        data = (int(self.device_memory(1024)), False)
        interface = {"shape": (16, 16), "typestr": "<f4", "data": data, "version": 3}
        self.array = SimpleNamespace(__cuda_array_interface__=interface)


class ViewOfCuPy(_View):
    """Of a CuPy array on the device, through DLPack. Its exporter is part of the cost."""

    def setup_core(self) -> None:
        gpu.core_device.set_current()
        self.view = compat.view_constructor("from_dlpack")
        self.array = compat.import_if_present("cupy").empty((16, 16), numpy.float32)


class ViewOfTorch(_View):
    """Of a PyTorch tensor on the device, in the same way."""

    runs_last = True

    def setup_core(self) -> None:
        gpu.core_device.set_current()
        self.view, torch = compat.view_constructor("from_dlpack"), compat.import_if_present("torch")
        if not torch.cuda.is_available():
            raise Skip("this PyTorch finds no CUDA device")
        self.array = torch.empty((16, 16), dtype=torch.float32, device="cuda")


class ViewAndRead(ViewFromDLPack):
    """Make a view and read what a launch needs. A view works some of that out when first asked."""

    def time_c(self, calls: int = 1) -> None:
        twins.view_and_read(calls)

    def time_core(self) -> None:
        view = self.view(self.array, -1)
        view.ptr, view.shape, view.strides, view.dtype


class ReadView(ViewFromDLPack):
    """Read the same from a view that is kept."""

    calls, batches = 2000, 3

    def setup_core(self) -> None:
        super().setup_core()
        self.kept = self.view(self.array, -1)

    def time_c(self, calls: int = 1) -> None:
        twins.read_view(calls)

    def time_core(self) -> None:
        view = self.kept
        view.ptr, view.shape, view.strides, view.dtype


class BufferToDLPack(Operation):
    calls = 1000

    def setup_core(self) -> None:
        self.buffer = self.core_buffer(1024)

    def time_core(self) -> None:
        self.buffer.__dlpack__(max_version=(1, 0))
