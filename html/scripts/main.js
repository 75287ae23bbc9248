"use strict";
// The frame around the views: it reads the URL, and draws the view that the URL names.

const Main = (() => {
  const VIEWS = new Map([
    ["overview", ["Overview", Overview]],
    ["operation", ["Operation", Operation]],
    ["changes", ["Changes", Changes.view]],
    ["compare", ["Compare", Compare]],
    ["launch", ["Launch", Launch]],
  ]);
  const SUBJECTS = { releases: "release history", checkout: "checkout" };
  /** Keys that name a commit, which another machine or branch may not have. */
  const NO_COMMITS = Object.fromEntries(["at", "from", "to", "commit", "base", "head", "base_machine", "base_environment"].map((key) => [key, null]));
  const element = (id) => document.getElementById(id);
  let [latest, place] = [0, null];

  /** A link never falls back to another machine, whose numbers would pass for the one it names. */
  function machine(name, environment) {
    const found = Data.site.machines.find((each) => (!name || each.name === name) && (!environment || each.environment === environment));
    if (found) return found;
    if (!Data.site.machines.length) throw new Notice("No results yet", "Measure the newest commit, and publish again.", "asv run 'HEAD^!' && asv publish");
    throw new Notice("No such machine", `This site has no results from “${[name, environment].filter(Boolean).join(", ")}”. Choose a machine above.`);
  }

  function locate(context) {
    context.machine = machine(Route.get("machine"), Route.get("environment"));
    const wanted = Route.get("branch");
    context.branch = context.machine.branches.find(({ name }) => !wanted || name === wanted);
    if (context.branch || (!wanted && context.view === "compare")) {
      const environment = Data.hasNamesake(context.machine) ? context.machine.environment : null;
      return Route.set({ machine: context.machine.name, environment, branch: context.branch?.name });
    }
    throw new Notice("No results on this branch", wanted ? `${context.machine.name} has no results on “${wanted}”. Choose a branch above.`
      : "The commits that this machine measured are on no branch. Compare shows them.");
  }

  function selectors(context) {
    if (!Data.site.machines.length) return null;
    const branches = context.machine?.branches.map(({ name }) => [name, name]) ?? [];
    const picked = ({ name, branches: theirs }, environment) => Route.go({
      ...NO_COMMITS, machine: name, environment, branch: theirs.find((each) => each.name === context.branch?.name)?.name,
    });
    const menus = [
      Controls.machines("machine", "Machine", context.machine ?? {}, picked),
      branches.length > 0 && Controls.menu("branch", "Branch", branches, context.branch?.name, (branch) => Route.go({ ...NO_COMMITS, branch })),
    ];
    [context.machine, context.branch].forEach((chosen, i) => {
      if (!chosen && menus[i]) menus[i].lastChild.prepend(h("option", { selected: true, disabled: true }, "Choose"));
    });
    return menus;
  }

  function failure(error) {
    if (!(error instanceof Notice)) console.error(error);
    const notice = error instanceof Notice ? error : new Notice("This view could not be drawn", String(error));
    return { title: notice.message, content: [Parts.heading(notice.message), Parts.empty(notice.detail, notice.command)] };
  }

  function frame(context, page) {
    const isNull = page.isNull ?? context.machine?.driver === "null";
    element("null-label").hidden = !isNull;
    document.title = `${page.title}${isNull ? " (null driver)" : ""} · ${Data.site.project}`;
    refill(element("selectors"), selectors(context));
    refill(element("views"), [...VIEWS].map(([view, [label]]) =>
      h("a", { href: Route.link(view), "aria-current": view === context.view && "page" }, label)));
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
    frame(context, page);
    refill(main, page.content);
    const [before, now] = [place, `${context.view}/${context.name}`];
    place = now;
    if (before !== null) {
      if (before !== now) scrollTo(0, 0);
      (element(focused) ?? main).focus({ preventScroll: true });
    }
    if (!focused || focused === "main") page.shown?.();
    requestAnimationFrame(() => requestAnimationFrame(() => turn === latest && main.removeAttribute("aria-busy")));
  }

  async function start() {
    element("skip").addEventListener("click", () => element("main").focus());
    try {
      const site = await Data.start();
      refill(element("project"), Parts.outside(site.url, site.project));
      element("subject").textContent = SUBJECTS[site.subject];
      element("published").textContent = `Published ${Format.date(site.published)}`;
    } catch (error) {
      return refill(element("main"), failure(error).content).removeAttribute("aria-busy");
    }
    addEventListener("hashchange", show);
    return show();
  }

  start();
  return { machine };
})();
