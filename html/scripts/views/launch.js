"use strict";
// How to launch a kernel: the ranking of the ways, and then the cost against the number of arguments.

const Launch = (() => {
  const { METRICS } = Parts;
  const SCALES = [["log", "Log"], ["linear", "Linear"]];

  /** From the fewest arguments to the most, where the cost that is fixed weighs least. */
  function perArgument(stops, layer, metric) {
    const known = stops.filter(({ results }) => results.get(layer)?.[metric.keys[0]] !== undefined);
    if (known.length < 2) return null;
    const [[from, low], [to, high]] = [known[0], known.at(-1)].map((stop) => [stop.arguments, stop.results.get(layer)[metric.keys[0]]]);
    return h("div", { class: "card" }, h("h2", {}, Parts.layer(layer)),
      h("p", { class: "headline" }, h("strong", {}, Format.amount((high - low) / (to - from), metric.unit)), " each"),
      h("p", { class: "note" }, `${Format.amount(low, metric.unit, metric.signed)} with ${from || "none"}, ${Format.amount(high, metric.unit, metric.signed)} with ${to}`));
  }

  function sharedFrom({ results }) {
    const name = [...results.values()].map((result) => result.shared_from).find(Boolean);
    return name && h("small", { class: "shared" }, `measured at ${name}, with the same wheels`);
  }

  function table(label, rows, layers, metric, about) {
    return Parts.table(label, "stacked launches", ["Launch", ...layers.map((layer) => Parts.number(Format.layer(layer)))],
      rows.map((row) => h("tr", {}, h("th", { scope: "row" }, Parts.operation(row.name), h("small", {}, about(row)), sharedFrom(row)),
        layers.map((layer) => h("td", {}, Parts.value(row.results.get(layer), metric))))));
  }

  function chartOf(stops, layers, metric) {
    const log = Route.choice("scale", SCALES) === "log";
    return Chart.create({
      label: `${metric.label} of a launch against its number of arguments`,
      unit: metric.unit,
      axis: "Pointer arguments",
      log: log && !metric.signed,
      budget: metric.signed && Data.site.budget,
      // Zero has no logarithm, and gets a place of its own.
      stops: stops.map((stop) => ({ ...stop, x: !log ? stop.arguments : stop.arguments && Math.log2(stop.arguments) + 1.5 })),
      lines: layers.map((layer) => ({
        layer,
        points: stops.map(({ results }) => Chart.pointOf(results.get(layer), metric)).map((point) => point && { ...point, version: 0 }),
      })),
      ticks: (some) => some.map((stop) => ({ x: stop.x, label: String(stop.arguments) })),
      describe: (i) => [h("b", {}, Format.plural(stops[i].arguments, "argument")), h("p", { class: "note" }, stops[i].name), Chart.readings(stops[i].results, metric)],
    });
  }

  /** The launches that a machine has at one commit, each with its results. */
  async function launchesAt(machine, hash, family) {
    const point = (await Data.commits(machine)).points.find((each) => each.hash === hash);
    const [own, borrowed] = point ? await Promise.all([Data.at(machine, point), Data.borrowed(machine, hash)]) : [new Map()];
    const rows = family.filter(({ name }) => own.has(name)).map((each) => ({ ...each, results: Data.withBorrowed(own.get(each.name), borrowed.get(each.name)) }));
    return { machine, point, rows };
  }

  return async (context) => {
    const { machine, branch } = context;
    const [commits, overview] = await Promise.all([Data.commits(machine), Data.overview(context)]);
    const remedy = `${Parts.setting(machine)}asv run 'HEAD^!' -b '^launch' && asv publish`;
    const family = Data.site.operations.filter(({ name, wraps }) => Data.site.launches.families.includes(Format.family(wraps ?? name)));
    const newest = family.map(({ name }) => overview.operations[name]).find(Boolean);
    if (!newest) throw new Notice("Launch cost", "No launch has been measured on this machine and branch.", remedy);
    const points = Data.along(commits, branch).filter(Data.usable);
    const point = Data.nearest(points, commits, Route.get("at") || commits.points[newest.row].hash, machine);
    const counting = Data.counting(context).machine;
    const [timed, counted, prices] = await Promise.all([launchesAt(machine, point.hash, family), launchesAt(counting, point.hash, family), Data.launchPrices(machine, point)]);
    const sourceOf = (name) => (name === "instructions" ? counted : timed);
    const layersOf = (some, metric) => Data.inOrder([...new Set(some.flatMap(({ results }) =>
      [...results].filter(([, result]) => metric.keys[0] in result).map(([layer]) => layer)))]);
    const metrics = Parts.metrics("time", "overhead", "instructions");
    const metricName = () => Route.choice("metric", [...metrics.filter(([name]) => layersOf(sourceOf(name).rows, METRICS[name]).length), ...metrics]);
    const [body, search] = [h("div", { id: "curves", class: "answers" }), Controls.search(draw)];
    const matching = (some) => some.filter((row) => (!row.wraps || search.asksFor(Format.family(row.name)))
      && search.accepts(row.name, null, [...row.results.values()].flatMap((result) => result.driver_calls ?? [])));

    function draw() {
      const [metric, { rows, machine: source }] = [METRICS[metricName()], sourceOf(metricName())];
      const stops = rows.filter((row) => row.arguments !== undefined).sort((a, b) => a.arguments - b.arguments);
      const others = rows.filter((row) => row.arguments === undefined);
      const [layers, plot] = [layersOf(stops, metric), h("div", {})];
      const drawChart = () => {
        const chart = chartOf(stops, layers.filter(Chart.shows), metric);
        refill(plot, chart.node);
        chart.draw();
      };
      const missing = metric.unit === "ns" ? Parts.empty("Launches with pointer arguments were not timed at this commit.", remedy) : Parts.noCounts(machine);
      refill(body, Parts.counted(machine, source), !layers.length ? missing : [
        h("h2", {}, "The cost of each pointer"),
        h("p", { class: "note" }, "Here every layer is given the addresses as ints, and packs them anew for each launch."),
        h("div", { class: "cards slopes" }, layers.map((layer) => perArgument(stops, layer, metric))),
        h("div", { class: "card plot" }, Chart.legend(layers, drawChart), plot),
        h("section", {}, h("h2", {}, "Pointer arguments"),
          table("Pointer arguments", matching(stops), layers, metric, (row) => Format.plural(row.arguments, "argument"))),
      ], layersOf(others, metric).length > 0 && h("section", {}, h("h2", {}, "Other launches"),
        table("Other launches", matching(others), layersOf(others, metric), metric, (row) => row.condition ?? row.summary)));
      if (layers.length) drawChart();
    }

    draw();
    const ranking = Ranking.view(prices, Controls.revisions("at", "Revision", points, point, (other) => Route.go({ at: Parts.key(other) })), remedy);
    function csv() {
      const source = sourceOf(metricName());
      const about = { machine: machine.name, driver: machine.driver, commit: point.hash, revision: point.name };
      return [
        ...matching(source.rows).flatMap((row) => Csv.results(source.machine, source.point, row.name, row.results).map((each) => ({ ...each, arguments: row.arguments }))),
        ...ranking.rows().map((way) => ({ ...way, ...about })),
      ];
    }
    return {
      title: "Launch",
      content: [
        Parts.heading("How should I launch?", [h("b", {}, Format.packages(point.packages))], Parts.origin(machine, point)),
        ranking.node,
        Parts.glossary(timed.rows.flatMap(({ results }) => [...results.keys()])),
        Controls.bar(Controls.tabs("metric", "Show", metrics, draw, metricName()), Controls.tabs("scale", "Scale", SCALES, draw), search.node,
          Csv.button(`launch-${point.name}-${machine.name}`, ["arguments", ...Csv.RESULT_COLUMNS, ...Ranking.COLUMNS], csv)),
        body,
      ],
    };
  };
})();
