"use strict";
// Any two revisions, of one machine or of two, side by side.

const Compare = (() => {
  const { METRICS } = Parts;
  const COLUMNS = [
    "operation", "layer", "metric", "unit", "base_machine", "base_driver", "base_revision", "base", "base_low", "base_high",
    "head_machine", "head_driver", "head_revision", "head", "head_low", "head_high", "change", "reading", "cause", "base_pooled", "head_pooled",
  ];

  /** A machine's commits that have results: those of other branches, and then the branch's own. */
  async function pointsOf(machine, branch) {
    const commits = await Data.commits(machine);
    const own = Data.along(commits, branch).filter(Data.usable);
    const hashes = new Set(own.map(({ hash }) => hash));
    return [...commits.points.filter((point) => Data.usable(point) && !hashes.has(point.hash)).sort((a, b) => a.date - b.date), ...own];
  }

  async function sidesOf({ machine, branch }) {
    const baseMachine = Route.get("base_machine") ? Main.machine(machine.subject, Route.get("base_machine"), Route.get("base_environment")) : machine;
    const [base, head] = await Promise.all([baseMachine, machine].map(async (each) => {
      const points = await pointsOf(each, branch);
      if (!points.length) throw new Notice("Nothing to compare", `No commit was measured on ${each.name}.`, "asv run 'HEAD^!' && asv publish");
      return { machine: each, points };
    }));
    head.point = Route.get("head") ? Data.find(head.points, Route.get("head"), machine)
      : Data.nearest(head.points, await Data.commits(machine), Route.get("at") || head.points.at(-1).hash, machine);
    const same = base.points.findIndex(({ hash }) => hash === head.point.hash);
    base.point = Route.get("base") ? Data.find(base.points, Route.get("base"), baseMachine)
      : base.points.at(baseMachine === machine ? Math.max(same - 1, 0) : same);
    await Promise.all([base, head].map(async (side) => {
      side.results = await Data.at(side.machine, side.point);
      side.line = baseMachine === machine && await Reading.lineOf(machine, side.point, [branch, ...machine.branches]);
    }));
    return [base, head];
  }

  function rowsOf(sides, metric) {
    return Data.site.operations.flatMap(({ name }) => {
      const [old, now] = sides.map(({ results }) => results.get(name) ?? new Map());
      return Data.inOrder([...new Set([...old.keys(), ...now.keys()])])
        .map((layer) => ({ name, layer, results: [old.get(layer), now.get(layer)] }))
        .filter(({ results }) => results.some((result) => result?.[metric.keys[0]] !== undefined))
        .map((row) => ({ ...row, ...Reading.of(row, metric, sides) }));
    });
  }

  function tableRow(row, metricName) {
    const metric = METRICS[metricName];
    const amount = (value, signed) => Format.amount(value, row.results.find(Boolean).unit ?? metric.unit, signed);
    const side = (result, i) => (row.pooled
      ? [h("span", { class: "value" }, amount(row.pooled[i].value, metric.signed)), h("small", {}, row.pooled[i].paired ? "paired" : Format.plural(row.pooled[i].commits, "commit"))]
      : Parts.value(result, metric) ?? h("span", { class: "note" }, "not measured"));
    const style = !row.cause ? "note" : row.cause === "code" && (row.change > 0 ? "slower" : "faster");
    return h("tr", {},
      h("th", { scope: "row" }, Parts.operation(row.name, { metric: metricName }), " ", h("span", { class: "note" }, Format.layer(row.layer), row.results.some((result) => result?.null_driver) && ", null driver")),
      row.results.map((result, i) => h("td", {}, side(result, i))),
      h("td", {}, Boolean(row.change) && [
        h(row.cause ? "b" : "span", { class: style }, amount(row.change, true)), " ", h("span", { class: "note ratio" }, row.ratio),
      ]),
      h("td", {}, row.reading && h("span", { class: !row.cause && "note" }, row.reading, row.cause && row.cause !== "code" && `, by the ${row.cause}`),
        row.category === "lead" && h("small", {}, "only leads, with no verdict")));
  }

  /** They would drown the others, so they are listed only for a search or their family. */
  function aboutGenerated(rows) {
    const count = (word) => `${rows.filter((row) => row.reading === word && row.cause === "code").length} ${word}`;
    const links = [...new Set(rows.map((row) => Format.family(row.name)))].map((family) => [" ", h("a", { class: "name", href: Route.here({ family }) }, family)]);
    return h("p", { class: "note", id: "generated" },
      `In the whole API, on the null driver: ${count("higher")} and ${count("lower")}, of ${rows.length}. List them:`, links);
  }

  function csvRow(row, sides, metricName) {
    const { keys, unit } = METRICS[metricName];
    const side = (prefix, i) => ({
      [`${prefix}_machine`]: sides[i].machine.name, [`${prefix}_driver`]: row.results[i]?.null_driver ? "null" : sides[i].machine.driver, [`${prefix}_revision`]: sides[i].point.name,
      [prefix]: row.results[i]?.[keys[0]], [`${prefix}_low`]: row.results[i]?.[keys[1]], [`${prefix}_high`]: row.results[i]?.[keys[2]],
      [`${prefix}_pooled`]: row.pooled?.[i].value,
    });
    return { ...row, operation: row.name, metric: metricName, unit: row.results.find(Boolean).unit ?? unit, ...side("base", 0), ...side("head", 1) };
  }

  function picker(side, key, label, pickedMachine) {
    const { machine, point, points } = side;
    return h("fieldset", { class: "card side" }, h("legend", {}, label),
      Controls.bar(Controls.revisions(key, "Revision", points, point, (other) => Route.go({ [key]: Parts.key(other), ...(key === "head" && { at: Parts.key(other) }) })),
        Controls.machines(`${key}_machine`, "Machine", machine.subject, machine, pickedMachine)),
      h("p", { class: "note" }, Format.packages(point.packages), point.inherited !== null && ", inherited from a commit with the same wheels"),
      h("p", { class: "note" }, Parts.origin(machine, point)));
  }

  function caveat([base, head]) {
    if (base.machine.driver !== head.machine.driver) return Parts.empty("One side ran on the null driver, so no difference is taken.");
    if (base.machine !== head.machine) return null;
    if (base.point.hash === head.point.hash) return head.points.length > 1 ? Parts.empty("Both sides are the same commit.") : Changes.tooFew(head.machine);
    return h("div", { class: "narrow" },
      h("span", { class: "note" }, `These ran apart${base.point.host === head.point.host ? "" : ", on different hosts"}. For a paired verdict`),
      Parts.command(`${Parts.setting(head.machine)}cuda-overhead compare ${base.point.word} ${head.point.word}`));
  }

  return async (context) => {
    const sides = await sidesOf(context);
    const [base, head] = sides;
    const at = (Route.get("at") || head.point !== head.points.at(-1)) && Parts.key(head.point);
    Route.set({ base: Parts.key(base.point), head: Parts.key(head.point), at: at || null });
    const metrics = Parts.metrics("time", "overhead", "instructions", "value");
    const usual = metrics.filter(([name]) => rowsOf(sides, METRICS[name]).length);
    const metricName = () => Route.choice("metric", [...usual, ...metrics]);
    const orders = [["", "Clear changes first"], ["ratio", "Change in percent"], ["family", "Family"]];
    const [body, tally] = [h("div", {}), Parts.tally()];
    const filter = Controls.filter(sides.flatMap(({ results }) => [...results.keys()]), draw);
    let shown = [];

    function draw() {
      const [metric, order] = [METRICS[metricName()], Route.choice("sort", orders)];
      const rows = rowsOf(sides, metric);
      const size = (row) => Math.abs(row.change ?? 0) / (order ? Math.max(Math.abs(row.results[0]?.[metric.keys[0]] ?? 1), 1) : 1);
      const isGenerated = (row) => row.results.some((result) => result?.null_driver);
      const folded = Route.get("q") || Route.get("family") ? [] : rows.filter(isGenerated);
      shown = rows.filter((row) => !(folded.length && isGenerated(row))
        && filter.accepts(row.name, row.layer, row.results.flatMap((result) => result?.driver_calls ?? [])));
      if (order !== "family") shown.sort((a, b) => (!order && Boolean(b.cause) - Boolean(a.cause)) || size(b) - size(a));
      const count = (word) => `${shown.filter((row) => row.reading === word && row.cause === "code").length} ${word}`;
      const others = shown.filter((row) => row.cause && row.cause !== "code").length;
      tally.textContent = `${shown.length} series: ${count("higher")}, ${count("lower")}${others ? `; ${others} differ, but not by code` : ""}`;
      const label = (side, text) => Parts.number(`${text}: ${side.point.name}${side.machine.driver === "null" ? " (null driver)" : ""}`);
      const headers = ["Series", label(base, "Base"), label(head, "Head"), Parts.number("Change"), "Reading"];
      const none = rows.length || metric.kind === "value" ? Parts.empty("No series matches.") : (metric.unit === "ns" ? Parts.noTimes : Parts.noCounts)(head.machine);
      refill(body, folded.length > 0 && aboutGenerated(folded),
        shown.length ? Parts.table("Comparison", "stacked comparison", headers, shown.map((row) => tableRow(row, metricName()))) : !folded.length && none);
    }

    draw();
    const stays = { base_machine: base.machine.name, base_environment: base.machine.environment };
    return {
      title: `${base.point.name} and ${head.point.name}`,
      isNull: sides.some(({ machine }) => machine.driver === "null"),
      content: [
        Parts.heading("Compare", base.machine === head.machine
          ? "Each figure pools the commits that run the same wheels, with the host taken out. A change is the head less the base."
          : `Stored results, as measured. A time reads as higher or lower when the intervals are apart and it moved by over ${Data.site.notable.ns * 100}%.`),
        h("div", { class: "sides" },
          picker(base, "base", "Base", ({ name, environment }) => Route.go({ base_machine: name, base_environment: environment, base: null })),
          picker(head, "head", "Head", (other) => Route.go({ ...stays, ...Data.address(other), branch: null, head: null, at: null }))),
        caveat(sides),
        Controls.bar(Controls.tabs("metric", "Show", metrics, draw, metricName()), filter.nodes, Controls.select("sort", "Sort by", orders, draw), tally,
          Csv.button(`compare-${base.point.name}-${head.point.name}`, COLUMNS, () => shown.map((row) => csvRow(row, sides, metricName())))),
        body,
      ],
    };
  };
})();
