"""The docs' examples work, and their links lead somewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from cuda_overhead.system import git
from tests.helpers import PROGRAMS, ROOT, Space, needs
from tests.render.history.site.conftest import chromium  # noqa: F401
from tools import command_reference
from tools.check import common, toy, toy_library, workflows

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_example_operation_runs_fairly_in_three_layers(space):
    blocks = dict(
        re.findall(
            r"```(python|c)\n(.*?)```", (ROOT / "docs/guides/operation.md").read_text(), re.DOTALL
        )
    )
    assert sum(bool(line.strip()) for block in blocks.values() for line in block.splitlines()) <= 13
    for name, language in (("benchmarks/stream.py", "python"), ("cbaseline/stream.c", "c")):
        with (space.root / name).open("a") as file:
            file.write("\n" + blocks[language])
    space.asv("run", "HEAD^!", "-b", "stream.Priority.time_", "-a", "repeat=1")
    layers = space.layers("audit", "-b", "stream.Priority")["stream.Priority"]
    assert (
        layers["c"]["driver_calls"] == layers["bindings"]["driver_calls"] == ["cuStreamGetPriority"]
    )
    assert [name for name, layer in space.layers()["stream.Priority"].items() if "ns" in layer] == [
        "c",
        "bindings",
        "core",
    ]


@needs("actionlint")
def test_the_workflows_pass_actionlint():
    files = [*ROOT.glob("docs/examples/*.yml"), *ROOT.glob("for_libraries/*.yml")]
    command = [shutil.which("actionlint", path=PROGRAMS), *files]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")


def test_links_lead_to_files_and_headings():
    def exists(page, file, anchor):
        path = page.parent / file if file else page
        if not (anchor and path.exists()):
            return path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
        return anchor in (re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings)

    pattern = r"\]\((?!https:)([^)#]*)#?([^)]*)\)"
    links = [(page, *link) for page in PAGES for link in re.findall(pattern, page.read_text())]
    assert len(links) > 5
    assert [link for link in links if not exists(*link)] == []


def test_the_code_points_to_pages_that_exist():
    named = git.run(ROOT, "grep", "-ohE", r"docs/[a-z/-]+\.md", "--", "*.py", "*.js").split()
    assert len(named) > 5
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_reference_has_the_parsers_flags():
    page = command_reference.PAGE.read_text()
    assert page == command_reference.up_to_date(page), "run `python -m tools.command_reference`"
    assert command_reference.up_to_date(page.replace("`--calls`", "`--drifted`")) == page
    assert "| None |" not in page


def sessions(page):
    """Each command of a page's console blocks, with the lines that it is shown to print."""
    text = "".join(re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL))
    return [part.splitlines() for part in re.split(r"(?m)^\$ ", text)[1:]]


def without_figures(line):
    """A time differs between runs, and so may its unit and the width of its column."""
    plain = re.sub(r"\S+-null\b|\b[0-9a-f]{8}\b", "NAME", " ".join(line.split()))
    return re.sub(r"[-+]?\d[\d,.]*( [nµ]s)?", "N", plain)


def follow(page, folder):
    """Run a page's commands in one shell, as a reader would, and check what they print."""
    steps = sessions(ROOT / page)
    script = "".join(f"{command}\nstatus=$?; echo ====; (exit $status)\n" for command, *_ in steps)
    cache = f"mkdir overhead/.asv; ln -s {shlex.quote(str(ROOT / '.asv/cache'))} overhead/.asv/"
    script = script.replace("cd overhead\n", f"{cache}; cd overhead\n")
    env = {"PATH": f"{folder.programs}:{os.environ['PATH']}"}
    outputs = folder.run("/bin/bash", "-c", script, env=env).out.split("====\n")[:-1]
    for (command, *shown), output in zip(steps, outputs, strict=True):
        printed = set(map(without_figures, output.splitlines())) | {"…"}
        assert [line for line in shown if without_figures(line) not in printed] == [], output
        assert command != "echo $?" or output.split() == shown
    return steps


@needs("valgrind")
@pytest.mark.slow
def test_the_guide_takes_a_library_to_a_failing_pull_request_and_a_history(tmp_path, chromium):  # noqa: F811
    commits = toy_library.create(repo := tmp_path / "repo")
    git.run(repo, "checkout", "--quiet", "-b", "checked")
    toy.edit(repo, toy_library.PYTHON, toy_library.CHECK, toy_library.CHECK * 2)
    toy.commit(repo, "Check twice")
    git.run(repo, "checkout", "--quiet", "main")
    git.run(repo, "config", "user.name", "author")
    git.run(repo, "config", "user.email", "author@invalid")
    follow("docs/guides/library.md", Space(repo))

    changes = Space(repo / "overhead").cli("changes", "--format=json").json["changes"]
    confirmed = [each for each in changes if each["evidence"] == "confirmed"]
    steps = {(each["commit"], each["name"]) for each in confirmed if each["branch"] == "main"}
    planted = commits[toy_library.SLOWER_IN_PYTHON], commits[toy_library.SLOWER_IN_C]
    names = toy_library.SERIES, toy_library.SERIES.replace("time_", "track_")
    assert steps == {(commit, name) for commit in planted for name in names}

    page = chromium.new_page()
    page.goto((repo / "overhead/.asv/html/index.html").as_uri())
    page.get_by_role("heading", name="What each call of my-lib costs over C").wait_for()
    assert page.locator("#views a").all_inner_texts() == [
        "Overview",
        "Operation",
        "Changes",
        "Compare",
        "Waste",
    ]
    assert "cuLaunchKernel" in page.locator("#operations").inner_text()
    for view in page.locator("#views a").all():
        view.click()
        page.locator("main:not([aria-busy])").wait_for()
        assert not re.search(
            r"cuda-python|\bcore\b|could not be", page.locator("body").inner_text()
        )
    page.close()

    checked = git.run(repo, "rev-parse", "checked").strip()
    git.run(repo, "branch", "--delete", "--force", "checked")  # the runner checks out main alone
    nightly = workflows.load("overhead-nightly", repo / ".github/workflows")["jobs"]["nightly"]
    night = ["Note", "Measure", "Confirm", "Publish"]
    assert workflows.run_steps(repo / "overhead", nightly, night, {}) == [0] * 4
    git.run(repo, "checkout", "--quiet", "--detach")
    git.run(repo, "merge", "--quiet", "--no-edit", checked)
    git.run(repo, "branch", "--delete", "--force", "main")
    job = workflows.load("overhead", repo / ".github/workflows")["jobs"]["overhead"]
    assert workflows.run_steps(repo, job, ["Compare"], {}) == [1]
    assert "The top line is mylib/launching.py" in (tmp_path / "summary").read_text()


@needs("valgrind")
@pytest.mark.slow
def test_the_tutorials_commands_print_what_it_shows(anywhere):
    """tests/test_install.py covers installing."""
    steps = follow("docs/tutorial.md", anywhere)
    assert (anywhere.root / "overhead/.asv/html/index.html").is_file()
    first_command, *first_answer = sessions(ROOT / "README.md")[0]
    assert [first_command, *first_answer] == steps[0][: 1 + len(first_answer)]


def test_the_pull_request_workflow_needs_nothing_that_a_fork_lacks():
    workflow = workflows.load("pull-request")
    assert not re.search(r"\b(vars|secrets)\.", json.dumps(workflow["jobs"]))
    assert workflow["env"]["CUDA_OVERHEAD_SOURCE"]


@needs("valgrind")
@pytest.mark.slow
def test_the_pull_request_workflow_fails_a_slower_merge(repo, tmp_path):
    """The checkout is as actions/checkout leaves it: at the merge, and with no branch."""
    git.run(repo.path, "checkout", "--quiet", "--detach", "main")
    identity = ("-c", "user.name=GitHub", "-c", "user.email=github@invalid")
    git.run(repo.path, *identity, "merge", "--quiet", "--no-ff", "--no-edit", "slow")
    git.run(repo.path, "branch", "--delete", "--force", "main", "slow")
    (runner := tmp_path / "runner").mkdir()
    job = workflows.load("pull-request")["jobs"]["overhead"]
    matrix = job["strategy"]["matrix"]["include"][0]
    assert workflows.run_steps(runner, job, ["Make a workspace"], {}) == [0]
    common.share_cache(runner / "overhead")
    matrix["flags"] += f" -b {toy.SERIES}"  # the toy has no other call
    assert workflows.run_steps(runner, job, ["Build", "Compare"], {}, matrix) == [0, 1]
    assert "event.Query" in (tmp_path / "summary").read_text()
