"""The enums that every bindings call takes and returns. C has nothing to compare."""

from cuda_overhead.suite import Operation, driver


class ResultFromValue(Operation):
    upstream_id = "enum.curesult_construction"
    calls = 4000

    def time_bindings(self) -> None:
        driver.CUresult(0)


class ResultMember(Operation):
    upstream_id = "enum.curesult_member_access"
    calls = 16000

    def time_bindings(self) -> None:
        driver.CUresult.CUDA_SUCCESS


class AttributeFromValue(Operation):
    upstream_id = "enum.device_attribute_construction"
    calls = 4000

    def time_bindings(self) -> None:
        driver.CUdevice_attribute(1)
