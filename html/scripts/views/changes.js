"use strict";
// The findings in the history, grouped by the commits in which they fell.

const Changes = (() => {
  const [FIRST_STEPS, FIRST_GROUPS] = [6, 20];
  const EXCUSES = {
    reference: "it runs none of the code under test",
    c: "it runs none of the code under test",
    compiler: "the compiler changed",
    dependencies: "the dependencies were changed",
    wheels: "its wheels did not change",
  };
  const COLUMNS = [
    "machine", "driver", "branch", "from", "to", "commits", "date", "subject", "packages", "operation", "layer", "unit",
    "before", "after", "change", "cause", "shared_by", "fate", "undone_in", "single", "url", "command", "remaining", "evidence", "as_of", "environment",
    "ratio", "causes", "fault", "driver_calls", "work", "source_commit", "sequel", "why_command",
  ];

  const change = (step) => step.after - step.before;

  const size = (step, unit) => h("b", { class: step.evidence === "moved" ? "note" : step.is_slower ? "slower" : "faster" }, Format.amount(change(step), unit, true));

  const title = ({ commits, to }) => (commits > 1 ? `One of ${commits} commits up to ${to.name}` : to.subject || to.tags[0] || `Commit ${to.name}`);

  function today(step, unit) {
    if (step.excuse) return EXCUSES[step.excuse];
    const [slower, asOf] = [step.is_slower, h("span", { class: "note" }, ` as of ${step.as_of}`)];
    if (step.standing === "undone") return `${slower ? "fixed" : "lost"} in ${step.undone_in}`;
    const left = h("span", { class: "left" }, Format.amount(step.remaining, unit, true));
    if (step.standing === "partly undone") return [slower ? h("b", {}, "partly fixed, ", left, " left") : ["partly lost, ", left, " left"], asOf];
    return [slower ? h("b", {}, "still present") : "kept", asOf];
  }

  const sequel = (step) => step.sequel && h("small", { class: "sequel" }, `Since then: ${step.sequel}.`);

  const changedCalls = (step) => Object.entries(step.driver_calls ?? {}).filter(([, names]) => names.length).map(([how, names]) => `${how} ${names.join(", ")}`).join("; ");

  const evidence = (step) => step.evidence && h("span", { class: `evidence ${step.evidence}` }, Data.site.evidence[step.evidence]);

  /** The largest parts of a stored explanation, or that the counts hold none. */
  function causes({ explained, outside_counts: outside }) {
    const line = (...parts) => h("small", { class: "cause" }, parts);
    if (!explained) return outside && line("The call's instructions do not account for it.");
    const [isTime, gain] = [explained.unit === "ns", ({ base, head }) => Format.amount(head - base, explained.unit, true)];
    return [
      explained.causes.map((cause) => line(h("b", {}, gain(cause)), isTime ? " in " : " instructions in ", h("code", {}, cause.name))),
      isTime && h("small", {}, `of ${gain(explained)}, on the machine that timed the imports`),
    ];
  }

  const ends = (step, unit) => `${Format.amount(step.before, unit)} → ${Format.amount(step.after, unit)}`;

  function stepRow(step, group) {
    const at = step.measured[1] === group.to.hash ? Parts.key(group.to) : step.measured[1].slice(0, 12);
    return h("tr", {},
      h("th", { scope: "row" }, Parts.operation(step.operation, { metric: Parts.metricOf(group.kind), at }), " ", h("span", { class: "note" }, Format.layer(step.layer)),
        step.null_driver && h("span", { class: "note" }, ", null driver"),
        step.alike && h("small", { class: "alike" }, `The median of ${step.alike.length + 1} that changed alike. Search for one to see it.`),
        step.fault && h("small", {}, `Slower whatever the size: it has ${step.fault}.`),
        step.work && !step.fault && h("small", { class: "work" }, `It does ${step.work} work, which these times do not show.`),
        changedCalls(step) !== "" && h("small", {}, changedCalls(step)), causes(step)),
      h("td", {}, ends(step, group.unit)),
      h("td", {}, size(step, group.unit), " ", h("span", { class: "note ratio" }, Format.ratio(step.before, step.after))),
      h("td", {}, today(step, group.unit), sequel(step)),
      h("td", {}, evidence(step), step.single && step.evidence === "lead" && h("small", {}, "rests on one run")));
  }

  /** For a release: the commits at which the commit history has its steps. */
  function sources(steps) {
    const found = new Map(steps.filter((step) => step.source).map(({ source }) => [source.commit.hash, source]));
    const entry = ({ commit, commits, machine, environment, kind }) => {
      const query = { subject: "checkout", machine, environment, branch: null, at: null, metric: Parts.metricOf(kind), commit: Parts.key(commit) };
      const count = steps.filter((step) => step.source?.commit.hash === commit.hash).length;
      return h("span", { class: "chip" }, h("a", { href: Route.link("changes", "", query) }, title({ commits, to: commit })),
        ` · ${count} series`, commit.url && [" · ", Parts.outside(commit.url, "upstream")]);
    };
    return found.size > 0 && h("p", { class: "where sources-of" }, "The commit history has it in ", [...found.values()].map(entry));
  }

  function commands(step, { commits }) {
    const line = (label, text) => h("div", { class: "narrow" }, h("span", { class: "note" }, label, step.needs_gpu && ", on a GPU"), Parts.command(text));
    return [
      line(commits > 1 ? "Narrow it" : step.verdict ? "Repeat it" : "Confirm it", step.command),
      commits === 1 && step.why_command && !step.needs_gpu && step.lasting && line("Explain it", step.why_command),
    ];
  }

  const differences = (entries) => entries.map(([name, before, after]) =>
    h("span", { class: "chip" }, before === after ? `${name} changed` : `${name} ${before ?? "none"} → ${after ?? "none"}`));

  /** The first of both kinds, so that neither hides the other. */
  function preview(steps) {
    const rank = (step) => steps.slice(0, steps.indexOf(step)).filter((other) => other.is_slower === step.is_slower).length;
    const kept = steps.map((step) => [rank(step), step]).sort((a, b) => a[0] - b[0]).slice(0, FIRST_STEPS);
    return steps.filter((step) => kept.some(([, other]) => other === step));
  }

  /** One commit or range, with the steps that the filters left in it. */
  function card(group, open = false) {
    const { to, steps } = group;
    const every = Data.everyStep(group);
    const slower = every.filter((step) => step.is_slower).length;
    const counts = [[slower, "slower"], [every.length - slower, "faster"]].filter(([count]) => count);
    const headers = ["Series", Parts.number("Before → after"), Parts.number("Change"), "Today", "Evidence"];
    const table = (some) => Parts.table(`Steps at ${to.name}`, "stacked steps", headers, some.map((step) => stepRow(step, group)));
    const id = `${group.category} ${group.from.hash} ${to.hash}`;
    const folded = !open && !Route.kept(id) && steps.length > FIRST_STEPS + 1;
    const body = h("div", { tabindex: -1 }, table(folded ? preview(steps) : steps));
    function unfold({ target }) {
      Route.keep(id, true);
      refill(body, table(steps)).focus({ preventScroll: true });
      target.remove();
    }
    const machine = group.category === "machine";
    return h("article", { class: `card group ${group.category}` },
      h("div", { class: "title" },
        h("h3", {}, machine ? `Change of machine, driver or Python, at ${to.name}` : title(group)),
        h("p", { class: "note" }, `${counts.map((count) => count.join(" ")).join(", ")} · ${Format.date(to.date)}`,
          group.url && !machine && [" · ", Parts.outside(group.url, "upstream")])),
      h("p", { class: "where" },
        group.commits > 1 || machine ? `After ${group.from.name}. ` : to.subject && `In ${to.name}. `,
        differences(machine ? group.host.map(([key, ...ends]) => [key === "id" ? "host" : key.replace("_", " "), ...ends]) : group.packages)),
        group.dependencies?.length > 0 && h("p", { class: "warning" }, "The dependencies differ too, so a change may be theirs: ", group.dependencies.map(([name, before, after]) => `${name} ${before ?? "none"} → ${after ?? "none"}`).join(", "), "."),
      sources(steps),
      body,
      folded && h("button", { type: "button", class: "unfold", onclick: unfold }, `Show all ${steps.length}`),
      !machine && commands(steps[0], group));
  }

  function cards(id, groups, open) {
    const node = h("div", { class: "groups" });
    (function more(from, to) {
      const added = groups.slice(from, to).map((group) => card(group, open));
      node.append(...added);
      if (from) added[0].querySelector("a").focus();
      const onclick = ({ target }) => (target.remove(), Route.keep(id, to + FIRST_GROUPS), more(to, to + FIRST_GROUPS));
      if (groups.length > to) node.append(h("button", { type: "button", onclick }, `Show more (${groups.length - to} left)`));
    })(0, Route.kept(id) ?? FIRST_GROUPS);
    return node;
  }

  /** One operation's steps, newest first, each with a link to its card. */
  const list = (groups) => h("ol", {}, groups.flatMap((group) => group.steps.map((step) => h("li", { class: group.category },
    h("div", {},
      h("a", { href: Route.link("changes", "", { commit: Parts.key(group.to), metric: Parts.metricOf(group.kind) }) },
        group.category === "machine" ? `Not code, at ${group.to.name}` : title(group)),
      size(step, group.unit)),
    h("small", {}, `${Format.layer(step.layer)} ${ends(step, group.unit)}, ${step.verdict ? "by its paired verdict" : "from level to level"} · `, today(step, group.unit), step.evidence && " · ", evidence(step)),
    causes(step)))));

  const csvRows = ({ machine, branch }, groups) => groups.flatMap((group) => Data.everyStep(group).map((step) => ({
    ...group, ...step, machine: machine.name, environment: machine.environment, driver: step.null_driver ? "null" : machine.driver, branch: branch.name,
    cause: group.category === "machine" ? "machine" : "code", shared_by: step.excuse, fate: step.standing,
    from: group.from.name, to: group.to.name, date: Format.date(group.to.date), subject: group.to.subject,
    packages: [...group.packages, ...group.dependencies ?? []].map(([name, before, after]) => `${name} ${before ?? "none"} to ${after ?? "none"}`).join(", "),
    ratio: step.before > 0 ? Number((step.after / step.before).toFixed(4)) : undefined, driver_calls: changedCalls(step), source_commit: step.source?.commit.hash,
    causes: step.explained?.causes.map(({ name, base, head }) => `${name}: ${Format.amount(head - base, step.explained.unit, true)}`).join("; "),
    change: Number(group.kind === "value" ? change(step).toPrecision(6) : change(step).toFixed(2)),
  })));

  const tooFew = (machine) => Parts.empty("One commit has no history. This measures the ten before it:",
    `${Parts.setting(machine)}cuda-overhead backfill HEAD~11..HEAD && asv publish`);

  async function view(context) {
    const load = async (from) => ({ ...from, all: await Data.changes(from), overview: await Data.overview(from) });
    const [own, counted] = await Promise.all([context, Data.counting(context)].map(load));
    const metrics = Parts.metrics("time", "instructions", "value");
    const metric = () => Route.choice("metric", own.overview.unit === "ns" ? metrics : [metrics[1], ...metrics]);
    const source = () => (metric() === "instructions" ? counted : own);
    const kinds = [["", "All"], ["present", "Slowdowns still present"], ["slower", "Slowdowns"], ["faster", "Gains"]];
    const orders = [["", "Largest"], ["newest", "Newest"]];
    const [body, extent, tally, commit] = [h("div", {}), h("span", {}), Parts.tally(), Route.get("commit")];
    const filter = Controls.filter([...own.all, ...counted.all].flatMap((group) => group.steps.map((step) => step.operation)), draw);
    let shown = [];

    function accepts(step, group, kind) {
      const slower = step.is_slower;
      const fits = { "": true, slower, faster: !slower, present: step.lasting };
      const commits = [group.to.subject, group.to.tags, group.to.hash, step.source?.commit.hash];
      const reasons = [step.explained?.causes.map(({ name }) => name), Object.values(step.driver_calls ?? {}).flat()];
      return fits[kind] && filter.accepts(step.operation, step.layer, step.series, commits, reasons);
    }

    /** A step that stands for many is taken apart if the filters leave only some of those. */
    function accepted(step, group, kind) {
      const every = Data.everyStep({ steps: [step] });
      const kept = every.filter((each) => accepts(each, group, kind));
      return kept.length === every.length ? [step] : kept;
    }

    function draw() {
      const [{ unit, kind: wanted }, kind] = [Parts.METRICS[metric()], Route.choice("kind", kinds)];
      const size = Route.choice("sort", orders) ? (group) => group.position : (group) => Math.max(...group.steps.map((step) => Math.abs(change(step))));
      const { all, overview, machine } = source();
      const [found, last] = [all.filter((group) => group.kind === wanted), overview.points[overview.last]];
      refill(extent, Format.plural(overview.measured, "measured commit"), last && `, as of ${last.name} (${Format.date(last.date)})`);
      shown = found.filter(({ to }) => !commit || Data.is(to, commit))
        .map((group) => ({ ...group, steps: group.steps.flatMap((step) => accepted(step, group, kind)) }))
        .filter((group) => group.steps.length).sort((a, b) => (commit && a.commits - b.commits) || size(b) - size(a));
      tally.textContent = Format.plural(shown.reduce((sum, group) => sum + group.steps.length, 0), "change");
      const section = (category, id, title, note) => {
        const groups = shown.filter((group) => group.category === category);
        return groups.length > 0 && h("section", { id }, h("h2", {}, title), note && h("p", { class: "note" }, note), cards(id, groups, Boolean(commit)));
      };
      refill(body, Parts.counted(context.machine, machine), !shown.length ? nothing(found, unit, overview) : [
        section("step", "code", "Changes of code"),
        section("lead", "leads", "Leads with no verdict", "Only runs that were made apart show these. Confirm one with its command before you act on it."),
        section("moved", "moved", "Times that only moved", "The time is proved to differ, but the work is the same. That comes from where the code lies, and is no slowdown."),
        section("machine", "not-code", "Changes of machine, driver or Python", "No commit made these: the series ran the same wheels on both sides, or the compiler changed."),
      ]);
    }

    function nothing(found, unit, overview) {
      if (found.length) return Parts.noMatch("No step matches.", filter);
      if (unit !== "value" && !overview.compared[unit]) return unit === "ns" ? Parts.noTimes(context.machine) : Parts.noCounts(context.machine);
      return overview.compared[unit] > 1 ? Parts.empty(`No step was found in ${Format.plural(overview.compared[unit], "commit")}.`) : tooFew(context.machine);
    }

    draw();
    return {
      title: "Changes",
      content: [
        Parts.heading("Changes", ["Slowdowns and gains in ", extent, ". A change of time is a step once a paired verdict proves it."],
          commit && [`Only those at ${commit} are shown. `, h("a", { href: Route.here({ commit: null }) }, "Show every commit"), "."]),
        Controls.bar(Controls.tabs("metric", "Show", metrics, draw, metric()), filter.nodes,
          Controls.select("kind", "Kind", kinds, draw), Controls.select("sort", "Sort by", orders, draw), tally,
          Csv.button(`changes-${context.machine.name}`, COLUMNS, () => csvRows(source(), shown))),
        body,
      ],
    };
  }

  return { view, list, size, title, evidence, tooFew };
})();
