"""`cuda-overhead profile`: any command, and the three files that it writes."""

import json
import signal
import sys

import pytest

from tests.helpers import DATA
from tests.render.history.site.conftest import chromium, tab  # noqa: F401

PYTHON = ("--", sys.executable)
MARKUP = "</script><img src=x onerror=alert(1)>"


def test_a_program_gets_its_split_its_lines_its_advice_and_a_page(anywhere, tab):  # noqa: F811
    from axe_playwright_python.sync_playwright import Axe  # a pack lacks it, and collects this file

    source = (DATA / "programs/application.py").read_text()
    (anywhere.root / "my app.py").write_text(
        source.replace("range(12))", f"range(12))  # {MARKUP}")
    )
    files = ("p.json", "p.speedscope.json", "p.HTML")
    outputs = (word for name in files for word in ("-o", name))
    done = anywhere.cli("profile", *outputs, *PYTHON, "my app.py", "400000", "s3cret")
    assert float(done.out) > 0  # nothing but the program's own output
    for part in ("of the steady part is overhead", "NULL DRIVER: no GPU", "cuLaunchKernelEx"):
        assert part in done.said
    assert not any("s3cret" in (anywhere.root / name).read_text("utf-8") for name in files)

    found, speedscope = (json.loads((anywhere.root / name).read_bytes()) for name in files[:2])
    assert (found["format"], found["driver"], found["is_too_short"]) == (1, "null", False)
    assert {"driver", "cuda.core", "cuda.bindings", "own code"} <= set(found["packages"])
    assert sum(found["packages"].values()) == pytest.approx(found["seconds"], abs=0.01)
    assert found["start_up_seconds"] > 0
    assert found["compiling_seconds"] > 0
    sites = {site["text"].partition("(")[0]: site for site in found["sites"][:4]}
    assert set(sites) == {"launch", "driver.cuEventRecord", "gpu.allocate", "sorted"}
    assert (sites["launch"]["file"], set(sites["sorted"]["packages"])) == (
        "my app.py",
        {"own code"},
    )
    assert source.splitlines()[sites["launch"]["line"] - 1].strip() == sites["launch"]["text"]
    assert {(each["kind"], each["subject"]) for each in found["advice"]} >= {
        ("remade", "LaunchConfig(grid=2, block=64)"),
        ("reread", "queue.handle"),
        ("allocation", "gpu.allocate(4096, stream=queue).close()"),
    }

    steady, frames = speedscope["profiles"][0], speedscope["shared"]["frames"]
    assert steady["name"] == "steady (NULL DRIVER)"
    assert sum(steady["weights"]) == pytest.approx(found["seconds"], abs=0.01)
    stacks = [[frames[number]["name"] for number in stack] for stack in steady["samples"]]
    launching = next(names for names in stacks if "cuLaunchKernelEx" in names)
    assert launching[1] == f"one_round:{sites['launch']['line']}"

    page, tab.home = tab.page, (anywhere.root / "p.HTML").as_uri()
    page.goto(tab.home)
    assert "NULL DRIVER" in page.locator("#null-label").inner_text()
    assert MARKUP in page.locator("#source").inner_text()
    assert page.locator("#split tbody tr").count() == len(found["packages"])
    assert (
        Axe().run(page, options={"rules": {"target-size": {"enabled": False}}}).violations_count
        == 0
    )
    box = page.locator(".flame button", has_text=f"one_round (my app.py:{sites['launch']['line']})")
    box.click()
    assert box.bounding_box()["width"] == pytest.approx(
        page.locator(".flame").bounding_box()["width"], abs=1
    )
    assert page.locator(".flame .native", has_text="cuLaunchKernelEx").count() >= 1


@pytest.mark.slow
def test_a_short_run_says_so_and_its_status_is_passed_on(anywhere):
    said = anywhere.cli("profile", "-o", "p.html", *PYTHON, "-c", "exit(7)", status=7).said
    assert ("too short to judge" in said, "%" in said.replace("90% interval", "")) == (True, False)


@pytest.mark.slow
def test_an_interrupted_program_keeps_its_profile(anywhere):
    code = "import time\nwhile time.process_time() < 0.7: pass\nprint(flush=True)\ntime.sleep(999)"
    with anywhere.start("cuda-overhead", "profile", "-o", "p.json", *PYTHON, "-c", code) as running:
        running.stdout.readline()
        running.send_signal(signal.SIGTERM)
        assert running.wait(60) == 128 + signal.SIGTERM
    site = json.loads((anywhere.root / "p.json").read_bytes())["sites"][0]
    assert (site["file"], site["line"], list(site["packages"])) == ("<string>", 2, ["own code"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Name a command"),
        (["-o", "p.svg", "--", "touch", "ran"], "must end in .json, .speedscope.json or .html"),
        (["-o", "gone/p.json", "--", "touch", "ran"], "a folder that can be written to"),
    ],
)
def test_bad_input_is_refused_before_the_command_runs(anywhere, words, message):
    assert message in anywhere.cli("profile", *words, status=2).err
    assert not (anywhere.root / "ran").exists()
