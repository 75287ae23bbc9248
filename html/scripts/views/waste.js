"use strict";
// The ranking of `cuda-overhead why REV`, and the part of it that one operation pays.

const Waste = (() => {
  const FIRST_CALLS = 4;
  const COLUMNS = ["revision", "driver", "package", "rank", "kind", "what", "place", "function", "score", "name", "instructions", "share", "ns", "everyday", "comes_within_budget"];

  /** A ranking belongs to a build, so every machine's pages have it. */
  const rankingFor = ({ machine, branch }) => Data.site.rankings.find((each) => each.subject === machine.subject && each.branch === branch?.name);

  const where = ({ place, function: name, other_lines: more }) => [
    h("code", {}, place.split(/(?<=[/.])/).map((part) => [part, h("wbr")])),
    place !== name && h("small", {}, `in ${name}`, more.length > 0 && `, and ${Format.plural(more.length, "more line")} of that file`),
  ];

  const amounts = ({ instructions, share, ns }) => [
    h("td", {}, Format.count(instructions)), h("td", {}, `${Math.round(100 * share)}%`), h("td", {}, ns !== undefined && ["about ", Format.time(ns)]),
  ];
  const AMOUNTS = ["Instructions", "Of the call", "Time"];

  function card(entry) {
    const body = h("div", {});
    function draw(most) {
      const rows = entry.series.slice(0, most).map((saving) => h("tr", {},
        h("th", { scope: "row" }, Parts.operation(saving.operation),
          h("small", {}, [Format.layer(saving.layer), saving.everyday && "an everyday call", saving.comes_within_budget && "then within the budget"].filter(Boolean).join(", "))),
        amounts(saving)));
      const showAll = () => (draw(Infinity), body.querySelectorAll("tbody a")[most].focus());
      refill(body, Parts.table(`What each call would save at ${entry.place}`, "stacked layers", ["Call", ...AMOUNTS.map(Parts.number)], rows),
        entry.series.length > most && h("button", { type: "button", class: "unfold", onclick: showAll }, `Show all ${entry.series.length}`));
    }
    draw(FIRST_CALLS);
    return h("article", { class: "card waste" }, h("h2", {}, `${entry.rank}. ${entry.what}`), h("p", {}, where(entry)), body);
  }

  function listing({ entries, kinds }, ranking) {
    const [body, sums, tally] = [h("div", { id: "entries" }), h("div", { id: "kinds" }), Parts.tally()];
    const packages = [...new Set(entries.map((entry) => entry.package))].map((name) => [name, name]);
    const sorts = [["", "Any"], ...new Map(kinds.map(({ kind, what }) => [kind, what]))];
    const search = Controls.search(draw);
    let shown = [];

    function draw() {
      const [chosen, kind] = [Route.choice("package", packages), Route.choice("kind", sorts)];
      const own = entries.filter((entry) => entry.package === chosen);
      shown = own.filter((entry) => ["", entry.kind].includes(kind)
        && entry.series.some(({ operation, layer }) => search.accepts(operation, layer, entry.place, entry.function, entry.what)));
      tally.textContent = `${shown.length} of the first ${Format.plural(own.length, "place")}`;
      refill(body, shown.length ? shown.map(card) : Parts.empty("No place matches."));
      refill(sums, h("h2", {}, `All places of ${chosen}, by kind`),
        Parts.table("By kind", "stacked layers", ["Kind", ...["Places", "Calls", "Share of the score"].map(Parts.number)],
          kinds.filter((each) => each.package === chosen).map(({ what, places, calls, share }) => h("tr", {},
            h("th", { scope: "row" }, what), h("td", {}, Format.count(places)), h("td", {}, Format.count(calls)), h("td", {}, `${Math.round(100 * share)}%`)))));
    }

    draw();
    const rows = () => shown.flatMap(({ series, ...entry }) => series.map((saving) => ({ ...entry, ...saving, revision: ranking.name, driver: "null" })));
    return [
      Controls.bar(Controls.tabs("package", "Package", packages, draw), Controls.select("kind", "Kind", sorts, draw), search.node, tally, Csv.button("waste", COLUMNS, rows)),
      body, sums,
    ];
  }

  async function view(context) {
    const ranking = rankingFor(context);
    const about = ranking && `The places in the source that would save the most instructions if they cost nothing. An everyday call counts ${ranking.weight} times, and the variants of one call count once. Work of no known kind may well be needed.`;
    return {
      title: "What to fix",
      isNull: true,
      content: [
        Parts.heading("What to fix", about, ranking && [h("b", {}, Format.packages(ranking.packages)), " · ", Parts.outside(ranking.url, ranking.name), ` · ${ranking.cpu}`]),
        ranking ? listing(await Data.ranking(ranking), ranking)
          : Parts.empty("No ranking is stored for this branch. This makes one:", `${context.machine.repo_setting}cuda-overhead why HEAD && asv publish`),
      ],
    };
  }

  /** The section of an operation's page, or nothing if no ranking has the operation. */
  async function ofOperation(context, name) {
    const [ranking, family] = [rankingFor(context), Format.family(name)];
    const file = ranking && new Map(ranking.families).get(family);
    const rows = file && new Map(Object.entries(await Data.places(ranking, file))).get(name);
    return rows && h("section", { id: "places" },
      h("h2", {}, "Where its cost goes"),
      h("p", { class: "note" }, `Its dearest places at ${ranking.name}, counted on the null driver. `, h("a", { href: Route.link("waste") }, "See the ranking over all calls"), "."),
      Parts.table("Places", "stacked layers", ["Layer", ["What", { class: "wide" }], ["Where", { class: "wide" }], ...AMOUNTS.map(Parts.number)],
        rows.map((row) => h("tr", {}, h("th", { scope: "row" }, Parts.layer(row.layer)), h("td", {}, row.what), h("td", {}, where(row)), amounts(row)))));
  }

  return { view, ofOperation };
})();
