"""Read and check asv.conf.json."""

import difflib
import os
import re
from pathlib import Path
from typing import Annotated, Literal

import json5
from pydantic import AfterValidator, BaseModel, Field, JsonValue, ValidationError

from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.system import CannotMeasure, interpreter, read_text, urls

FILE_NAMES = ("asv.conf.json", "asv.conf.jsonc")
PLUGIN = ".cuda_overhead.asv_plugin"
REPO_VARIABLE = "CUDA_OVERHEAD_REPO"

_BUILD_COMMANDS = ("build_command", "install_command", "uninstall_command")
"""asv knows these, but we would not run them, and their author would be misled about the build."""
_HARMLESS = (
    *("build_cache_size", "wheel_cache_size", "launch_method"),
    *("conda_channels", "conda_environment_file"),
)
"""asv knows these too. They change no result here, so they are accepted and dropped."""
_NULL_BY_DEFAULT = ("dvcs", "environment_type", "repo_subdir", *_BUILD_COMMANDS)


def _regular_expression(text: str) -> str:
    try:
        return re.compile(text).pattern
    except re.error as error:
        raise ValueError(f"has a key that is no regular expression, {text!r}: {error}") from None


def _with_plugin(plugins: list[str]) -> list[str]:
    if PLUGIN not in plugins:
        raise ValueError(f'must include "{PLUGIN}", with its leading dot')
    return plugins


_Text = Annotated[str, Field(description="a string")]
_Place = Annotated[_Text, Field(min_length=1)]
_Link = Annotated[_Text, AfterValidator(urls.without_user)]  # the site shows it
_WebAddress = Annotated[str, Field(pattern="^https?://"), AfterValidator(urls.without_user)]
_Folder = Annotated[_Place, AfterValidator(os.path.expanduser)]
_Names = Annotated[list[str], Field(min_length=1, description='a list of strings: ["…"]')]
_Seconds = Annotated[float, Field(gt=0, description="a number of seconds above zero")]
_Rules = Annotated[list[dict[str, JsonValue]], Field(description="a list of objects")]
_Regex = Annotated[str, AfterValidator(_regular_expression)]


class Config(BaseModel, frozen=True, strict=True, extra="forbid"):
    """asv's keys and a few of our own. A description ends the sentence "It must be …"."""

    plugins: Annotated[_Names, AfterValidator(_with_plugin)]
    version: Literal[1] = Field(1, description="1")
    project: _Text = "project"
    project_url: _Link = "#"
    show_commit_url: _Link = "#"
    site_url: _WebAddress | None = Field(None, description="an http or https address")
    hash_length: int = Field(8, description="a whole number")
    repo: _Place = Releases.name
    repo_subdir: _Text = ""
    extras: list[str] | None = Field(None, description='a list of strings: ["…"]')
    dvcs: Literal["git"] = Field("git", description='"git"')
    branches: _Names = ["main"]
    cuda_major: Literal[12, 13] | None = Field(None, description="12 or 13")
    benchmark_dir: _Folder = "benchmarks"
    env_dir: _Folder = ".asv/env"
    results_dir: _Folder = ".asv/results"
    html_dir: _Folder = ".asv/html"
    environment_type: Literal["virtualenv", "existing"] = Field(
        "virtualenv", description='"virtualenv" or "existing"'
    )
    pythons: _Names = [interpreter.OWN_VERSION]
    matrix: dict[str, dict[str, JsonValue] | list[str | None] | str | None] = Field(
        {}, description="an object"
    )
    include: _Rules = []
    exclude: _Rules = []
    install_timeout: _Seconds = 600
    default_benchmark_timeout: _Seconds = 60
    regressions_first_commits: dict[_Regex, str | None] = Field({}, description="an object")
    regressions_thresholds: dict[_Regex, Annotated[float, Field(ge=0)]] = Field(
        {}, description="an object of fractions from 0 up, such as 0.05"
    )

    @property
    def packages(self) -> set[str]:
        """The packages that the matrix names, under "req" or in asv's older flat form."""
        return {*(self.matrix.get("req") or self.matrix)}


def find(given: Path | None) -> Path:
    """Return the given config file, or else the one nearest to the working directory."""
    nearest = (folder / name for folder in (Path.cwd(), *Path.cwd().parents) for name in FILE_NAMES)
    if found := given or next(filter(Path.is_file, nearest), None):
        return found.resolve()
    raise CannotMeasure(
        f"No asv.conf.json in {Path.cwd()} or above it. Change to the workspace, or make one with "
        "`cuda-overhead init DIR`."
    )


def choose_repo(path: Path | None) -> None:
    """Make the repo that --repo names the subject, as the variable does."""
    if path:
        os.environ[REPO_VARIABLE] = str(path)


def anchor_repo_variable(typed_in: Path) -> None:
    """Make a relative path in it start where the command was typed, and not at the config."""
    given = os.environ.get(REPO_VARIABLE, "").strip()
    if given and given != Releases.name and (typed_in / given).is_dir():
        os.environ[REPO_VARIABLE] = str(typed_in / given)


def load(path: Path) -> Config:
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
    unset = [key for key in _NULL_BY_DEFAULT if given.get(key) is None]
    given = {key: value for key, value in given.items() if key not in (*_HARMLESS, *unset)}
    try:
        return Config.model_validate(given)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda each: each["type"] == "missing")
    key, kind, message = str(fault["loc"][0]), fault["type"], fault["msg"]
    if key not in given:
        raise CannotMeasure(f'{path} needs "plugins": ["{PLUGIN}"].')
    found = re.search(rf"^(?!\s*//).*?(?<!\w){re.escape(key)}[\"']?\s*:", text, re.MULTILINE)
    line = found and text.count("\n", 0, found.end()) + 1
    place = f"{path}, line {line}" if line else path
    raise CannotMeasure(f'{place}: "{key}" {_cause(key, given[key], kind, message)}')


def _cause(key: str, value: object, kind: str, message: str) -> str:
    if key in _BUILD_COMMANDS:
        return "has no effect here: cuda-overhead builds and starts its own workers. Remove it."
    if key not in Config.model_fields:
        close = difflib.get_close_matches(key.lower(), Config.model_fields, 1)
        return "is not a known key." + (f' Did you mean "{close[0]}"?' if close else "")
    if kind == "value_error":
        return message.removeprefix("Value error, ") + "."
    if kind.endswith("too_short"):
        return "must not be empty."
    return f"must be {Config.model_fields[key].description}, not {urls.hidden(repr(value))}."
