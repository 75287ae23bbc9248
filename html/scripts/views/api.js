"use strict";
// The generated operations: a few lines for each sort of name, and one list to search.

const Api = (() => {
  const FIRST_ROWS = 100;
  const COLUMNS = ["machine", "driver", "revision", "operation", "layer", "instructions", "ns", "standing"];
  const ORDERS = [["", "Costliest"], ["name", "Name"]];

  function tableRow(call, newest, points) {
    const point = points[call.row];
    return h("tr", {},
      h("th", { scope: "row" }, Parts.operation(call.operation, { metric: call.instructions === null ? "time" : "instructions" }),
        point !== newest && h("small", {}, `as of ${point.name}`)),
      h("td", {}, call.instructions !== null && Format.count(call.instructions)),
      h("td", {}, call.ns !== null && Format.time(call.ns), call.standing === "over" && [" ", Parts.standing("over")]));
  }

  function listing({ calls, points }, newest, machine) {
    const [body, tally] = [h("div", {}), Parts.tally()];
    const filter = Controls.filter(calls.map((call) => call.operation), () => draw());
    const headers = ["Operation", Parts.number("Instructions"), Parts.number("Time")];
    let shown = [];

    function draw(most = FIRST_ROWS) {
      shown = calls.filter((call) => filter.accepts(call.operation, call.layer, call.operation.replace("_", "."), Data.named(call.operation).generated));
      if (Route.choice("sort", ORDERS)) shown.sort((a, b) => a.operation.localeCompare(b.operation));
      tally.textContent = `${shown.length} of ${Format.plural(calls.length, "call")}`;
      const showAll = () => (draw(Infinity), body.querySelectorAll("tbody a")[most].focus());
      refill(body, shown.length ? [
        Parts.table("Calls", "stacked layers", headers, shown.slice(0, most).map((call) => tableRow(call, newest, points))),
        shown.length > most && h("button", { type: "button", class: "unfold", onclick: showAll }, `Show all ${shown.length}`),
      ] : Parts.noMatch("No call matches.", filter));
    }

    draw();
    const rows = () => shown.map((call) => ({ ...call, machine: machine.name, driver: "null", revision: points[call.row].name }));
    return h("section", { id: "calls" },
      Controls.bar(filter.nodes, Controls.select("sort", "Sort by", ORDERS, () => draw()), tally, Csv.button(`api-${machine.name}`, COLUMNS, rows)), body);
  }

  const nothing = (machine) => Parts.empty("No results for the whole API are stored here. This measures them:",
    `${Parts.setting(machine)}asv run 'HEAD^!' -b api && asv publish`);

  return async (context) => {
    const own = await Data.generated(context);
    const source = own.calls.length ? context : Data.counting(context);
    const [data, { machine }] = [await Data.generated(source), source];
    const newest = Object.values(data.points).reduce((a, b) => (a && a.date > b.date ? a : b), null);
    const about = "Each driver function, struct and member of core, called once with made-up arguments. There is no C twin, so a call can be shown over the budget, but never within it.";
    return {
      title: "The whole API",
      isNull: true,
      content: [
        Parts.heading("The whole API", about, newest && [h("b", {}, Format.packages(newest.packages)), ` · ${machine.cpu}`]),
        newest ? [
          Parts.counted(context.machine, machine),
          h("ul", { class: "card", id: "answer" }, data.sentences.map((sentence) => h("li", {}, Summary.sentence(sentence)))),
          listing(data, newest, machine),
        ] : nothing(context.machine),
      ],
    };
  };
})();
