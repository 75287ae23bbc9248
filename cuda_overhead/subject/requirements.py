"""Read the requirements of a side: typed for any package, or in a file for cuda-python's."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from cuda_overhead.system import CannotMeasure, printable, read_text, urls
from cuda_overhead.worker.packages import PACKAGES

META = "cuda-python"
"""It has no code of its own, and requires the others."""
NAMES = (*PACKAGES, META)
SUFFIXES = (".txt", ".in", ".toml", ".lock")

_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
_OURS = r"cuda[-_.]+(?:bindings|core|pathfinder|python)(?![A-Za-z0-9])"
_COMMENT = re.compile(r"(^|\s)#.*")
_OPTIONS_OF_A_LINE = re.compile(r"\s+--(hash|config-settings|global-option)\b.*")
_INCLUDE = re.compile(r"(?:-([rc])|--(r)equirement|--(c)onstraint)[\s=]*(.+)")
_BETWEEN_TYPED = re.compile(
    rf"(?i)[\s,]+(?={_OURS})|(?<=[\d*])[\s,]+(?=[a-z][\w.-]*\s*(?:\[|[=<>~!]=?\s*\d))"
)
"""The commas or blanks before the next package's name. Those within a range are not matched."""
_PIN_AFTER_SOMETHING = re.compile(rf"(?i)[^/]*?(?<![a-z][-_.]){_OURS}\s*[=<>~!]=")
"""A pin of ours behind a bullet or a colour code. Skipping its line would lose the pin unseen."""
_OPTION_OR_NAMED = re.compile(r"-[if]|--(?!editable)|[\w.,\[\]-]+\s*@")
"""An option of pip's other than -e, or another package's `name @ URL`."""
_OWN_SOURCE = re.compile(rf"(?i)(?:^|[/=\s]){_OURS}(?:/?$|-\d|[\[&\s])")
"""A path or a URL that ends in one of the packages, as `-e ./cuda_core` does."""


@dataclass(frozen=True)
class Requirements:
    """A side as pip would be asked for it."""

    wanted: tuple[Requirement, ...]
    constraints: tuple[Requirement, ...] = ()
    """They narrow a package that is wanted, and bring none in."""
    file: str | None = None

    @property
    def name_a_library(self) -> bool:
        return any(each.name not in NAMES for each in self.wanted)

    def for_python(self, version: str) -> "Requirements":
        """Return those whose markers hold on this machine, in a Python such as 3.12.1."""
        python = {"python_full_version": version, "python_version": version.rpartition(".")[0]}
        wanted, constraints = (
            tuple(each for each in own if _holds(each, python))
            for own in (self.wanted, self.constraints)
        )
        if not wanted:
            where = f" in {self.file}" if self.file else ""
            raise CannotMeasure(
                f"The markers{where} leave none of the side's packages for Python {version} on "
                "this machine."
            )
        return Requirements(wanted, constraints, self.file)


def is_typed(text: str) -> bool:
    """Return whether the text is meant as requirements, and not as a revision or a path."""
    return bool(
        re.search(r"==|[<>]|[~!]=", text) or re.match(rf"(?i){_OURS}\s*($|[\[;,=@#(])", text)
    )


def typed(text: str) -> Requirements:
    """Read requirements that are joined by commas or blanks. Several lines are read as a file."""
    if len(lines := text.strip().splitlines()) > 1:
        return _of_lines(list(_entries("\n".join(lines), "The side", Path.cwd(), ())), "The side")
    parts = _BETWEEN_TYPED.split(_COMMENT.sub("", text))
    found = [_parse(part, "") for part in (part.strip(" \t,") for part in parts) if part]
    return Requirements(tuple(sorted(found, key=str)))


def range_of_releases(text: str) -> tuple[Requirement, str, str] | None:
    """Read NAME==OLD..NEW as the package and its two ends. An open end is an empty text."""
    old, dots, new = "".join(text.split()).partition("..")
    name, pin, first = old.partition("==")
    if not (dots and pin):
        return None
    package, (again, _, last) = _parse(name, ""), new.rpartition("==")
    last = "" if last.lower() == "latest" else last
    if again and _parse(again, "").name != package.name:
        raise CannotMeasure(f"A range is of one package, as in {package.name}=={first}..{last}.")
    for end in filter(None, (first, last)):
        _parse(f"{package.name}>={end}", "")
    return package, first, last


def pins_in(path: Path) -> dict[str, str]:
    """Read a file that has nothing but NAME==VERSION on its lines."""
    pins = {}
    for number, line in filter(lambda entry: entry[1], _logical_lines(read_text(path))):
        place = f"{path.name}, line {number}: "
        found = _parse(_OPTIONS_OF_A_LINE.sub("", line), place)
        if [each.operator for each in found.specifier] != ["=="] or "*" in line:
            raise CannotMeasure(f"{place}write one version, as in {found.name}==1.2.3.")
        pins[found.name] = next(iter(found.specifier)).version
    return pins


def in_file(path: Path, name: str) -> Requirements:
    """Read a requirements file or a lock file, which the user has called `name`."""
    text = read_text(path)
    if re.search(r"(?m)^\s*\[\[?[\w.\"' -]+\]", text):  # a table's heading
        return _of_lines([("r", each) for each in _locked(text, name)], name)
    return _of_lines(list(_entries(text, name, path.parent, (path.resolve(),))), name)


def _of_lines(entries: list[tuple[str, Requirement]], name: str) -> Requirements:
    wanted, constraints = (
        tuple(sorted({each for kind, each in entries if kind == own}, key=str)) for own in "rc"
    )
    if not wanted:
        raise CannotMeasure(
            f"{name} names none of {', '.join(NAMES)}. If another package brings them in, give "
            "the output of `pip freeze`, a lock file, or the environment's folder."
        )
    return Requirements(wanted, constraints, name)


def _entries(
    text: str, name: str, folder: Path, within: tuple[Path, ...]
) -> Iterator[tuple[str, Requirement]]:
    """Yield our packages' requirements as "r", and their constraints as "c"."""
    for number, line in _logical_lines(text):
        place = f"{name}, line {number}: "
        if include := _INCLUDE.fullmatch(line):
            *kinds, other = include.groups()
            file = (folder / other.strip("\"'")).resolve()
            if file in within or not file.is_file():
                problem = "includes itself" if file in within else "is no file here"
                raise CannotMeasure(f"{place}{urls.hidden(other)} {problem}.")
            for kind, each in _entries(read_text(file), other, file.parent, (*within, file)):
                yield "c" if "c" in kinds else kind, each
        elif (first := _NAME.match(line)) and canonicalize_name(first[0]) in NAMES:
            yield "r", _parse(_OPTIONS_OF_A_LINE.sub("", line), place)
        elif not first and _PIN_AFTER_SOMETHING.match(line):
            yield "r", _parse(line, place)  # this raises, and names the line
        elif _OWN_SOURCE.search(line) and not _OPTION_OR_NAMED.match(line):
            raise _not_released(f"{place}{printable(urls.hidden(line))!r}")


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, joined to those that continue it, and without comments."""
    begun, first = "", 0
    for number, whole in enumerate([*text.split("\n"), ""], 1):
        first, line = first if begun else number, _COMMENT.sub("", whole).rstrip()
        begun += line.removesuffix("\\")
        if not line.endswith("\\"):
            yield first, begun.strip()
            begun = ""


def _parse(text: str, place: str) -> Requirement:
    try:
        found = Requirement(" ".join(text.split()))
    except InvalidRequirement:
        raise CannotMeasure(
            f"{place}{printable(urls.hidden(text))!r} is no requirement. Write it as pip takes "
            "it, such as cuda-core==1.3.1."
        ) from None
    found.name = canonicalize_name(found.name)
    if found.url:
        raise _not_released(f"{place}{found.name}")
    return found


def _not_released(what: str) -> CannotMeasure:
    return CannotMeasure(
        f"{what} comes from a path or a URL, and is no release. Give its wheel or its environment "
        "as the side."
    )


def _locked(text: str, name: str) -> Iterator[Requirement]:
    """Yield the pins of a pylock.toml, a uv.lock or a poetry.lock, with their markers."""
    try:
        table = tomllib.loads(text)
        entries = table["packages" if "packages" in table else "package"]
        ours = [each for each in entries if canonicalize_name(each["name"]) in NAMES]
        for entry in ours:
            pin = _parse(f"{entry['name']}=={entry.get('version', 0)}", f"{name}: ")
            if not _is_from_an_index(entry):
                raise _not_released(f"In {name}, {pin.name}")
            pin.marker = _marker_of(entry)
            yield pin
    except (tomllib.TOMLDecodeError, InvalidMarker) as error:
        raise CannotMeasure(f"{name} is damaged: {urls.hidden(str(error))}") from None
    except (KeyError, TypeError, AttributeError):
        raise CannotMeasure(
            f"{name} is TOML, but no pylock.toml, uv.lock or poetry.lock. Give one of those, or a "
            "requirements file."
        ) from None


def _is_from_an_index(entry: Mapping[str, Any]) -> bool:
    source = entry.get("source", {})
    is_index = not source or "registry" in source or source.get("type") == "legacy"
    return is_index and entry.keys().isdisjoint(("vcs", "directory", "archive"))


def _marker_of(entry: Mapping[str, Any]) -> Marker | None:
    """pylock.toml has one marker, uv.lock a list, and poetry.lock one for each group or for all."""
    given = entry.get("marker") or entry.get("resolution-markers") or entry.get("markers") or []
    given = [given] if isinstance(given, str) else given
    options = given.values() if isinstance(given, dict) else given
    return Marker(" or ".join(f"({each})" for each in options)) if given else None


def _holds(requirement: Requirement, python: Mapping[str, str]) -> bool:
    """Which extras or groups of a project are meant is unknown, so their packages all count."""
    marker = requirement.marker
    if not marker or re.search(r"\b(extras?|dependency_groups)\b", str(marker)):
        return True
    return marker.evaluate(dict(python))
