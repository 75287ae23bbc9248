"""A browser tab that can reach one site and nothing else."""

import csv
import io
from pathlib import Path
from urllib.parse import parse_qsl

from cuda_overhead.store.records import Store
from tests.helpers import ROOT
from tools.check.browser import DRAWN

H100, H200 = "intel-xeon-6-143-h100-80gb-hbm3", "intel-xeon-6-207-h200"
COUNTED = "amd-epyc-25-1-null"
VIEWS = ("overview", "operation/event.Query", "changes", "compare", "launch", "api", "waste")
# A hashchange is a task of its own. Until it has run, the old view stands and is not marked busy.
_WATCH = """
window.heardHash = location.hash;
for (const name of ["hashchange", "routeset"]) {
  addEventListener(name, () => (heardHash = location.hash));
}
"""
_SETTLE = """async (drawn) => {
  const until = Date.now() + 20000;
  do await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  while (!(heardHash === location.hash && document.querySelector(drawn)) && Date.now() < until);
  return Date.now() < until;
}"""


def newest_ranking():
    return max(Store(ROOT / "results/releases").rankings(), key=lambda record: record.started_at)


class Tab:
    def __init__(self, page):
        self.page, self.home, self.faults = page, None, []
        page.set_default_timeout(20_000)
        page.add_init_script(_WATCH)
        page.route("**/*", self._filter)
        page.on("console", lambda said: said.type == "error" and self.faults.append(said.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))

    def _filter(self, route):
        if route.request.url.startswith(self.home):
            route.continue_()
        else:
            self.faults.append(route.request.url)
            route.abort()

    def open(self, site, view=""):
        """`site` is a workspace or the URL of a folder. The page is always loaded anew."""
        self.home = site if isinstance(site, str) else f"{(site.root / '.asv/html').as_uri()}/"
        self.page.goto("about:blank")
        self.page.goto(f"{self.home}index.html#/{view}")
        return self.settle()

    def settle(self):
        assert self.page.evaluate(_SETTLE, DRAWN), "the view was not drawn"
        return self

    def click(self, selector):
        self.page.locator(selector).first.click()
        return self.settle()

    def choose(self, control, label):
        """By the start of an option's text, or of its longer name."""
        options = self.page.locator(f"#{control} option")
        names = options.evaluate_all("(all) => all.map((each) => [each.text, each.title])")
        index = next(i for i, own in enumerate(names) if any(n.startswith(label) for n in own))
        self.page.select_option(f"#{control}", index=index)
        return self.settle()

    def search(self, text):
        self.page.fill("#q", text)
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self.settle()

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.page.locator(selector).all_inner_texts()]

    def text(self, selector="main"):
        return " ".join(self.texts(selector))

    def names(self):
        return self.texts("main tbody a.name")

    @property
    def query(self):
        # Playwright's `page.url` is a copy, and lags behind replaceState on a busy machine.
        return dict(parse_qsl(self.page.evaluate("location.href").partition("?")[2]))

    def csv(self):
        with self.page.expect_download() as download:
            self.page.click("#csv")
        text = Path(download.value.path()).read_bytes().decode()
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def top(self, selector):
        """How far below the top of the window it is."""
        return self.page.locator(selector).first.bounding_box()["y"]

    def survives_a_reload(self):
        """Whether the URL alone gives the same view."""
        self.page.mouse.move(0, 0)
        self.page.evaluate("document.activeElement.blur()")
        state = "[...document.querySelectorAll('.chart path')].map((p) => p.getAttribute('d'))"
        before = self.text(), self.page.evaluate(state)
        self.page.reload()
        return (self.settle().text(), self.page.evaluate(state)) == before
