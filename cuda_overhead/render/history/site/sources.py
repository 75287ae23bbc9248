"""The Python and C that an operation's layers run."""

import re

from cuda_overhead.model.series import ORDINARY
from cuda_overhead.model.suite.catalogue import layers_of
from cuda_overhead.model.suite.ordinary import Ordinary
from cuda_overhead.model.suite.twins import TwinSources, python_source
from cuda_overhead.system import Json
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.suite.snippet import Snippet


def of(operation: type[Operation], twins: TwinSources) -> Json:
    """Return each layer's body, its set-up from the base class down, and the twins it calls."""
    if issubclass(operation, Ordinary):
        return {ORDINARY: {"python": operation.code, "setup": "", "c": ""}}
    found = {}
    for layer in layers_of(operation):
        body = python_source(getattr(operation, f"time_{layer}"))
        if issubclass(operation, Snippet):
            found[layer] = {"python": operation.text, "setup": operation.setup_text, "c": ""}
            continue
        setup = [
            f"# {owner.__name__}\n{python_source(vars(owner)[name])}"
            for name in ("setup", f"setup_{layer}")
            for owner in reversed(operation.__mro__)
            if owner is not Operation and vars(owner).get(name)
        ]
        found[layer] = {"python": body, "setup": "\n\n".join(setup), "c": twins.called_in(body)}
    return found


def summary(operation: type[Operation]) -> str:
    """Return the operation's own docstring. That of a base class speaks of the whole group."""
    return " ".join((vars(operation).get("__doc__") or "").split())


def calls(code: Json) -> list[str]:
    """Return the names in an operation's timed code, in lower case, for the site's search."""
    text = " ".join(layer["python"].partition("\n")[2] + layer["c"] for layer in code.values())
    return sorted({a or b for a, b in re.findall(r"\.(\w+)|(\w+)\(", text.lower())})
