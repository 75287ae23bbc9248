"""Note what each series measures, so that a test can tell when it changes under one version.

A fingerprint covers a body, its set-up, and whatever those name in the suite, in the worker's
fixtures and in C. Layout, comments, docstrings, annotations and the module of a class are no part
of it.
"""

import argparse
import ast
import functools
import hashlib
import inspect
import itertools
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cbaseline
from cuda_overhead.model.suite.catalogue import layers_of
from cuda_overhead.system import some_of
from cuda_overhead.system.files import write_atomically
from cuda_overhead.worker.suite import compat, discovery, fixtures
from cuda_overhead.worker.suite.operation import Operation

ROOT = Path(__file__).parents[1]
FILE = ROOT / "tests/data/fingerprints.json"

Prints = dict[str, dict[str, Any]]
"""By operation: its "version", and a fingerprint for each layer."""

_IGNORED_FIELDS = {"annotation", "returns", "kind", "type_comment", "simple"}
_C_TOKEN = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|\\\n|\w+|\n|\S', re.DOTALL)


def take(root: Path) -> Prints:
    c = _c_definitions(
        [
            Path(cbaseline.__file__).with_name("twins.h"),
            *sorted((root / "cbaseline").glob("*.[ch]")),
        ]
    )
    return {
        name: {"version": kind.version}
        | {layer: _digest(kind, layer, c) for layer in layers_of(kind)}
        for name, kind in discovery.discover(root / "benchmarks").items()
        if not kind.generated  # the build's own signatures decide what those call
    }


def unannounced(noted: Prints, now: Prints) -> list[str]:
    """The series that changed, though their operation's version did not rise."""
    return [
        f"{name}.time_{layer}"
        for name in noted
        if name in now and now[name]["version"] <= noted[name]["version"]
        for layer in sorted((noted[name].keys() & now[name].keys()) - {"version"})
        if any(noted[name][key] != now[name][key] for key in (layer, "version"))
    ]


def _digest(kind: type[Operation], layer: str, c: dict[str, list[str]]) -> str:
    classes = [base for base in kind.__mro__ if base is not object]
    modules = {sys.modules[base.__module__] for base in classes} | {compat, fixtures}
    scopes = [vars(owner) for owner in (*classes, *modules, fixtures.Gpu)]
    ours = {module.__name__ for module in modules}
    parts: set[str] = set()
    seen, todo = set[str](), ["calls", "setup", "teardown", f"setup_{layer}", f"time_{layer}"]
    todo += ["batch", "quiesce"] if kind.wraps else []
    while todo:
        if (name := todo.pop()) in seen or name.startswith("__") or name == "version":
            continue
        seen.add(name)
        if name in c:
            parts.add(" ".join(c[name]))
            todo += [token for token in c[name] if token in c]
        for scope in scopes:
            member = scope.get(name)
            member = member.func if isinstance(member, functools.cached_property) else member
            member = member.__func__ if isinstance(member, classmethod) else member
            if callable(member) and getattr(member, "__module__", None) in ours:
                shape, names = _parsed(inspect.unwrap(member))
                parts.add(shape)
                todo += names
            elif isinstance(member, int | float | str | bytes | tuple | type) and name[0] != "_":
                value = getattr(kind, name, member)
                parts.add(f"{name}={value.__name__ if isinstance(value, type) else value!r}")
    return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()[:12]


@functools.cache
def _parsed(member: Any) -> tuple[str, list[str]]:
    """Return the shape of a function's or class's code, and the names that it uses."""
    source = inspect.getsource(member)
    tree = ast.parse("if 1:\n" * source[0].isspace() + source).body[0]
    return repr(_shape(tree)), list(_names(tree))


def _names(node: Any) -> Iterator[str]:
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, ast.Attribute):
        is_twin = isinstance(node.value, ast.Name) and node.value.id == "twins"
        yield f"twin_{node.attr}" if is_twin else node.attr
    if isinstance(node, ast.AST):
        node = [value for key, value in ast.iter_fields(node) if key not in _IGNORED_FIELDS]
    for child in node if isinstance(node, list) else ():
        yield from _names(child)


def _shape(node: Any) -> Any:
    """Unlike ast.dump, the same in every version of Python."""
    if isinstance(node, list):
        return [_shape(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.AnnAssign):
        return _shape(ast.Assign([node.target], node.value or ast.Constant(None)))
    if not isinstance(node, ast.AST):
        return node
    fields = ((k, v) for k, v in ast.iter_fields(node) if k not in _IGNORED_FIELDS)
    return [type(node).__name__, *((key, _shape(v)) for key, v in fields if v not in (None, []))]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _c_definitions(files: list[Path]) -> dict[str, list[str]]:
    """The tokens of each twin, macro, function and constant, by its name."""
    found: dict[str, list[str]] = defaultdict(list)
    for tokens in (chunk for file in dict.fromkeys(files) for chunk in _chunks(file.read_text())):
        if tokens[0] == "TWIN":
            names = [f"twin_{tokens[2]}"]
        elif tokens[0] == "#":
            names = tokens[2:3] if tokens[1] == "define" else []
        else:
            names = _declared(tokens)
        for name in names:
            found[name] += tokens
    return dict(found)


def _declared(tokens: list[str]) -> list[str]:
    """The names that a definition gives. Its types are not among them: every twin uses `const`."""
    pairs = list(itertools.pairwise(tokens))
    head = itertools.takewhile(lambda pair: pair[0] != "=", pairs)
    if function := [word for word, after in head if after == "("]:
        return function[:1]
    names = (word for word, after in pairs if word.isidentifier() and after in "=[,;{}")
    return [name for name in dict.fromkeys(names) if name != "struct"]


def _chunks(source: str) -> Iterator[list[str]]:
    chunk, depth = list[str](), 0
    for token in _C_TOKEN.findall(source + "\n"):
        if not token.startswith(("/*", "//", "\\\n", "\n")):
            chunk.append(token)
            depth += (token == "{") - (token == "}")
        if chunk and (token == "\n" if chunk[0] == "#" else depth == 0 and token in ";}"):
            yield chunk
            chunk, depth = [], 0


def main() -> int:
    parser = argparse.ArgumentParser("python -m tools.fingerprints", description=__doc__)
    parser.add_argument(
        "--same", metavar="REGEX", help="series that changed, but measure what they did"
    )
    args, now = parser.parse_args(), take(ROOT)
    noted = json.loads(FILE.read_text()) if FILE.is_file() else {}
    if changed := [
        s for s in unannounced(noted, now) if not (args.same and re.search(args.same, s))
    ]:
        print(
            f"Changed with no new version: {some_of(changed, 20)}\n"
            "Raise each operation's `version`. If they measure what they did, run "
            "`python -m tools.fingerprints --same REGEX`."
        )
        return 1
    lines = (f"{json.dumps(name)}: {json.dumps(prints)}" for name, prints in now.items())
    write_atomically(FILE, "{\n" + ",\n".join(lines) + "\n}\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
