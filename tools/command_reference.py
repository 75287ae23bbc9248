"""Write the flags of every command into the manual: `python -m tools.command_reference`."""

import argparse
import re
from pathlib import Path

from cuda_overhead.commands import arguments

PAGE = Path(__file__).parents[1] / "docs/reference/commands.md"
_SECTION = re.compile(r"(?<=\n## cuda-overhead\n).*?(?=\n## )", re.DOTALL)
_INTRODUCTION = (
    "\nEvery command but `init` takes `--config FILE`, to name an `asv.conf.json` other than the "
    "nearest.\n"
)


def up_to_date(page: str) -> str:
    """Return the page, with its section on `cuda-overhead` as the parser has it today."""
    top = arguments.parser()
    (commands,) = (a for a in top._actions if isinstance(a, argparse._SubParsersAction))
    section = "".join(_command(name, parser) for name, parser in commands.choices.items())
    return _SECTION.sub(lambda _: _INTRODUCTION + section, page, count=1)


def _command(name: str, parser: argparse.ArgumentParser) -> str:
    actions = [action for action in parser._actions if action.dest not in ("help", "config")]
    actions.sort(key=lambda action: bool(action.option_strings))
    rows = "".join(f"| {_typed(action)} | {action.help} |\n" for action in actions)
    table = f"\n| Argument | Meaning |\n|---|---|\n{rows}" if rows else ""
    return f"\n### {name}\n\n{parser.description}\n{table}"


def _typed(action: argparse.Action) -> str:
    value = "" if action.nargs == 0 else str(action.metavar or action.dest.upper())
    if not action.option_strings:
        return f"`{value}…`" if action.nargs in ("*", "+") else f"`{value}`"
    return ", ".join(f"`{flag} {value}".strip() + "`" for flag in action.option_strings)


if __name__ == "__main__":
    PAGE.write_text(up_to_date(PAGE.read_text("utf-8")), "utf-8")
