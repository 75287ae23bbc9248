import signal
import subprocess
import sys

import pytest

from tests.helpers import ROOT

PROGRAM = """
import os, signal, subprocess, sys
from pathlib import Path
from cuda_overhead.system import foreground

number = signal.Signals[sys.argv[1]]

# The defaults keep these names usable while Python exits and clears its modules.
def send(kill=os.kill, pid=os.getpid(), number=int(number)):
    kill(pid, number)

def run(*command, meanwhile=lambda: None):
    with foreground.started(command, Path.cwd(), os.environ) as process:
        meanwhile()
        return foreground.status_of(process)
"""
each_signal = pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGINT])


def status_after(code, number):
    """The program has no terminal, so it passes every signal on."""
    command = [sys.executable, "-c", PROGRAM + code, number.name]
    return subprocess.run(
        command, cwd=ROOT, start_new_session=True, capture_output=True, timeout=60, check=False
    ).returncode


@each_signal
def test_a_signal_that_comes_again_while_python_exits_leaves_the_status(number):
    code = """
class Late:
    def __del__(self, send=send):
        send()
late = Late()
sys.exit(run("sleep", "999", meanwhile=send))
"""
    assert status_after(code, number) == 128 + number


@each_signal
def test_a_signal_that_comes_while_the_command_starts_reaches_it(number):
    code = """
class Signalled(subprocess.Popen):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        send()
subprocess.Popen = Signalled
sys.exit(run("sleep", "999"))
"""
    assert status_after(code, number) == 128 + number


@each_signal
def test_a_first_signal_after_the_command_ends_this_process(number):
    assert status_after("run('true'); send(); signal.pause()", number) == -number
