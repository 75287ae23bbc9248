"use strict";
// The Launch view's answer: every way to launch with the reader's arguments, the fastest first.

const Ranking = (() => {
  const [USUAL_COUNT, MOST_COUNT] = [16, 512];

  /** The value at `count` on the straight lines between points of [count, value]. There is none beyond them. */
  function between(points, count) {
    const next = points.findIndex(([at]) => at >= count);
    if (points[next]?.[0] === count) return points[next][1];
    if (next < 1) return undefined;
    const [[from, low], [to, high]] = [points[next - 1], points[next]];
    return low + ((high - low) * (count - from)) / (to - from);
  }

  /**
   * A way with its time. Where the suite does not time that many arguments, the time is an estimate.
   * The overhead grows evenly with their number, but C's own time does not, so the two are estimated apart.
   */
  function timed(way, count, found, timesInC) {
    const points = way.operations.map(([at, name]) => ({ at, name, result: found.get(name)?.get(way.layer) }))
      .filter(({ result }) => result?.overhead_ns !== undefined);
    const own = points.filter(({ at }) => way.own.includes(at));
    if (!own.length) return null;
    const exact = own.find(({ at }) => at === count);
    if (exact) return { ...way, ...exact, ns: exact.result.ns };
    const overhead = between(points.map(({ at, result }) => [at, result.overhead_ns]), count);
    const above = own.find(({ at }) => at > count) ?? own.at(-1);
    const ns = overhead + between(timesInC, count);
    return { ...way, ...above, ns: Number.isNaN(ns) ? undefined : ns, isEstimate: true };
  }

  function waysFor(kind, count, found) {
    const { ways, without_arguments: bare } = Data.site.launches;
    if (count === 0) {
      const results = [...found.get("launch.Empty") ?? []].filter(([layer, { ns }]) => Object.hasOwn(bare, layer) && ns !== undefined);
      return results.map(([layer, result]) => ({ layer, kind, name: "launch.Empty", form: "with no argument", code: bare[layer], result, ns: result.ns }));
    }
    const timesInC = Data.site.operations.filter((each) => each.arguments !== undefined)
      .map((each) => [each.arguments, found.get(each.name)?.get("c")?.ns]).filter(([, ns]) => ns !== undefined).sort((a, b) => a[0] - b[0]);
    return ways.filter((way) => [null, kind].includes(way.kind)).map((way) => timed(way, count, found, timesInC)).filter(Boolean);
  }

  const title = (way) => `${Format.layer(way.layer)}, ${way.form}`;

  function answer(ranked) {
    const sentence = (opening, way) => h("li", {}, opening, h("b", {}, title(way)), `, at ${way.isEstimate ? "about " : ""}`, h("b", {}, Format.time(way.ns)), ".");
    const packing = ranked.find((way) => way.kind !== null);
    return h("ul", { class: "card", id: "answer" }, sentence("The fastest is ", ranked[0]),
      packing && packing !== ranked[0] && sentence("If you pass the values anew with each launch, it is ", packing));
  }

  function tableRow(way, fastest) {
    const estimate = [h("span", { class: "value" }, `≈ ${Format.time(way.ns ?? 0)}`), h("small", {}, "estimated")];
    const time = way.ns === undefined ? h("span", { class: "note" }, `timed only up to ${way.at}`)
      : way.isEstimate ? estimate : Parts.value(way.result, Parts.METRICS.time);
    return h("tr", {},
      h("th", { scope: "row" }, h("b", {}, title(way)), h("small", {}, h("a", { href: Route.link("operation", way.name) }, way.name), Parts.borrowed(way.result))),
      h("td", {}, time),
      h("td", {}, way.ns !== undefined && way !== fastest && Format.time(way.ns - fastest.ns, true)),
      h("td", {}, h("code", {}, way.code)));
  }

  /** `found` has each operation's results at one commit. */
  function view(found, revisionControls) {
    const { kinds } = Data.site.launches;
    const body = h("div", {});

    function draw() {
      const typed = Route.get("arguments").trim();
      const count = typed === "" ? USUAL_COUNT : Number(typed);
      if (!Number.isInteger(count) || count < 0 || count > MOST_COUNT) return refill(body, Parts.empty(`Give a whole number of arguments from 0 to ${MOST_COUNT}.`));
      const ways = waysFor(Route.choice("kind", kinds), count, found);
      const ranked = ways.filter(({ ns }) => ns !== undefined).sort((a, b) => a.ns - b.ns);
      if (!ranked.length) return refill(body, Parts.empty("No launch with such arguments was timed at this commit."));
      const headers = ["Way", Parts.number("Time per launch"), Parts.number("Over the fastest"), ["Code", { class: "wide" }]];
      return refill(body, answer(ranked),
        Parts.table("Ways to launch", "stacked ways", headers, [...ranked, ...ways.filter(({ ns }) => ns === undefined)].map((way) => tableRow(way, ranked[0]))));
    }

    draw();
    return h("section", { id: "ranking", "aria-label": "Ways to launch" },
      Controls.bar(Controls.select("kind", "Kind of argument", kinds, draw), Controls.number("arguments", "Number of arguments", USUAL_COUNT, MOST_COUNT, draw), revisionControls),
      body,
      h("p", { class: "note" },
        "“Packed once” means that you build the array of pointers to the values beforehand, and reuse it. To change a value, you write to its place, which is not timed here. ",
        "“types” is a tuple that you make once, with an entry for each argument. ",
        "An estimate lies between the nearest numbers of arguments that were timed."),
      Parts.glossary([...found.values()].flatMap((results) => [...results.keys()])));
  }

  return { view };
})();
