"""An object from a package that only the builds have. It allows anything."""

from typing import Any
from unittest import mock

from cuda_overhead.worker.suite.parameters import label


class CallMock(mock.MagicMock):
    """What a call returns is named after its arguments, so that two parameters stay apart."""

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        result = super().__call__(*arguments, **keywords)
        if not isinstance(result, CallMock):  # a length, say
            return result
        given = [*map(label, arguments), *(f"{k}={label(v)}" for k, v in keywords.items())]
        return CallMock(name=f"{label(self)}({', '.join(given)})")
