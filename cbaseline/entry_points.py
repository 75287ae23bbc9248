"""Generate the null driver's exported functions from cuda.h. They are also its call tracer."""

import re
from collections import defaultdict
from collections.abc import Mapping

from cbaseline.prototypes import Prototype

# Older versions of an entry point that have the signature of a newer one.
_SAME_SIGNATURE = {
    "cuDeviceGetUuid": "cuDeviceGetUuid_v2",
    "cuDevicePrimaryCtxRelease": "cuDevicePrimaryCtxRelease_v2",
    "cuEventElapsedTime": "cuEventElapsedTime_v2",
}
_IN_NULL_H = {"cuStreamGetCaptureInfo_v2"}

_SPARE_ENTRY_POINTS = 256
"""For the functions that cuda.h lacks: those of newer CUDA releases, and of OpenGL and the like."""


def header(functions: list[Prototype]) -> str:
    return "".join(f"CUresult model_{f.symbol}({f.declared});\n" for f in functions)


def source(
    functions: list[Prototype], modelled: set[str], typedefs: str, enums: Mapping[str, str]
) -> str:
    """Return the C code that exports the functions, and the table that cuGetProcAddress reads.

    `typedefs` is the text of cudaTypedefs.h, which dates each version of each entry point. `enums`
    has the first value of each enum type.
    """
    declared = {function.symbol for function in functions} | _IN_NULL_H
    parts = ['#include "null.h"', "#include <string.h>"]
    for function in functions:
        export = _modelled if function.symbol in modelled else _unmodelled
        parts.append(export(function, _clear_outputs(function, enums)))
    rows = []
    for name, versions in _versions(typedefs).items():
        for index, since in enumerate(versions):
            symbol = f"{name}_v{index + 1}" if index else name
            symbol = _SAME_SIGNATURE.get(symbol, symbol)
            if symbol not in declared:
                stub = f"undeclared_{symbol}"
                parts.append(f'static CUresult {stub}(void) {{ return no_model("{symbol}"); }}')
                symbol = stub
            rows.append(f'{{"{name}", {since}, {symbol}}},')
    parts += ["const EntryPoint entry_points[] = {", *rows, "{0}};"]
    return "\n".join([*parts, *_spares()])


def _spares() -> list[str]:
    """Return entry points that get a name when cuGetProcAddress is asked for an unknown one."""
    numbers = range(_SPARE_ENTRY_POINTS)
    return [
        *(
            f"static CUresult spare_{n}(void) {{ return no_model(spares[{n}].name); }}"
            for n in numbers
        ),
        "EntryPoint spares[] = {",
        *(f"{{.function = spare_{n}}}," for n in numbers),
        "{0}};",
    ]


def _versions(typedefs: str) -> dict[str, list[int]]:
    versions = defaultdict(set)
    for name, since in re.findall(r"\*\s*PFN_(cu\w+?)_v(\d{4,5})\)", typedefs):
        versions[name].add(int(since))
    return {name: sorted(found) for name, found in versions.items()}


def _clear_outputs(function: Prototype, enums: Mapping[str, str]) -> str:
    """Return the statements that give each output a harmless value.

    The bindings would read whatever was there as a count, an enum or a pointer. A `char *` is left
    alone, because it may point into a bytes object that Python shares.
    """
    statements = []
    for parameter in function.parameters:
        name, target = parameter.name, parameter.type.removesuffix("*").strip()
        is_input = target.startswith("const ") and not target.endswith("*")
        if target == "const char *":
            statements.append(f'if ({name}) *{name} = "";')
        elif target == parameter.type or is_input or target in ("void", "char"):
            continue
        elif target in enums:
            statements.append(f"if ({name}) *{name} = {enums[target]};")
        else:
            statements.append(f"if ({name}) memset({name}, 0, sizeof *{name});")
    return "\n".join(statements)


def _modelled(f: Prototype, clear_outputs: str) -> str:
    fields = "".join(f"{p.type} {p.name}; " for p in f.parameters) or "int none;"
    return f"""\
EXPORT CUresult {f.symbol}({f.declared}) {{
    if (__builtin_expect(!cuda_overhead_trace, 1)) return model_{f.symbol}({f.passed});
    if (only_succeeds) {{
        {clear_outputs}
        return no_model("{f.symbol}");
    }}
    struct {{ {fields} }} arguments_ = {{{f.passed or 0}}};
    CUresult status_ = model_{f.symbol}({f.passed});
    cuda_overhead_trace("{f.symbol}", &arguments_, status_);
    return status_;
}}"""


def _unmodelled(f: Prototype, clear_outputs: str) -> str:
    return f"""\
EXPORT CUresult {f.symbol}({f.declared}) {{
    if (only_succeeds) {{ {clear_outputs} }}
    return no_model("{f.symbol}");
}}"""
