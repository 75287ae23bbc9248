"use strict";
// The frame around the views: it reads the URL, and draws the view that the URL names.

const Main = (() => {
  const VIEWS = new Map([
    ["overview", ["Overview", Overview]],
    ["operation", ["Operation", Operation]],
    ["changes", ["Changes", Changes.view]],
    ["compare", ["Compare", Compare]],
    ["launch", ["Launch", Launch]],
    ["api", ["API", Api]],
    ["waste", ["Waste", Waste.view]],
  ]);
  const ONLY_FOR_CUDA_PYTHON = ["launch", "api"];
  const SUBJECTS = { releases: ["Releases", "release history"], checkout: ["Commits", "commit history"] };
  const element = (id) => document.getElementById(id);
  let [latest, place, failed] = [0, null, false];

  /** A link never falls back to another machine, whose numbers would pass for the one it names. */
  function machine(subject, name, environment) {
    const wanted = Object.entries({ subject, name, environment }).filter(([, value]) => value);
    const found = Data.site.machines.find((each) => wanted.every(([key, value]) => each[key] === value));
    if (found) return found;
    if (!Data.site.machines.length) throw new Notice("No results yet", "Measure the newest commit, and publish again.", "asv run 'HEAD^!' && asv publish");
    throw new Notice("No such machine", `This site has no results from “${wanted.map(([, value]) => value).join(", ")}”. Choose a machine above.`);
  }

  function locate(context) {
    context.machine = machine(...["subject", "machine", "environment"].map(Route.get));
    const wanted = Route.get("branch");
    context.branch = context.machine.branches.find(({ name }) => !wanted || name === wanted);
    if (context.branch || (!wanted && context.view === "compare")) return Route.set({ ...Data.address(context.machine), branch: context.branch?.name });
    throw new Notice("No results on this branch", wanted ? `${context.machine.name} has no results on “${wanted}”. Choose a branch above.`
      : "The commits that this machine measured are on no branch. Compare shows them.");
  }

  /** To the same view of another machine or branch, with those of the selected commits that it has. */
  async function moveTo(other, wanted = Route.get("branch")) {
    const branch = other.branches.find(({ name }) => name === wanted) ?? other.branches[0];
    element("main").setAttribute("aria-busy", "true");
    const commits = await Data.commits(other).catch(() => null); // the view tries again, and shows the error
    element("main").removeAttribute("aria-busy");
    const points = commits ? Data.along(commits, branch).filter(Data.usable) : [];
    const has = (text) => (Pins.areIn(text) ? commits && Pins.areMeasured(commits.points.filter(Data.usable), text, other) : points.some((point) => Data.is(point, text)));
    const lacking = ["at", "from", "to", "commit", "base", "head"].filter((key) => !has(Route.get(key)));
    const dropped = [...lacking, "base_machine", "base_environment"].map((key) => [key, null]);
    Route.go({ ...Object.fromEntries(dropped), ...Data.address(other), branch: branch?.name });
  }

  function selectors({ machine: chosen, branch }, subject) {
    if (!Data.site.machines.length) return null;
    const branches = chosen?.branches.map(({ name }) => [name, name]) ?? [];
    const menus = [
      Controls.machines("machine", "Machine", subject, chosen, moveTo),
      branches.length > 0 && Controls.menu("branch", "Branch", branches, branch?.name, (name) => moveTo(chosen, name)),
    ];
    [chosen, branch].forEach((found, i) => {
      if (!found && menus[i]) menus[i].lastChild.prepend(h("option", { selected: true, disabled: true }, "Choose"));
    });
    const subjects = Data.subjects().map((name) => [name, SUBJECTS[name][0]]);
    return [subjects.length > 1 && Controls.menu("history", "History", subjects, subject, (name) => moveTo(machine(name))), menus];
  }

  function failure(error) {
    if (!(error instanceof Notice)) console.error(error);
    const notice = error instanceof Notice ? error : new Notice("This view could not be drawn", String(error));
    return { failed: true, title: notice.message, content: [Parts.heading(notice.message), Parts.empty(notice.detail, notice.command)] };
  }

  function frame(context, page) {
    const isNull = page.isNull ?? context.machine?.driver === "null";
    element("null-label").hidden = !isNull;
    document.title = `${page.title}${isNull ? " (null driver)" : ""} · ${Data.site.project}`;
    const subject = (context.machine ?? Data.site.machines[0] ?? Data.site).subject;
    element("subject").textContent = SUBJECTS[subject][1];
    refill(element("selectors"), selectors(context, subject));
    refill(element("views"), [...VIEWS].map(([view, [label]]) =>
      h("a", { "data-view": view, "aria-current": view === context.view && "page" }, label)));
    pointLinks();
  }

  /** From an error they lead to plain views, since the selected revision may be at fault. */
  function pointLinks() {
    for (const link of element("views").children) {
      link.href = failed ? Route.link(link.dataset.view, "", { at: null }) : Route.resume(link.dataset.view);
    }
  }

  async function show() {
    const [turn, context, main] = [++latest, Route.read(), element("main")];
    main.setAttribute("aria-busy", "true");
    let page;
    try {
      locate(context);
      if (!VIEWS.has(context.view)) throw new Notice("No such view", `There is no view called “${context.view}”. Choose one above.`);
      page = await VIEWS.get(context.view)[1](context);
    } catch (error) {
      page = failure(error);
    }
    if (turn !== latest) return; // the reader has moved on while this was loading
    const focused = document.activeElement.id;
    failed = Boolean(page.failed);
    if (failed) Route.forget();
    frame(context, page);
    refill(main, page.content);
    const before = place;
    place = context;
    const control = before?.view === context.view && focused !== "main" && element(focused);
    if (before) {
      if (before.view !== context.view || before.name !== context.name) scrollTo(0, 0);
      (control || main.querySelector("h1")).focus({ preventScroll: true });
    }
    const scrolled = Route.kept("scroll");
    if (scrolled === undefined && !control) page.shown?.();
    requestAnimationFrame(() => requestAnimationFrame(() => { // by now a chart has its height
      if (turn !== latest) return;
      if (scrolled !== undefined) scrollTo(0, scrolled);
      main.removeAttribute("aria-busy");
    }));
  }

  async function start() {
    element("skip").addEventListener("click", () => element("main").focus());
    try {
      const site = await Data.start();
      if (site.is_library) for (const view of ONLY_FOR_CUDA_PYTHON) VIEWS.delete(view);
      refill(element("project"), Parts.outside(site.url, site.project));
      element("published").textContent = `Published ${Format.date(site.published)}`;
    } catch (error) {
      return refill(element("main"), failure(error).content).removeAttribute("aria-busy");
    }
    history.scrollRestoration = "manual"; // the browser would restore it before the view is drawn
    const keepScroll = () => element("main").hasAttribute("aria-busy") || Route.keep("scroll", scrollY);
    for (const name of ["click", "change", "scrollend"]) addEventListener(name, keepScroll, true);
    addEventListener("routeset", pointLinks);
    addEventListener("hashchange", show);
    return show();
  }

  start();
  return { machine };
})();
