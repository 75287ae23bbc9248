"""The functions and types that cuda.h declares, and the signatures of the twins."""

import copy
import functools
import re
from dataclasses import dataclass

from pycparser import CParser, c_ast
from pycparser.c_generator import CGenerator

# As the format characters of Python's struct module.
_NUMBERS = {"int": "i", "CUdevice": "i", "unsigned short": "H", "unsigned char": "B", "float": "f"}
_NUMBERS |= dict.fromkeys(("unsigned int", "unsigned", "cuuint32_t"), "I")
_NUMBERS |= dict.fromkeys(("size_t", "cuuint64_t", "unsigned long long"), "Q")
_ADDRESSES_AS_INTEGERS = (
    "CUdeviceptr",
    "CUmemGenericAllocationHandle",
    "CUtexObject",
    "CUsurfObject",
)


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


@dataclass(frozen=True)
class DriverApi:
    functions: list[Prototype]
    enums: dict[str, list[str]]
    """The values of each enum type, by the type's name."""
    pointer_types: set[str]
    """The handles and the types of callbacks."""

    def layouts(self) -> dict[str, list[tuple[str, str]]]:
        """Return how to read each function's arguments from a struct of them.

        Each has its name and a format character, where "P" is a pointer or a handle. A list stops
        short at a struct that is passed by value.
        """
        codes = _NUMBERS | dict.fromkeys(self.enums, "i")
        codes |= dict.fromkeys((*self.pointer_types, *_ADDRESSES_AS_INTEGERS), "P")
        found: dict[str, list[tuple[str, str]]] = {}
        for function in self.functions:
            layout = found[function.symbol] = []
            for parameter in function.parameters:
                if not (code := "P" if "*" in parameter.type else codes.get(parameter.type)):
                    break
                layout.append((parameter.name, code))
        return found


@functools.cache
def driver_api(preprocessed: str) -> DriverApi:
    """Parse cuda.h, which must have been preprocessed without the compiler's extensions."""
    functions, enums, pointer_types = {}, {}, set()
    for node in CParser().parse(preprocessed, "cuda.h").ext:
        match node:
            case c_ast.Decl(type=c_ast.FuncDecl(args=arguments)):
                named = (each for each in (arguments.params if arguments else ()) if each.name)
                functions[node.name] = Prototype(node.name, tuple(map(_parameter, named)))
            case c_ast.Typedef(type=c_ast.PtrDecl()):
                pointer_types.add(node.name)
            case c_ast.Typedef(type=c_ast.TypeDecl(type=c_ast.Enum(values=values))) if values:
                enums[node.name] = [each.name for each in values.enumerators]
    return DriverApi(list(functions.values()), enums, pointer_types)


def _parameter(declaration: c_ast.Decl) -> Parameter:
    innermost = unnamed = copy.deepcopy(declaration.type)
    while not isinstance(innermost, c_ast.TypeDecl):
        innermost = innermost.type
    innermost.declname = None
    return Parameter(CGenerator().visit(unnamed), declaration.name)


def defined_in(preprocessed: str, prefix: str) -> list[Prototype]:
    """Return the functions with that prefix that a macro such as TWIN has defined, in order.

    The source may include any header and use any extension, so only what the macro writes is read.
    """
    found = dict(re.findall(rf"\b({prefix}\w+)\s*\(([^()]*)\)\s*\{{", preprocessed))
    return [Prototype(symbol, _split(parameters)) for symbol, parameters in found.items()]


def _split(parameters: str) -> tuple[Parameter, ...]:
    parts = (" ".join(part.split()) for part in parameters.split(","))
    matches = (re.fullmatch(r"(.*\W)(\w+)", part) for part in parts)
    return tuple(Parameter(match[1].strip(), match[2]) for match in matches if match)
