"""Read function signatures from preprocessed C."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str


@dataclass(frozen=True)
class Prototype:
    symbol: str
    parameters: tuple[Parameter, ...]

    @property
    def declared(self) -> str:
        return ", ".join(f"{p.type} {p.name}" for p in self.parameters) or "void"

    @property
    def passed(self) -> str:
        return ", ".join(p.name for p in self.parameters)


def find(source: str, returns: str, prefix: str) -> list[Prototype]:
    """Every function whose name starts with `prefix`, once, in order."""
    pattern = rf"\b{returns}\s+({prefix}\w+)\s*\(([^()]*)\)"
    found = dict(re.findall(pattern, source))
    return [Prototype(symbol, _parameters(text)) for symbol, text in found.items()]


def _parameters(text: str) -> tuple[Parameter, ...]:
    matches = (re.fullmatch(r"(.*\W)(\w+)", " ".join(part.split())) for part in text.split(","))
    return tuple(Parameter(match[1].strip(), match[2]) for match in matches if match)


def enums(source: str) -> dict[str, str]:
    """Return the first value of each enum type, by the type's name."""
    found = re.findall(r"typedef\s+enum[^{;]*\{\s*(\w+)[^}]*\}\s*(\w+)", source)
    return {name: first for first, name in found}


# As struct format characters.
_NUMBERS = {"int": "i", "CUdevice": "i", "unsigned short": "H", "unsigned char": "B", "float": "f"}
_NUMBERS |= dict.fromkeys(("unsigned int", "unsigned", "cuuint32_t"), "I")
_NUMBERS |= dict.fromkeys(("size_t", "cuuint64_t", "unsigned long long"), "Q")


def layouts(source: str, functions: list[Prototype]) -> dict[str, list[tuple[str, str]]]:
    """How to read each function's arguments from a struct of them: (name, format character).

    "P" is a pointer or a handle. A list stops short at a struct passed by value.
    """
    codes = dict(_NUMBERS, CUdeviceptr="P", CUmemGenericAllocationHandle="P")
    codes.update(dict.fromkeys(enums(source), "i"))
    codes.update(dict.fromkeys(re.findall(r"typedef\s+struct\s+\w+\s*\*\s*(\w+)", source), "P"))
    codes.update(dict.fromkeys(re.findall(r"\(\s*\*\s*(CU\w+)\s*\)\s*\(", source), "P"))
    result = {}
    for function in functions:
        layout: list[tuple[str, str]] = []
        for parameter in function.parameters:
            code = "P" if "*" in parameter.type else codes.get(parameter.type)
            if code is None:
                break
            layout.append((parameter.name, code))
        result[function.symbol] = layout
    return result
