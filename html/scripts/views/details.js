"use strict";
// What lies below an operation's chart: one commit's layers, its conditions and Pythons, the reasons for skips, and the source.

const Details = (() => {
  const { METRICS } = Parts;

  function calls(result) {
    const end = Parts.ended(result);
    if (end) return h("span", { class: end }, `${end}: ${result[end]}`);
    return [
      result.driver_calls && (result.driver_calls.length ? result.driver_calls.map((name) => [h("code", {}, name), " "]) : "none"),
      result.differs && h("small", { class: result.unfair && "failed" },
        `${result.unfair ? "Unfair pair. " : ""}Beside C, ${result.differs.kind}: ${result.differs.detail}`),
      result.exempt && h("small", {}, `Exempt from the budget: ${result.exempt}.`),
      result.never_quiet && h("small", {}, "The host was loud throughout, so these times may be off by a factor of two."),
      result.leaks && h("small", { class: "failed" }, `Leaks: ${Object.keys(result.leaks).join(", ")}`),
      result.modules !== undefined && h("small", {}, `Loads ${Format.plural(result.modules, "module")}.`),
    ];
  }

  /** As measured: the chart's correction for the host is no part of it. */
  function commit(stop) {
    const all = [...stop.results];
    const metrics = Object.values(METRICS).filter(({ keys }) => all.some(([, result]) => keys[0] in result));
    const cell = (result, metric) => metric.keys[0] in result
      && Parts.value(result, metric, metric === METRICS.overhead && Parts.standing(Parts.standingOf(result)));
    return [
      h("h2", {}, "At ", Parts.outside(stop.url, stop.name)),
      h("p", { class: "note" }, [Format.date(stop.date), stop.subject, Format.packages(stop.packages), !stop.heir && `measured ${(all[0]?.[1].measured ?? stop.measured).slice(0, 10)}`].filter(Boolean).join(" · "),
        stop.heir && ` · inherited from ${stop.heir}`, " · These are the figures of that one run, as measured."),
      Parts.table("Layers", "stacked layers",
        ["Layer", ...metrics.map(({ label }) => Parts.number(label)), ["Driver calls", { class: "wide" }]],
        all.map(([layer, result]) => h("tr", {}, h("th", { scope: "row" }, Parts.layer(layer), Parts.borrowed(result)),
          metrics.map((metric) => h("td", {}, cell(result, metric))), h("td", {}, calls(result))))),
    ];
  }

  /** Newest times side by side. An entry is a link, an overview's data, and an operation in it. */
  function beside(id, title, note, heading, entries, cell = (result) => Parts.value(result, METRICS.time)) {
    const found = entries.filter(([, data, name]) => Object.hasOwn(data.operations, name))
      .map(([link, data, name]) => ({ link, ...data.operations[name], point: data.points[data.operations[name].row] }))
      .filter(({ layers, outdated }) => !outdated && Object.values(layers).some((result) => "ns" in result));
    const layers = Data.inOrder([...new Set(found.flatMap((each) => Object.keys(each.layers).filter((layer) => "ns" in each.layers[layer])))]);
    const row = ({ link, point, layers: results }) => h("tr", {},
      h("th", { scope: "row" }, link, h("small", {}, `at ${point.name}`)),
      layers.map((layer) => h("td", {}, cell(results[layer]))));
    return found.length > 1 && h("section", { id }, h("h2", {}, title), h("p", { class: "note" }, note),
      Parts.table(title, "stacked launches", [heading, ...layers.map((layer) => Parts.number([Format.layer(layer), Parts.borrowed(found.map((each) => each.layers[layer]).find((result) => result?.environment))]))], found.map(row)));
  }

  /** The overview's data, with the layers that only another environment has timed. */
  async function withBorrowed(context) {
    const data = await Data.overview(context);
    const borrowed = data.newest === null ? new Map() : await Data.borrowed(context.machine, data.points[data.newest].hash);
    const joined = ([name, each]) => [name, each.row === data.newest ? { ...each, layers: { ...each.layers, ...Object.fromEntries(borrowed.get(name) ?? []) } } : each];
    return { ...data, operations: Object.fromEntries(Object.entries(data.operations).map(joined)) };
  }

  async function conditions(context, { name, wraps }) {
    const [data, plain] = [await withBorrowed(context), wraps ?? name];
    const family = [{ name: plain, condition: "In a tight loop" }, ...Data.site.operations.filter((each) => each.wraps === plain)];
    const entries = (isThroughput) => family.filter((each) => Boolean(each.is_throughput) === isThroughput)
      .map((each) => [h("a", { href: Route.link("operation", each.name) }, each.condition), data, each.name]);
    const rate = (result) => result?.ns > 0 && h("span", { class: "value" }, Format.rate(result.ns));
    return [
      beside("conditions", "Conditions", "Time per call. The budget judges only the tight loop.", "Condition", entries(false)),
      beside("throughput", "Throughput with threads", "Calls per second, of all threads together. Higher is better.", "Threads", entries(true), rate),
    ];
  }

  async function pythons(context, { name }) {
    const lines = Data.namesakes(context.machine)
      .map((machine) => ({ machine, branch: machine.branches.find((each) => each.name === context.branch.name) })).filter(({ branch }) => branch);
    const link = (machine) => [h("a", { href: Route.link("operation", name, { ...Data.address(machine), at: null }) }, `Python ${machine.python}`),
      " ", h("span", { class: "note" }, machine.environment)];
    return beside("pythons", "Pythons", "Time per call in each environment of this machine. They ran apart.", "Environment",
      await Promise.all(lines.map(async (line) => [link(line.machine), await Data.overview(line), name])));
  }

  /** `stops` are in the order of the branch. */
  function skips(stops) {
    const reasons = new Map();
    for (const stop of stops) {
      for (const [layer, result] of stop.results) {
        const end = Parts.ended(result);
        const key = JSON.stringify([layer, end, result[end]]);
        if (end && !reasons.has(key)) reasons.set(key, []);
        if (end) reasons.get(key).push(stop.name);
      }
    }
    const row = ([key, names]) => {
      const [layer, end, reason] = JSON.parse(key);
      return h("tr", {}, h("th", { scope: "row" }, Parts.layer(layer)),
        h("td", {}, names.length > 1 ? `${names.length} from ${names[0]} to ${names.at(-1)}` : names[0]),
        h("td", {}, h("span", { class: end }, end), `: ${reason}`));
    };
    return reasons.size > 0 && h("section", { id: "skips" }, h("h2", {}, "Skips and failures"),
      Parts.table("Skips and failures", "stacked layers", ["Layer", ["Commits", { class: "wide" }], ["Reason", { class: "wide" }]], [...reasons].map(row)));
  }

  function sources(found) {
    const code = (text) => text && h("pre", {}, h("code", {}, text));
    return h("section", { id: "sources" }, h("h2", {}, "Source"),
      h("div", { class: "sources" }, Data.inOrder(Object.keys(found)).map((layer) => h("div", { class: "card" },
        h("h3", {}, Parts.layer(layer)), code(found[layer].python), code(found[layer].c),
        found[layer].setup && h("details", {}, h("summary", {}, "Set-up, which is not timed"), code(found[layer].setup))))));
  }

  return { commit, conditions, pythons, skips, sources };
})();
