"""Generate the null driver's exported functions from cuda.h. They are also its call tracer."""

import re
from collections import defaultdict

from cbaseline.prototypes import Prototype

# Older versions of an entry point that have the signature of a newer one.
_SAME_SIGNATURE = {
    "cuDeviceGetUuid": "cuDeviceGetUuid_v2",
    "cuDevicePrimaryCtxRelease": "cuDevicePrimaryCtxRelease_v2",
    "cuEventElapsedTime": "cuEventElapsedTime_v2",
}
_IN_NULL_H = {"cuStreamGetCaptureInfo_v2"}

_PREAMBLE = """\
#include "null.h"
/* Set only by an audit. It gets the arguments as one struct, as a CUPTI callback does. */
EXPORT void (*cuda_overhead_trace)(const char *symbol, const void *arguments, int status);
"""


def header(functions: list[Prototype]) -> str:
    return "".join(f"CUresult model_{f.symbol}({f.declared});\n" for f in functions)


def source(functions: list[Prototype], modelled: set[str], typedefs: str) -> str:
    """`typedefs` is the text of cudaTypedefs.h, which dates each version of each entry point."""
    declared = {function.symbol for function in functions} | _IN_NULL_H
    parts = [_PREAMBLE]
    parts += [_traced(f) if f.symbol in modelled else _refusing(f) for f in functions]
    rows = []
    for name, versions in _versions(typedefs).items():
        for index, since in enumerate(versions):
            symbol = f"{name}_v{index + 1}" if index else name
            symbol = _SAME_SIGNATURE.get(symbol, symbol)
            if symbol not in declared:
                stub = f"undeclared_{symbol}"
                parts.append(f'static CUresult {stub}(void) {{ return unmodelled("{symbol}"); }}')
                symbol = stub
            rows.append(f'{{"{name}", {since}, {symbol}}},')
    parts += ["const EntryPoint entry_points[] = {", *rows, "{0}};"]
    return "\n".join(parts)


def _versions(typedefs: str) -> dict[str, list[int]]:
    versions = defaultdict(set)
    for name, since in re.findall(r"\*\s*PFN_(cu\w+?)_v(\d{4,5})\)", typedefs):
        versions[name].add(int(since))
    return {name: sorted(found) for name, found in versions.items()}


def _traced(f: Prototype) -> str:
    fields = "".join(f"{p.type} {p.name}; " for p in f.parameters) or "int none;"
    return f"""\
EXPORT CUresult {f.symbol}({f.declared}) {{
    if (__builtin_expect(!cuda_overhead_trace, 1)) return model_{f.symbol}({f.passed});
    struct {{ {fields} }} arguments_ = {{{f.passed or 0}}};
    CUresult status_ = model_{f.symbol}({f.passed});
    cuda_overhead_trace("{f.symbol}", &arguments_, status_);
    return status_;
}}"""


def _refusing(f: Prototype) -> str:
    return f'EXPORT CUresult {f.symbol}({f.declared}) {{ return unmodelled("{f.symbol}"); }}'
