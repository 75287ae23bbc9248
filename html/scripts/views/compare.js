"use strict";
// Any two revisions or sets of pins, of one machine or of two, side by side.

const Compare = (() => {
  const [{ METRICS }, { CALLED }] = [Parts, Pins];
  const COLUMNS = [
    "operation", "layer", "metric", "unit", "base_machine", "base_driver", "base_revision", "base", "base_low", "base_high",
    "head_machine", "head_driver", "head_revision", "head", "head_low", "head_high", "change", "reading", "cause", "base_pooled", "head_pooled",
    "base_measured", "head_measured", "base_environment", "head_environment", "base_packages", "head_packages", "everyday", "changed_in", "explained",
  ];

  /** A machine's commits that have results: those of other branches, and then the branch's own. */
  async function pointsOf(machine, branch) {
    const commits = await Data.commits(machine);
    const own = Data.along(commits, branch).filter(Data.usable);
    const hashes = new Set(own.map(({ hash }) => hash));
    return [...commits.points.filter((point) => Data.usable(point) && !hashes.has(point.hash)).sort((a, b) => a.date - b.date), ...own];
  }

  /**
   * The commit before the head. In the release history, that is the release before it of the same package.
   * For any other head there, it is the last release that had other bindings or another core.
   */
  function usualBase(points, head, machine) {
    const earlier = points.slice(0, Math.max(points.findIndex(({ hash }) => hash === head.hash), 1)).reverse();
    const onBranch = earlier.filter(({ position }) => machine.subject === "releases" && position !== undefined);
    const releases = onBranch.filter((point) => CALLED.includes(Pins.released(point)));
    const differs = (point) => CALLED.some((name) => point.packages[name] !== head.packages[name]);
    return releases.find((point) => Pins.released(point) === Pins.released(head)) ?? releases.find(differs) ?? earlier[0];
  }

  /** What a reader has typed, as {point}. Pins also give themselves, and their text. */
  const typedSide = ({ points, machine }, text) => (Pins.areIn(text) ? Pins.locate(points, text, machine) : { point: Data.find(points, text, machine) });

  async function sidesOf({ machine, branch }) {
    const baseMachine = Route.get("base_machine") ? Main.machine(machine.subject, Route.get("base_machine"), Route.get("base_environment")) : machine;
    const [base, head] = await Promise.all([baseMachine, machine].map(async (each) => {
      const points = await pointsOf(each, branch);
      if (!points.length) throw new Notice("Nothing to compare", `No commit was measured on ${each.name}.`, "asv run 'HEAD^!' && asv publish");
      return { machine: each, points };
    }));
    if (Route.get("head")) Object.assign(head, typedSide(head, Route.get("head")));
    else head.point = Data.nearest(head.points, await Data.commits(machine), Route.get("at") || head.points.at(-1).hash, machine);
    if (Route.get("base")) Object.assign(base, typedSide(base, Route.get("base")));
    else if (baseMachine === machine) base.point = usualBase(base.points, head.point, machine);
    else base.point = base.points.find(({ hash }) => hash === head.point.hash) ?? base.points.at(-1);
    return [base, head];
  }

  const nameOf = (side) => side.text ?? side.point.name;
  const isGenerated = ({ name }) => Boolean(Data.named(name).generated);

  /** `sources` are the two sides, as `Reading.load` gives them. */
  const rowsOf = (sources, metric) => Data.site.operations.flatMap(({ name }) =>
    Data.inOrder([...new Set(sources.flatMap(({ layersOf }) => layersOf(name)))])
      .map((layer) => ({ name, layer, ends: sources.map(({ end }) => end(name, layer, metric)) }))
      .filter(({ ends }) => ends.some(({ level, result }) => level || result?.[metric.keys[0]] !== undefined))
      .map((row) => ({ ...row, isEveryday: Data.isEveryday(name), ...Reading.of(row.ends, metric) })));

  const unitOf = (row, metric) => row.ends.map(({ curve, result }) => curve?.unit ?? result?.unit).find(Boolean) ?? metric.unit;

  /** Returns the function that formats a value of a row. */
  const amountIn = (metric) => (row, value, signed) => Format.amount(value, unitOf(row, metric), signed);

  /** The figure on the screen: a pooled one where the row has those, and else that of one run. */
  const figure = (row, i, metric) => row.pooled?.[i].value ?? row.ends[i].result?.[metric.keys[0]];

  function tableRow(row, metricName) {
    const [metric, amount] = [METRICS[metricName], amountIn(METRICS[metricName])];
    const level = ({ value, paired, runs }) => [h("span", { class: "value" }, amount(row, value, metric.signed)), h("small", {}, paired ? "paired" : Format.plural(runs, "commit"))];
    const cell = ({ result, instead }, i) => h("td", {},
      row.pooled ? level(row.pooled[i]) : Parts.value(result, metric) ?? h("span", { class: "note" }, "not measured"),
      instead.length > 0 && h("small", { class: "instead" }, `with ${Format.packages(Object.fromEntries(instead))}`));
    const style = !row.cause ? "note" : row.cause === "code" && (row.change > 0 ? "slower" : "faster");
    return h("tr", {},
      h("th", { scope: "row" }, Parts.operation(row.name, { metric: metricName }), " ", h("span", { class: "note" }, Format.layer(row.layer), isGenerated(row) && ", null driver"),
        row.isEveryday && [" ", h("span", { class: "chip" }, "everyday")]),
      row.ends.map(cell),
      h("td", {}, Boolean(row.change) && [
        h(row.cause ? "b" : "span", { class: style }, amount(row, row.change, true)), " ", h("span", { class: "note ratio" }, row.ratio),
      ]),
      h("td", {}, h("span", { class: !row.cause && "note" }, row.reading ?? "not compared", row.cause && row.cause !== "code" && `, by the ${row.cause}`),
        row.isLead && h("small", {}, "only leads, with no verdict"), Upgrade.origins(row, amount, metric)));
  }

  /** What was not compared is counted apart, so that it never reads as no change. */
  function tallyOf(rows) {
    const compared = rows.filter(({ change }) => change !== undefined);
    const count = (word) => `${compared.filter((row) => row.reading === word && row.cause === "code").length} ${word}`;
    const others = compared.filter((row) => row.cause && row.cause !== "code").length;
    return [
      compared.length > 0 && `${compared.length} series compared: ${count("higher")}, ${count("lower")}`,
      others > 0 && `${others} differ, but not by code`,
      compared.length < rows.length && `${rows.length - compared.length} not compared`,
    ].filter(Boolean).join("; ") || "No series";
  }

  /** They would drown the others, so they are listed only for a search or their family. */
  function aboutGenerated(rows) {
    const links = [...new Set(rows.map((row) => Format.family(row.name)))].map((family) => [" ", h("a", { class: "name", href: Route.here({ family }) }, family)]);
    return h("p", { class: "note", id: "generated" },
      `In the whole API, on the null driver: ${tallyOf(rows)}. List them:`, links);
  }

  /** The figures are those on the screen. A pooled one has no interval. */
  function csvRow(row, metricName) {
    const metric = METRICS[metricName];
    const side = (prefix, i) => {
      const [{ machine, point, result }, pooled] = [row.ends[i], row.pooled?.[i].value];
      const [measured, low, high] = metric.keys.map((key) => result?.[key]);
      const columns = {
        machine: machine.name, environment: machine.environment, driver: isGenerated(row) ? "null" : machine.driver, revision: point?.name,
        packages: point && Csv.pins(point.packages), pooled, measured, ...(pooled === undefined && { low, high }),
      };
      return [[prefix, figure(row, i, metric)], ...Object.entries(columns).map(([name, value]) => [`${prefix}_${name}`, value])];
    };
    return {
      ...row, ...Object.fromEntries([...side("base", 0), ...side("head", 1)]), ...Upgrade.csvColumns(row),
      operation: row.name, metric: metricName, unit: unitOf(row, metric), everyday: row.isEveryday,
    };
  }

  function picker(side, key, label, pickedMachine) {
    const { machine, point, points } = side;
    const go = (text, at) => Route.go({ [key]: text, ...(key === "head" && { at: Parts.key(at) }) });
    function pickedPins(typed) {
      const found = typedSide(side, typed);
      go(found.text, found.point);
    }
    const [menu, box] = Controls.revisions(key, "Revision", points, point, (other) => go(Parts.key(other), other), { text: side.text, picked: pickedPins });
    return h("fieldset", { class: "card side" }, h("legend", {}, label),
      Controls.bar(menu, Controls.machines(`${key}_machine`, "Machine", machine.subject, machine, pickedMachine), box),
      side.isApart ? h("p", { class: "note apart" }, "These pins were never measured together. Each row is from a run with the wheels that it runs. ",
        "Where there is none, it has the pinned version of its own package, and says what it had of the others.")
        : h("p", { class: "note" }, Format.packages(point.packages), point.inherited !== null && ", inherited from a commit with the same wheels"),
      h("p", { class: "note" }, Parts.origin(machine, point)));
  }

  function caveat([base, head]) {
    if (base.machine.driver !== head.machine.driver) return Parts.empty("One side ran on the null driver, so no difference of times is taken.");
    if (base.machine !== head.machine) return null;
    const word = (side) => (side.isApart ? side.text : side.point.word);
    if (word(base) === word(head)) return head.points.length > 1 ? Parts.empty("Both sides are the same commit.") : Changes.tooFew(head.machine);
    return h("div", { class: "narrow" },
      h("span", { class: "note" }, `These ran apart${base.point.host === head.point.host ? "" : ", on different hosts"}. For a paired verdict`),
      Parts.command(`${Parts.setting(head.machine)}cuda-overhead compare ${word(base)} ${word(head)}`));
  }

  return async (context) => {
    const sides = await sidesOf(context);
    const [base, head] = sides;
    const at = (Route.get("at") || head.point !== head.points.at(-1)) && Parts.key(head.point);
    Route.assume("base", Parts.key(base.point));
    Route.set({ base: base.text ?? Parts.key(base.point), head: head.text ?? Parts.key(head.point), at: at || null });
    const metrics = Parts.metrics("time", "overhead", "instructions", "value");
    const counting = sides.map(({ machine }) => Data.counting({ machine, branch: machine.branches.find(({ name }) => name === context.branch?.name) }).machine);
    const [timed, counted] = await Promise.all([sides.map(({ machine }) => machine), counting].map((machines) => Promise.all(sides.map((side, i) => Reading.load(side, machines[i])))));
    const rowsBy = new Map(metrics.map(([name]) => [name, rowsOf(name === "instructions" ? counted : timed, METRICS[name])]));
    const usual = metrics.filter(([name]) => rowsBy.get(name).some(({ change }) => change !== undefined)).concat(metrics.filter(([name]) => rowsBy.get(name).length));
    const metricName = () => Route.choice("metric", [...usual, ...metrics]);
    const orders = [["", "Clear changes, everyday first"], ["ratio", "Change in percent"], ["family", "Family"]];
    const [answer, body, tally] = [h("div", {}), h("div", {}), Parts.tally()];
    const filter = Controls.filter([...rowsBy.values()].flat().map(({ name }) => name), draw);
    let shown = [];

    function draw() {
      const [metric, order] = [METRICS[metricName()], Route.choice("sort", orders)];
      const rows = rowsBy.get(metricName());
      const size = (row) => Math.abs(row.change ?? 0) / (order ? Math.max(Math.abs(figure(row, 0, metric) ?? 1), 1) : 1);
      const folded = Route.get("q") || Route.get("family") ? [] : rows.filter(isGenerated);
      shown = rows.filter((row) => !(folded.length && isGenerated(row))
        && filter.accepts(row.name, row.layer, row.ends.flatMap(({ result }) => result?.driver_calls ?? [])));
      const rank = (row) => (order ? 0 : 2 * Boolean(row.cause) + row.isEveryday);
      if (order !== "family") shown.sort((a, b) => rank(b) - rank(a) || size(b) - size(a));
      refill(answer, metric.kind === "track" && Parts.counted(head.machine, counting[1]), Upgrade.answer(rows.filter((row) => !isGenerated(row)), amountIn(metric)));
      tally.textContent = tallyOf(shown);
      const label = (side, text) => Parts.number(`${text}: ${nameOf(side).replaceAll(",", ", ")}${side.machine.driver === "null" || metric.kind === "track" ? " (null driver)" : ""}`);
      const headers = ["Series", label(base, "Base"), label(head, "Head"), Parts.number("Change"), ["Reading, release and cause", { class: "wide" }]];
      const none = rows.length || metric.kind === "value" ? Parts.noMatch("No series matches.", filter) : (metric.unit === "ns" ? Parts.noTimes : Parts.noCounts)(head.machine);
      refill(body, folded.length > 0 && aboutGenerated(folded),
        shown.length ? Parts.table("Comparison", "stacked comparison", headers, shown.map((row) => tableRow(row, metricName()))) : !folded.length && none);
    }

    draw();
    const stays = { base_machine: base.machine.name, base_environment: base.machine.environment };
    return {
      title: `${nameOf(base)} and ${nameOf(head)}`,
      isNull: sides.some(({ machine }) => machine.driver === "null"),
      content: [
        Parts.heading("Compare", base.machine === head.machine
          ? "What happens if you upgrade? Choose two revisions, or paste your pins. Each figure pools the commits that run the same wheels, with the host taken out. A change is the head less the base."
          : `Stored results, as measured. A time reads as higher or lower when the intervals are apart and it moved by over ${Data.site.notable.ns * 100}%.`),
        h("div", { class: "sides" },
          picker(base, "base", "Base", ({ name, environment }) => Route.go({ base_machine: name, base_environment: environment, base: null })),
          picker(head, "head", "Head", (other) => Route.go({ ...stays, ...Data.address(other), branch: null, head: null, at: null }))),
        h("div", { class: "answers" }, answer, caveat(sides),
          Controls.bar(Controls.tabs("metric", "Show", metrics, draw, metricName()), filter.nodes, Controls.select("sort", "Sort by", orders, draw), tally,
            Csv.button(`compare-${nameOf(base)}-${nameOf(head)}`, COLUMNS, () => shown.map((row) => csvRow(row, metricName())))),
          body),
      ],
    };
  };
})();
