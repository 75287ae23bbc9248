"""Print a command's data in the format asked for."""

from collections.abc import Callable

from cuda_overhead.render import markdown, terminal
from cuda_overhead.render.report_data import Data
from cuda_overhead.render.terminal import Output


def emit(name: str, data: Data, print_text: Callable[[Data, Output], None]) -> None:
    if name == "json":
        terminal.print_json(data)
    else:
        print_text(data, markdown if name == "markdown" else terminal)
