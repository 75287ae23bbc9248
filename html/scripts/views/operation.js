"use strict";
// One operation: the history of every layer on one chart.

const Operation = (() => {
  const { METRICS } = Parts;
  const ORDERS = [["commit", "Commit"], ["date", "Date"]];
  const SCALES = [["linear", "Linear"], ["log", "Log"]];

  /** The commits of the branch at which the operation has a result, its own or inherited. */
  function stopsOf(commits, branch, cells) {
    return Data.along(commits, branch).map((point) => {
      const heir = point.inherited === null ? null : commits.points[point.from]?.name;
      return { ...point, heir, results: Data.results(cells, commits, point, point.from) };
    }).filter((stop) => stop.results.size);
  }

  /** As the host would have measured them at its usual speed. */
  function corrected(results) {
    const gain = ({ ns = 0, host_factor: factor = 1 } = {}) => ns / factor - ns;
    return new Map([...results].map(([layer, result]) => {
      const moved = (keys, move) => keys.filter((key) => key in result).map((key) => [key, move(result[key])]);
      return [layer, Object.fromEntries([
        ...Object.entries(result),
        ...moved(METRICS.time.keys, (ns) => ns / (result.host_factor ?? 1)),
        ...moved(METRICS.overhead.keys, (ns) => ns + gain(result) - gain(results.get("c"))),
      ])];
    }));
  }

  /** Where two labels would collide, a step's wins, then a measured commit's, then the newer. */
  function tagsOf(tags, stops, groups, byDate) {
    const stepped = new Set(groups.map((group) => group.position));
    const measured = new Set(stops.map((stop) => stop.position));
    const rank = ([position, , name]) => 4 * stepped.has(position) + 2 * !name.includes("pathfinder") + measured.has(position);
    return [...tags].sort((a, b) => rank(b) - rank(a) || b[0] - a[0]).filter((tag) => rank(tag) > 0).map(([position, date, name]) => (
      { x: byDate ? date : position, label: name.replace(/^cuda-/, ""), strong: stepped.has(position) }
    ));
  }

  function breaksOf(stops) {
    const version = (stop) => [...stop.results.values()][0].version;
    return stops.slice(1).map((stop, i) => version(stop) !== version(stops[i])
      && { x: (stop.x + stops[i].x) / 2, label: `version ${version(stops[i])} | ${version(stop)}` }).filter(Boolean);
  }

  const describe = (stop, results, metric, isCorrected) => [
    h("b", {}, stop.name), h("p", {}, stop.subject),
    h("p", { class: "note" }, `${stop.hash.slice(0, 8)} · ${Format.date(stop.date)}`, stop.heir && ` · inherited from ${stop.heir}`),
    h("p", { class: "note" }, Format.packages(stop.packages)),
    Chart.readings(new Map([...results].filter(([layer]) => Chart.shows(layer))), metric),
    isCorrected && metric.unit === "ns" && h("p", { class: "note" }, "Corrected for the host"),
  ];

  /** An operation's results and findings in one machine's history. */
  async function load(context, operation) {
    const { machine, branch } = context;
    const [commits, changes, cells] = await Promise.all([
      Data.commits(machine), Data.changes(context), machine.operations.includes(operation.file) ? Data.operation(machine, operation) : {},
    ]);
    const groups = changes.map((group) => ({ ...group, steps: Data.everyStep(group).filter((step) => step.operation === operation.name) }));
    return { machine, branch, commits, stops: stopsOf(commits, branch, cells), groups: groups.filter((group) => group.steps.length) };
  }

  /** `own` is this machine's history, and `counted` the one that has its counts. */
  function history(operation, own, counted) {
    const { machine } = own;
    const sourceOf = (metric) => (metric === METRICS.instructions && counted.stops.length ? counted : own);
    const has = (metric, layer) => sourceOf(metric).stops.some(({ results }) => results.get(layer)?.[metric.keys[0]] !== undefined);
    const layers = Data.inOrder([...new Set([...own.stops, ...counted.stops].flatMap(({ results }) => [...results.keys()]))]);
    const unit = own.stops.map(({ results }) => results.get(Data.site.ordinary)?.unit).findLast(Boolean);
    const metrics = unit ? [["value", METRICS.value.label]] : Parts.metrics("time", "overhead", "instructions");
    const usual = metrics.filter(([name]) => layers.some((layer) => has(METRICS[name], layer)));
    const metricName = () => Route.choice("metric", [...usual, ...metrics]);
    const source = () => sourceOf(METRICS[metricName()]);
    const correctable = own.stops.some(({ results }) => [...results.values()].some((result) => "ns" in result && result.host_factor !== 1));
    const [legend, plot, tools, details, steps, origin] = Array.from({ length: 6 }, () => h("div", {}));
    const known = { points: [...own.commits.points, ...counted.commits.points] };
    const find = (key) => Route.get(key) && Data.nearest(source().stops, known, Route.get(key), machine)?.hash;
    const scale = Controls.tabs("scale", "Scale", SCALES, draw);

    function chartOf(metric, shown) {
      const { stops, groups, commits, branch } = source();
      const { tags } = commits.branches.find((each) => each.name === branch.name);
      const [byDate, isCorrected] = [Route.choice("order", ORDERS) === "date", correctable && Route.get("hosts") !== "raw"];
      const placed = stops.map((stop) => ({ ...stop, x: byDate ? stop.date : stop.position })).sort((a, b) => a.x - b.x);
      const results = placed.map((stop) => (isCorrected ? corrected(stop.results) : stop.results));
      const index = (hash, otherwise) => (hash ? placed.findIndex((stop) => stop.hash === hash) : otherwise);
      const line = (layer) => placed.map((stop, i) => {
        const point = Chart.pointOf(results[i].get(layer), metric);
        return point && { ...point, hollow: Boolean(stop.heir) };
      });
      return Chart.create({
        label: `${metric.label} of ${operation.name} over its history`,
        unit: unit ?? metric.unit,
        axis: byDate ? "Date of the commit" : "Commits in order",
        log: !metric.signed && Route.choice("scale", SCALES) === "log",
        budget: metric.signed && Data.site.budget,
        stops: placed,
        lines: shown.map((layer) => ({ layer, points: line(layer) })),
        tags: tagsOf(tags, stops, groups.filter((group) => group.kind === metric.kind && group.category === "step"), byDate),
        breaks: breaksOf(placed),
        ticks: (some, most) => (byDate ? Scales.dates(some[0].x, some.at(-1).x, most)
          : some.map((stop) => ({ x: stop.x, label: Format.date(stop.date) })).reverse()),
        range: [index(find("from"), 0), index(find("to"), placed.length - 1)].sort((a, b) => a - b),
        selected: index(find("at") || stops.at(-1).hash),
        describe: (i) => describe(placed[i], results[i], metric, isCorrected),
        onPick(i) {
          const isOwn = own.commits.points.some(({ hash }) => hash === placed[i].hash); // or no other view could show it
          Route.set({ at: isOwn ? Parts.key(placed[i]) : null });
          refill(details, Details.commit(placed[i]));
        },
        onZoom: (range) => Route.set({ from: range && Parts.key(placed[range[0]]), to: range && Parts.key(placed[range[1]]) }),
      });
    }

    function nothing(metric) {
      if (metric === METRICS.instructions) return usual.length || machine.gpu ? Parts.noCounts(machine) : Parts.empty("Every layer was skipped or failed. The reasons are below.");
      if (metric.signed && layers.some((layer) => has(METRICS.time, layer))) return Parts.empty("This operation was not timed in C, so it has no overhead.");
      return usual.length ? Parts.noTimes(machine, `${operation.name.split("(")[0]}.time_`) : Parts.empty("Every layer was skipped or failed. The reasons are below.");
    }

    function drawChart() {
      const metric = METRICS[metricName()];
      const drawn = layers.filter((layer) => has(metric, layer));
      const chart = drawn.length > 0 && chartOf(metric, drawn.filter(Chart.shows));
      refill(plot, chart ? chart.node : nothing(metric));
      refill(tools, chart && (source().stops.length > 1 ? h("div", { class: "tools" }, chart.buttons, h("p", { class: "note" },
        metric.unit === "ns" && `Bands are ${Data.site.coverage * 100}% intervals. `,
        source().stops.some((stop) => stop.heir) && "A hollow point is inherited from a commit with the same wheels. ",
        "Drag to zoom, and click a commit for its details. Keys: ← → + − Enter.")) : Changes.tooFew(machine)));
      if (chart) chart.draw();
      return drawn;
    }

    function draw() {
      const { kind, signed } = METRICS[metricName()];
      scale.disabled = Boolean(signed); // an overhead can be negative
      refill(legend, Chart.legend(drawChart(), drawChart));
      const [{ stops, groups }, at] = [source(), find("at")];
      refill(origin, Parts.counted(machine, source().machine));
      refill(details, stops.length > 0 && Details.commit(stops.find((stop) => stop.hash === at) ?? stops.at(-1)));
      const found = groups.filter((group) => group.kind === kind).sort((a, b) => b.position - a.position);
      refill(steps, h("h2", {}, "Steps and leads"), found.length ? Changes.list(found) : h("p", { class: "note" }, "None was found."));
    }

    draw();
    const rows = () => source().stops.flatMap((stop) =>
      Csv.results(source().machine, stop, operation.name, stop.results).map((row) => ({ ...row, inherited_from: stop.heir, ...(!("ns" in row) && { host_factor: undefined }) })));
    const hosts = correctable && Controls.check("hosts", "Correct for the host", Route.get("hosts") !== "raw", (on) => {
      Route.set({ hosts: on ? null : "raw" });
      drawChart();
    });
    return [
      Controls.bar(Controls.tabs("metric", "Show", metrics, draw, metricName()), Controls.tabs("order", "Order", ORDERS, draw),
        scale, hosts, Csv.button(`${operation.name}-${machine.name}`, [...Csv.RESULT_COLUMNS, "host_factor", "inherited_from"], rows)),
      origin,
      h("div", { class: "beside" }, h("div", { class: "card plot" }, legend, plot, tools), h("section", { class: "card", id: "steps" }, steps)),
      h("section", { id: "details" }, details),
    ];
  }

  /** A menu of the operations, and a search that lists those that match. */
  function finder(name) {
    const { operations } = Data.site;
    const kept = () => Object.fromEntries(["metric", "order", "scale", "from", "to", "q"].map((key) => [key, Route.get(key)]));
    const [matches, search] = [h("p", { id: "matches", role: "status" }), Controls.search(list)];
    function list() {
      const found = operations.map((each) => each.name).filter((each) => search.accepts(each));
      refill(matches, Route.get("q") !== "" && (found.length ? Parts.chips(found, kept()) : "No operation matches."));
    }
    list();
    const listed = operations.filter((each) => !each.generated || each.name === name);
    const menu = Controls.menu("operation", "Operation", listed.map((each) => [each.name, each.name]), name, (other) => {
      location.hash = Route.link("operation", other, kept());
    });
    return { controls: Controls.bar(search.node, menu), matches };
  }

  return async (context) => {
    const { machine } = context;
    const { operations } = Data.site;
    const measured = operations.filter((each) => machine.operations.includes(each.file));
    const name = context.name || (measured.find((each) => !each.wraps && !each.generated) ?? measured[0] ?? operations[0]).name;
    const operation = Data.named(name);
    if (!operation) throw new Notice("No such operation", `“${name}” is not in the suite. The overview lists them all.`);
    const [own, counted, sources, ...tables] = await Promise.all([
      load(context, operation), load(Data.counting(context), operation),
      operation.version !== undefined && !operation.generated && Data.sources().then((all) => all[name]),
      Waste.ofOperation(context, name), Details.conditions(context, operation), Details.pythons(context, operation),
    ]);
    const { stops } = own;
    const remedy = `${Parts.setting(machine)}asv run 'HEAD^!' -b ${name.split("(")[0]} && asv publish`;
    const borrowed = stops.length ? (await Data.borrowed(machine, stops.at(-1).hash)).get(name) : undefined;
    if (borrowed) stops.at(-1).results = Data.withBorrowed(stops.at(-1).results, borrowed);
    const about = [operation.wraps && `${operation.wraps}. ${operation.condition}.`,
      operation.is_throughput && "A time here is the wall time divided by the calls of all threads, so a higher one means less throughput.",
      operation.summary, operation.upstream_id && `In cuda-python's own suite: ${operation.upstream_id}.`,
      operation.generated && `One of the ${operation.generated}, called with made-up arguments.`, operation.version === undefined && "It is no longer in the suite."];
    const { controls, matches } = finder(name);
    return {
      title: name,
      isNull: machine.driver === "null" || stops.some(({ results }) => [...results.values()].some((result) => result.null_driver)),
      content: [
        h("div", { class: "split" }, Parts.heading(name, about.filter(Boolean).join(" "), Parts.origin(machine)), controls),
        matches,
        stops.length || counted.stops.length ? history(operation, own, counted) : Parts.empty("It has no results on this machine and branch.", operation.version !== undefined && remedy),
        tables, Details.skips(stops), sources && Details.sources(sources),
      ],
    };
  };
})();
