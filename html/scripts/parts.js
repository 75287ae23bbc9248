"use strict";
// What several views show.

const Parts = (() => {
  const MOST_CHIPS = 60;
  const STANDINGS = { over: ["▲", "over"], uncertain: ["◆", "may be over"], under: ["✓", "within"], exempt: ["–", "exempt"] };

  const LAYERS = new Map([
    ["c", "is the same driver calls, made from C."],
    ["bindings", "is cuda.bindings.driver, which mirrors the C API."],
    ["core", "is cuda.core, the Pythonic API."],
    ["bindings_v2", "is cuda.bindings._v2.driver, a newer form of the bindings that raises on errors. It is still private, so it may change."],
    ["pathfinder", "is cuda.pathfinder, which finds NVIDIA's libraries, headers and programs."],
    ["cupy", "is that library's own way to do the job."],
  ]);

  /** What each choice of "Show" reads from a result. */
  const METRICS = {
    time: { label: "Time", kind: "time", unit: "ns", keys: ["ns", "low", "high"] },
    overhead: { label: "Over C", kind: "time", unit: "ns", keys: ["overhead_ns", "overhead_low", "overhead_high"], signed: true },
    instructions: { label: "Instructions", kind: "track", unit: "instructions", keys: ["instructions"] },
    value: { label: "Other values", kind: "value", unit: "value", keys: ["value"] },
  };

  /** Only http and https addresses reach a page: see model/commits.py. */
  const outside = (url, ...text) => (url ? h("a", { href: url, rel: "noopener" }, text) : text);

  function command(text) {
    const code = h("code", {}, text);
    async function copy({ target }) {
      getSelection().selectAllChildren(code);
      try {
        await navigator.clipboard.writeText(text);
        target.textContent = "Copied";
      } catch { // a page served over plain http has no clipboard
        target.textContent = "Selected";
      }
      setTimeout(() => (target.textContent = "Copy"), 1500);
    }
    return h("div", { class: "command" }, code, h("button", { type: "button", onclick: copy }, "Copy"));
  }

  /** Headers are text, or [content, attributes]. On a phone, each row of a "stacked" table is a card. */
  function table(label, kind, headers, rows) {
    const cells = headers.map((header) => (Array.isArray(header) ? header : [header, {}]));
    const head = h("tr", {}, cells.map(([content, more]) => h("th", { scope: "col", ...more }, content)));
    for (const row of rows) {
      [...row.children].forEach((cell, column) => {
        cell.dataset.label = head.children[column].textContent;
        cell.classList.add(...head.children[column].classList);
      });
    }
    return h("table", { class: kind, "aria-label": label }, h("thead", {}, head), h("tbody", {}, rows));
  }

  const ended = (result) => (result?.failed !== undefined ? "failed" : result?.skipped !== undefined ? "skipped" : null);

  const rough = (result) => result.processes < Data.site.enough;

  /** A value with its interval below it, or why there is none. */
  function value(result, metric, ...beside) {
    const [middle, low, high] = metric.keys.map((key) => result?.[key]);
    if (middle === undefined) {
      const end = ended(result);
      return end && h("span", { class: end, title: result[end] }, end);
    }
    const spread = result.processes > 1 ? Format.range(low ?? 0, high ?? 0) : "one process";
    return [
      h("span", { class: "reading" }, h("span", { class: "value" }, Format.amount(middle, result.unit ?? metric.unit, metric.signed)), beside),
      low !== undefined && h("small", {}, spread, rough(result) && result.processes > 1 && ", rough"),
    ];
  }

  return {
    METRICS,
    outside,
    command,
    table,
    ended,
    value,
    number: (text) => [text, { class: "number" }],
    /** "value" is offered only for a suite that has such benchmarks. */
    metrics: (...names) => names.filter((name) => name !== "value" || Data.site.operations.some(({ unit }) => unit))
      .map((name) => [name, METRICS[name].label]),
    standing: (name) => h("span", { class: `badge ${name}` },
      h("span", { "aria-hidden": "true" }, STANDINGS[name][0]), ` ${STANDINGS[name][1]}`),
    metricOf: (kind) => (kind === "track" ? "instructions" : kind),
    /** Where a result stands against the budget, if it has an overhead. */
    standingOf: (result) => (result?.exempt ? "exempt" : result?.budget),
    operation: (name, changes) => h("a", { class: "name", href: Route.link("operation", name, changes) },
      name.split(/(?<=\.)/).map((part) => [part, h("wbr")])),
    layer: (name) => h("span", { class: "layer" }, Drawing.swatch(name), Format.layer(name)),
    /** Says what these layers are. */
    glossary: (layers) => h("p", { class: "note", id: "layers" },
      [...LAYERS].filter(([name]) => layers.includes(name)).map(([name, text]) => [h("b", {}, Format.layer(name)), ` ${text} `])),
    /** Says so if a result is from another environment than the chosen one. */
    borrowed: (result) => result?.environment !== undefined && h("small", { title: result.environment }, `from a run of its own, of ${result.measured.slice(0, 10)}`),
    heading: (title, ...lines) =>
      h("div", { class: "heading" }, h("h1", { tabindex: -1 }, title), lines.map((line) => line && h("p", {}, line))),
    empty: (text, remedy) => h("div", { class: "empty" }, h("p", {}, text), remedy && command(remedy)),
    /** Told to a screen reader when it changes. */
    tally: () => h("p", { class: "tally", role: "status" }),
    /** In place of a list that the filters have emptied. It links to the operations that the search does find. */
    noMatch(text, filter) {
      const names = Route.get("q") ? Data.site.operations.map(({ name }) => name).filter((name) => filter.accepts(name)) : [];
      return Parts.empty([text, names.length > 0 && [" These operations do: ", Parts.chips(names)]]);
    },
    chips: (names, changes) => [
      names.slice(0, MOST_CHIPS).map((name) => h("span", { class: "chip" }, Parts.operation(name, changes))),
      names.length > MOST_CHIPS && ` and ${names.length - MOST_CHIPS} more`,
    ],
    /** What a command starts with, to measure what this machine's results are of. */
    setting: (machine) => machine.repo_setting + (machine.driver === "null" ? "CUDA_OVERHEAD_DRIVER=null " : ""),
    /** The hardware, whether it is the reader's own, and when a commit was measured on it. */
    origin: (machine, point) => [
      Data.isOwn(machine) && h("b", { class: "chip" }, "This machine"), Format.hardware(machine), point && ` · measured ${point.measured.slice(0, 10)}`,
    ],
    /** How a URL names a commit. */
    key: (point) => (point.tags[0] === point.word ? point.word : point.hash.slice(0, 12)),

    noTimes: (machine, pattern = "time_") => Parts.empty("No times are stored here. This measures them:",
      `${Parts.setting(machine)}asv run 'HEAD^!' -b ${pattern} && asv publish`),
    noCounts: (machine) => Parts.empty("No instruction counts are stored for this. They need Valgrind and the null driver.",
      `${machine.repo_setting}CUDA_OVERHEAD_DRIVER=null asv run 'HEAD^!' -b track_ && asv publish`),
    /** Says so if the counts on a machine's page are those of another. */
    counted: (machine, counting) => counting !== machine && h("p", { class: "note", id: "counted" },
      `Counts belong to a build and a Python, and to no machine. These were made on the null driver with Python ${counting.python}, and are stored under ${counting.name}.`),
  };
})();
