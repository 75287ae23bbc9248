"use strict";
// Every operation at the newest commit, against the budget.

const Overview = (() => {
  const BUDGET_AT = 0.6; // of a bar's track
  const SPARK = { width: 104, height: 34, margin: 3, leastRatio: 1.6 };
  const { METRICS } = Parts;

  const read = (layer, key) => (row) => row.results.get(layer)?.[key];

  /** The orders that the table offers, each with its label and the number that it sorts by. */
  function sortsOf({ unit, main_layers: layers }) {
    const each = (label, key) => Object.fromEntries(layers.map((layer) => [layer, [label(Format.layer(layer)), read(layer, key)]]));
    if (unit !== "ns") return each((name) => name, "instructions");
    return {
      worst: ["Most over C", (row) => Math.max(...layers.map((layer) => read(layer, "overhead_ns")(row) ?? -Infinity))],
      ...each((name) => `${name} over C`, "overhead_ns"),
      ...(hasCore(layers) && { "over-bindings": ["core over bindings", read("core", "over_bindings_ns")] }),
      c: ["Time in C", (row) => timeInC(row.results)],
    };
  }

  const hasCore = (layers) => layers.includes("core");

  /** The twin's time or, with no twin, the driver's share of a layer's time. */
  function timeInC(results) {
    const sampled = [...results.values()].find((result) => result.overhead_ns !== undefined);
    return results.get("c")?.ns ?? (sampled && sampled.ns - sampled.overhead_ns);
  }

  /** Each row has its own scale, which puts C's time plus the budget at the same place in all. */
  function bars(results, main) {
    const layers = [...results].filter(([layer, result]) => result.ns !== undefined || (["c", ...main].includes(layer) && Parts.ended(result))).map(([layer]) => layer);
    const times = layers.map((layer) => results.get(layer).ns);
    const c = timeInC(results);
    const full = ((c ?? 0) + Data.site.budget) / BUDGET_AT;
    return h("div", { class: "bars" }, layers.map((layer, i) => h("div", { class: Drawing.style(layer) },
      h("span", {}, Format.layer(layer)),
      h("span", { class: c === undefined ? "track" : "track budgeted", style: `--budget: ${BUDGET_AT * 100}%` },
        times[i] !== undefined && h("span", {
          class: times[i] > full ? "fill cut" : "fill", style: `width: ${Math.min(Math.max(times[i] / full, 0), 1) * 100}%`,
        })),
      h("span", {}, times[i] === undefined ? Parts.value(results.get(layer), METRICS.time) : Format.time(times[i])))));
  }

  /** On a log scale of some least span, so that noise looks flat. */
  function sparkline(sparks, unit) {
    const lines = Object.entries(sparks).filter(([, points]) => points.length > 1);
    if (!lines.length) return null;
    const log = (value) => Math.log(Math.max(value, 1));
    const logs = lines.flatMap(([, points]) => points.map(([, value]) => log(value)));
    const [low, high] = [Math.min(...logs), Math.max(...logs)];
    const pad = Math.max(Math.log(SPARK.leastRatio) - (high - low), 0) / 2;
    const x = Scales.linear(0, 1, SPARK.margin, SPARK.width - SPARK.margin);
    const y = Scales.linear(low - pad, high + pad, SPARK.height - SPARK.margin, SPARK.margin);
    const label = lines.map(([layer, points]) =>
      `${layer} from ${Format.amount(points[0][1], unit)} to ${Format.amount(points.at(-1)[1], unit)}`).join("; ");
    return svg("svg", { class: "spark", width: SPARK.width, height: SPARK.height, role: "img", "aria-label": label },
      svg("title", {}, label),
      lines.map(([layer, points]) => svg("g", { class: Drawing.style(layer) },
        svg("path", { class: "line", d: Drawing.path(points.map(([place, value]) => [x(place), y(log(value))])) }))));
  }

  function audit(results, main) {
    const all = [...results.values()];
    const faults = [all.some((r) => r.unfair) && "unfair pair", all.some((r) => r.leaks) && "leaks"].filter(Boolean);
    if (faults.length) return h("span", { class: "failed" }, faults.join(", "));
    const differs = results.get("core")?.differs;
    if (differs) return h("span", { title: differs.detail }, `core: ${differs.kind}`);
    const calls = main.map((layer) => results.get(layer)?.driver_calls).find(Boolean);
    if (calls && !results.has("c")) return Data.site.is_library && h("span", { class: "note" }, [...new Set(calls)].join(", ") || "none");
    return calls && results.get("c").driver_calls && h("span", { class: "note" }, "same as C");
  }

  /** Or the count, for a call that a run of other operations left untimed. */
  function overhead(result) {
    if (result?.overhead_ns === undefined) {
      return result?.ns === undefined && result?.instructions !== undefined && [Format.count(result.instructions), h("small", {}, "instructions")];
    }
    const standing = Parts.standingOf(result);
    return Parts.value(result, METRICS.overhead, standing !== "under" && Parts.standing(standing));
  }

  /** The series of these operations that have that standing. They are those that the first screen counts. */
  const seriesOf = (rows, standing) => rows.filter(({ outdated }) => !outdated).flatMap((row) => [...row.results]
    .filter(([, result]) => Parts.standingOf(result) === standing && result.environment === undefined)
    .map(([layer, result]) => ({ ...row, layer, result })));

  function seriesTable(rows) {
    const headers = ["Operation", "Layer", Parts.number("Time in C"), Parts.number("Time"), Parts.number("Over C")];
    return Parts.table("Series", "stacked series", headers, rows.map(({ name, layer, result, results }) => h("tr", {},
      h("th", { scope: "row" }, Parts.operation(name)), h("td", {}, Parts.layer(layer)),
      [results.get("c"), result].map((each) => h("td", {}, Parts.value(each, METRICS.time))), h("td", {}, overhead(result)))));
  }

  function tableRow({ name, results, sparks, point, old }, data) {
    const { condition, is_throughput: isThroughput } = Data.named(name);
    const overBindings = results.get("core")?.over_bindings_ns;
    const main = data.main_layers;
    const cells = data.unit === "ns" ? [
      bars(results, main), ...main.map((layer) => overhead(results.get(layer))),
      ...(hasCore(main) ? [overBindings !== undefined && Format.time(overBindings, true)] : []), sparkline(sparks, data.unit), audit(results, main),
    ] : [...main.map((layer) => Parts.value(results.get(layer), METRICS.instructions)), sparkline(sparks, data.unit)];
    return h("tr", {},
      h("th", { scope: "row" }, Parts.operation(name),
        condition && h("small", {}, condition, isThroughput && ". Wall time for each call of any thread"),
        point !== data.points[data.newest] && h("small", {}, `as of ${point.name}`),
        old && h("small", {}, old)),
      cells.map((cell) => h("td", {}, cell)));
  }

  /** `borrowed` is for the newest commit. */
  function rowsOf(data, borrowed) {
    return Data.site.operations.filter(({ name }) => Object.hasOwn(data.operations, name)).map((operation) => {
      const found = data.operations[operation.name];
      const own = Data.byLayer(found.layers);
      for (const result of own.values()) Object.assign(result, { version: found.version, measured: found.measured });
      const results = Data.withBorrowed(own, found.row === data.newest ? borrowed.get(operation.name) : []);
      const old = found.outdated && (operation.version === undefined ? "no longer in the suite"
        : `version ${found.version}; the suite has ${operation.version}, so the budget leaves it out`);
      return { ...found, wraps: operation.wraps, results, point: data.points[found.row], old, words: [...results.values()].flatMap((r) => r.driver_calls ?? []) };
    });
  }

  function ordinary(rows) {
    const row = ({ name, results, old }) => {
      const result = results.get(Data.site.ordinary);
      return h("tr", {}, h("th", { scope: "row" }, Parts.operation(name), old && h("small", {}, old)),
        h("td", {}, Parts.value(result, result.unit ? METRICS.value : METRICS.time)));
    };
    return rows.length > 0 && h("section", { id: "others" }, h("h2", {}, "Other benchmarks"),
      Parts.table("Other benchmarks", "stacked layers", ["Benchmark", Parts.number("Result")], rows.map(row)));
  }

  function listing(rows, data, machine) {
    const [sorts, main] = [sortsOf(data), data.main_layers];
    const timed = data.unit === "ns";
    const orders = [["", "Family"], ["name", "Name"], ...Object.entries(sorts).map(([key, [label]]) => [key, label])];
    const standings = [["", "Any"], ["over", "Over"], ["uncertain", "May be over"], ["under", "Within"]];
    const [body, tally] = [h("div", {}), Parts.tally()];
    const filter = Controls.filter(rows.map(({ name }) => name), draw);
    const sorter = Controls.select("sort", "Sort by", orders, draw);
    let shown = [];

    function header(key, text, kind) {
      const onclick = () => {
        sorter.lastChild.value = key;
        Route.set({ sort: key });
        draw();
        document.getElementById(`by-${key}`).focus();
      };
      const direction = Route.get("sort") === key && (key === "name" ? "ascending" : "descending");
      return [h("button", { type: "button", id: `by-${key}`, onclick }, text), { class: kind, "aria-sort": direction }];
    }

    function draw() {
      const [order, standing] = [Route.choice("sort", orders), timed && Route.choice("standing", standings)];
      const listed = rows.filter(({ name, wraps }) => !wraps || filter.asksFor(Format.family(name)));
      const all = standing ? seriesOf(listed, standing) : listed;
      shown = all.filter((row) => filter.accepts(row.name, row.layer, row.words));
      const size = (row) => Math.max((order === "worst" && row.result ? row.result.overhead_ns : sorts[order][1](row)) ?? -Infinity, -Number.MAX_VALUE);
      if (order) shown.sort(order === "name" ? (a, b) => a.name.localeCompare(b.name) : (a, b) => size(b) - size(a));
      const numbers = [...main, ...(timed && hasCore(main) ? ["over-bindings"] : [])].map((key) => header(key, sorts[key][0], "number"));
      const headers = [
        header("name", "Operation"),
        ...(timed ? [["Time per call", { class: "wide" }]] : []), ...numbers, "Trend", ...(timed ? ["Driver calls"] : []),
      ];
      tally.textContent = `${shown.length} of ${standing ? `${all.length} series` : Format.plural(all.length, "operation")}`;
      if (!shown.length) refill(body, Parts.noMatch("No row matches.", filter));
      else refill(body, standing ? seriesTable(shown) : Parts.table("Operations", "stacked operations", headers, shown.map((row) => tableRow(row, data))));
    }

    draw();
    const borrowedLayers = [...new Set(rows.flatMap(({ results }) => [...results].filter(([, result]) => result.environment !== undefined).map(([layer]) => layer)))];
    const csv = Csv.button(`overview-${machine.name}`, Csv.RESULT_COLUMNS,
      () => shown.flatMap((row) => Csv.results(machine, row.point, row.name, row.layer ? [[row.layer, row.result]] : row.results)));
    return h("section", { id: "operations", "aria-labelledby": "every" },
      h("h2", { id: "every", tabindex: -1 }, timed ? "Every operation" : "Instructions per call"),
      Controls.bar(filter.nodes, timed && Controls.select("standing", "Budget", standings, draw), sorter, tally, csv),
      timed && h("p", { class: "note" },
        `The upright line is the budget: C's time plus ${Format.round(Data.site.budget)}. A pointed bar runs off its scale. `,
        `Below each overhead is its ${Data.site.coverage * 100}% interval. Trends: `, main.map(Parts.layer),
        Data.site.is_library && " With no C twin, C's time is the driver's share of samples of the call."),
      body,
      borrowedLayers.length > 0 && h("p", { class: "note", id: "borrowed" },
        `${borrowedLayers.map(Format.layer).join(" and ")} ran apart, in another environment of this machine, so the budget's counts leave it out.`),
      Parts.glossary(rows.flatMap(({ results }) => [...results.keys()])));
  }

  /** Where else to look: at the reader's own machine, and at a fuller environment of this one. */
  function elsewhere(machine) {
    const link = (other, text) => h("a", { href: Route.link("overview", "", { ...Data.address(other), branch: null, at: null }) }, text);
    const own = !machine.own && Data.site.machines.find(Data.isOwn);
    const fuller = Data.namesakes(machine).find((other) => other.operations.length > machine.operations.length);
    return [
      own && [" · ", link(own, "Results of your machine")],
      fuller && [" · ", link(fuller, `${fuller.environment} has more operations`)],
    ];
  }

  return async (context) => {
    const { machine } = context;
    const data = await Data.overview(context);
    const [newest, last] = [data.points[data.newest], data.points[data.last]];
    const failure = last?.failed && `${last.name}, the last commit tried, was not measured: ${last.failed}`;
    if (!newest) {
      throw new Notice("No results on this branch", failure || "Measure a commit, and publish again.", `${Parts.setting(machine)}asv run 'HEAD^!' && asv publish`);
    }
    const heading = Parts.heading(Data.site.is_library ? `What each call of ${Data.site.project} costs over C` : "What each call costs over C",
      [h("b", {}, Format.packages(newest.packages)), " · ", Parts.outside(newest.url, newest.name), ` · ${Format.date(newest.date)}`],
      [Parts.origin(machine, newest), elsewhere(machine)]);
    const rows = rowsOf(data, await Data.borrowed(machine, newest.hash));
    const isOrdinary = ({ results }) => results.has(Data.site.ordinary);
    const list = listing(rows.filter((row) => !isOrdinary(row)), data, machine);
    return {
      title: "Overview",
      content: [heading, failure && h("p", { class: "warning" }, failure), Summary.view(data, machine), list, ordinary(rows.filter(isOrdinary))],
      shown: () => ["q", "family", "standing"].some(Route.get) && (list.scrollIntoView(), list.firstChild.focus({ preventScroll: true })),
    };
  };
})();
