"""Read and check asv.conf.json."""

import difflib
import os
import re
from pathlib import Path
from typing import Any

import json5
from pydantic import TypeAdapter, ValidationError

from cuda_overhead.errors import CannotMeasure
from cuda_overhead.files import read_text
from cuda_overhead.subject.libraries import MAJORS

NAMES = ("asv.conf.json", "asv.conf.jsonc")
PLUGIN = ".cuda_overhead.asv_plugin"
RELEASES = "releases"
REPO_VARIABLE = "CUDA_OVERHEAD_REPO"

DEFAULTS = {
    "repo": RELEASES,
    "branches": ["main"],
    "environment_type": "virtualenv",
    "env_dir": ".asv/env",
    "results_dir": ".asv/results",
    "html_dir": ".asv/html",
}
_PATHS = ("benchmark_dir", "env_dir", "results_dir", "html_dir")
_TEXT = ("project", "project_url", "repo", "show_commit_url", "environment_type", *_PATHS)

_TYPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(_TEXT, (str, "a string")),
    **dict.fromkeys(("branches", "pythons", "plugins"), (list[str], 'a list of strings: ["…"]')),
    **dict.fromkeys(("version", "hash_length", "cuda_major"), (int, "a whole number")),
    **dict.fromkeys(
        ("install_timeout", "default_benchmark_timeout"), (float, "a number of seconds")
    ),
    **dict.fromkeys(("include", "exclude"), (list[dict[str, Any]], "a list of objects")),
    "matrix": (dict[str, dict[str, Any] | list[str | None] | str | None], "an object"),
    "regressions_first_commits": (dict[str, str | None], "an object of commits"),
    "regressions_thresholds": (dict[str, float], "an object of numbers"),
}
# asv knows these, but a value here would be ignored, and its author misled.
_WITHOUT_EFFECT = (
    "build_command",
    "install_command",
    "uninstall_command",
    "build_cache_size",
    "repo_subdir",
    "dvcs",
    "launch_method",
    "conda_channels",
    "conda_environment_file",
)


def find(start: Path) -> Path:
    for folder in (start, *start.parents):
        for name in NAMES:
            if (folder / name).is_file():
                return folder / name
    raise CannotMeasure(
        f"No asv.conf.json in {start} or above it. Change to the workspace, or make one with "
        "`cuda-overhead init DIR`."
    )


def anchor_repo_variable(typed_in: Path) -> None:
    """A relative path in it starts where the command was typed, and not at the config."""
    given = os.environ.get(REPO_VARIABLE, "").strip()
    if given and given != RELEASES and (typed_in / given).is_dir():
        os.environ[REPO_VARIABLE] = str(typed_in / given)


def load(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        given = json5.loads(text, allow_duplicate_keys=False)
    except (ValueError, RecursionError) as error:
        problem = re.sub(r"^<string>:(\d+) ", r"line \1: ", str(error))
        raise CannotMeasure(
            f"{path}, {problem}. Look for a missing comma, quote or bracket just before it."
            if problem.startswith("line ")
            else f"{path}: {problem}"
        ) from None
    if not isinstance(given, dict):
        raise CannotMeasure(f"{path} must hold one object: {{…}}.")
    for key, value in given.items():
        if cause := _problem(key, value):
            raise CannotMeasure(f'{path}{_line_of(key, text)}: "{key}" {cause}')
    if "plugins" not in given:
        raise CannotMeasure(f'{path} needs "plugins": ["{PLUGIN}"].')
    config: dict[str, Any] = DEFAULTS | given
    config.pop("version", None)
    return config | {key: str(Path(config[key]).expanduser()) for key in _PATHS if key in config}


def _problem(key: str, value: Any) -> str | None:
    if key in _WITHOUT_EFFECT:
        return (
            "has no effect here, because cuda-overhead builds and starts its own "
            "workers. Remove it."
        )
    if key not in _TYPES:
        close = difflib.get_close_matches(key.lower(), _TYPES, 1)
        return "is not a known key." + (f' Did you mean "{close[0]}"?' if close else "")
    expected, description = _TYPES[key]
    try:
        TypeAdapter(expected).validate_python(value, strict=True)
    except ValidationError:
        return f"must be {description}, not {value!r}."
    if key in (*_PATHS, "repo", "branches", "pythons") and not value:
        return "must not be empty."
    if key.endswith("timeout") and not value > 0:
        return "must be above zero."
    if key == "version" and value != 1:
        return "must be 1."
    if key == "cuda_major" and value not in MAJORS:
        return f"must be {' or '.join(map(str, MAJORS))}."
    if key == "environment_type" and value not in ("virtualenv", "existing"):
        return 'must be "virtualenv" or "existing".'
    for pattern in value if key.startswith("regressions_") else ():
        try:
            re.compile(pattern)
        except re.error as error:
            return f"has a key that is no regular expression, {pattern!r}: {error}."
    if key == "regressions_thresholds" and not all(fraction >= 0 for fraction in value.values()):
        return "must hold fractions from 0 up, such as 0.05."
    if key == "plugins" and PLUGIN not in value:
        return f'must include "{PLUGIN}", with its leading dot.'
    return None


def _line_of(key: str, text: str) -> str:
    match = re.search(rf"^(?!\s*//).*?(?<!\w){re.escape(key)}[\"']?\s*:", text, re.MULTILINE)
    if match is None:
        return ""
    line = text.count("\n", 0, match.end()) + 1
    return f", line {line}"
