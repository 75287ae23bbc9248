"use strict";
// The Launch view's answer: every way to launch with the reader's arguments, the fastest first.
// It adds up the price list that analysis/timing/launch_prices.py has made.

const Ranking = (() => {
  const [USUAL_COUNT, MOST_COUNT, MOST_NAMED] = [16, 512, 4];
  const COLUMNS = ["signature", "way", "prepared", "estimated_ns", "over_fastest_ns", "tie", "code"];

  /** What so many arguments add. It is NaN beyond the last tier. */
  function charge(tiers, count) {
    if (count > (tiers.at(-1)?.[0] ?? 0)) return NaN;
    return tiers.reduce((sum, [to, ns], i) => sum + ns * Math.max(Math.min(count, to) - (tiers[i - 1]?.[0] ?? 0), 0), 0);
  }

  /** The line of code for a signature, which is a list of {kind, count}. */
  function code({ call, forms }, signature) {
    const [values, types] = [[], []];
    for (const { kind, count } of signature) {
      const [{ converter, c_type: type }, { letter }] = [forms[kind], Data.site.launches.kinds.find(({ name }) => name === kind)];
      const names = count > MOST_NAMED ? [] : Array.from({ length: count }, (_, i) => `${letter}${values.length + i + 1}`);
      const many = `${letter}s${signature.length > 1 ? values.length + 1 : ""}`;
      values.push(...(names.length ? names.map((name) => (converter ? `${converter}(${name})` : name)) : [converter ? `*map(${converter}, ${many})` : `*${many}`]));
      types.push(...(names.length ? names.map(() => type) : [`*[${type}] * ${count}`]));
    }
    const tuple = (items) => `(${items.join(", ")}${items.length === 1 ? "," : ""})`;
    const line = call.replace("VALUES", values.join(", ")).replace("TUPLE", tuple(values));
    return call.includes("types") ? `types = ${tuple(types)}  # once\n${line}` : line;
  }

  /** The ways that take this signature. One whose `ns` is NaN was not timed with such arguments. */
  function priced(signature, prices) {
    const counts = [...Map.groupBy(signature, ({ kind }) => kind)].map(([kind, own]) => [kind, own.reduce((sum, { count }) => sum + count, 0)]);
    const driver = prices.driver_ns + charge(prices.driver_tiers, counts.reduce((sum, [, count]) => sum + count, 0));
    const takes = ({ forms, only_with: only }) => (counts.length ? counts.every(([kind]) => Object.hasOwn(forms, kind)) : !Object.keys(forms).length)
      && (only?.some((kind) => counts.some(([own]) => own === kind)) ?? true);
    return Data.site.launches.ways.map((way, i) => ({ ...way, price: prices.ways[i] })).filter((way) => way.price && takes(way)).map((way) => ({
      ...way,
      title: `${Format.layer(way.layer)}, ${way.words}`,
      code: code(way, signature),
      ns: counts.reduce((sum, [kind, count]) => sum + charge(way.price.tiers[kind], count), driver + way.price.fixed_ns),
    }));
  }

  /** Private ways come after the public ones, and those without a time last. */
  function ranked(ways, { tie_ns: tie }) {
    const place = (way) => (Number.isNaN(way.ns) ? 2 : Number(Boolean(way.is_private)));
    const sorted = ways.toSorted((a, b) => place(a) - place(b) || a.ns - b.ns);
    if (!sorted.length || place(sorted[0]) > 0) return [];
    return sorted.map((way) => ({ ...way, over: way.ns - sorted[0].ns, isTie: place(way) === 0 && way.ns - sorted[0].ns <= tie }));
  }

  function sentence(opening, ways) {
    const tied = ways.filter(({ isTie }) => isTie);
    const untimed = ways.filter((way) => Number.isNaN(way.ns) && !way.is_private);
    const names = (some) => some.map(({ title }, i) => [i > 0 && " and ", h("b", {}, title)]);
    return tied.length > 0 && h("li", {}, opening, tied.length > 1 ? "it is a tie between " : "the fastest is ", names(tied),
      ", at about ", h("b", {}, Format.time(tied[0].ns)), ".", untimed.length > 0 && [" Not timed with such arguments: ", untimed.map(({ title }) => title).join("; "), "."]);
  }

  function table(id, title, ways) {
    const row = (way, i) => h("tr", {},
      h("th", { scope: "row" }, h("b", {}, way.title), way.is_private && h("small", {}, "a private API")),
      h("td", {}, Number.isNaN(way.ns) ? h("span", { class: "note" }, "not timed") : h("span", { class: "value" }, `≈ ${Format.time(way.ns)}`)),
      h("td", {}, i > 0 && !Number.isNaN(way.ns) && [Format.time(way.over, true), way.isTie && h("small", {}, "a tie")]),
      h("td", {}, h("pre", {}, h("code", {}, way.code))));
    const headers = [title, Parts.number("Time per launch"), Parts.number("Over the first"), ["Code", { class: "wide" }]];
    return ways.length > 0 && h("div", { id }, Parts.table(title, "stacked ways", headers, ways.map(row)));
  }

  /** The URL has the kinds and their numbers as two lists. */
  function typedSignature() {
    const [kinds, counts] = ["kind", "arguments"].map((name) => Route.get(name).split(","));
    const known = Data.site.launches.kinds.map(({ name }) => name);
    return kinds.map((kind, i) => ({ kind: known.includes(kind) ? kind : known[0], count: counts[i]?.trim() || String(i ? 1 : USUAL_COUNT) }));
  }

  /** A menu and a number for each run of arguments of one kind. */
  function editor(changed) {
    const [node, parts] = [h("div", { class: "signature" }), typedSignature()];
    const options = Data.site.launches.kinds.map(({ name, words }) => [name, words]);
    function save() {
      Route.set({ kind: parts.map(({ kind }) => kind).join(), arguments: parts.map(({ count }) => count).join() });
      changed();
    }
    const button = (id, text, edit) => h("button", { type: "button", id, onclick: () => (edit(), save(), draw(), node.querySelector(".controls:last-child select").focus()) }, text);
    function draw() {
      refill(node, parts.map((part, i) => Controls.bar(
        Controls.menu(`kind${i || ""}`, i ? "And then" : "Kind of argument", options, part.kind, (kind) => save((part.kind = kind))),
        Controls.number(`arguments${i || ""}`, "Number of arguments", part.count, MOST_COUNT, (count) => save((part.count = count || "0"))),
        parts.length > 1 && button(`remove${i}`, "Remove", () => parts.splice(i, 1)),
        i === parts.length - 1 && button("add", "Add another kind", () => parts.push({ kind: "floats", count: "1" })))));
    }
    draw();
    return node;
  }

  /** Returns the section, and a function that gives its rows for a CSV. */
  function view(prices, revisionControls, remedy) {
    const body = h("div", { class: "answers" });
    let rows = [];

    function draw() {
      const parts = typedSignature().map(({ kind, count }) => ({ kind, count: Number(count) }));
      rows = [];
      if (parts.some(({ count }) => !Number.isInteger(count) || count < 0) || parts.reduce((sum, { count }) => sum + count, 0) > MOST_COUNT) {
        return refill(body, Parts.empty(`Give a whole number of arguments, from 0 to ${MOST_COUNT} in all.`));
      }
      const signature = parts.filter(({ count }) => count > 0);
      const ways = prices ? priced(signature, prices) : [];
      const [plain, prepared] = [false, true].map((wanted) => ranked(ways.filter((way) => Boolean(way.is_prepared) === wanted), prices ?? {}));
      if (!plain.length) return refill(body, Parts.empty("No launch with such arguments was timed at this commit.", remedy));
      rows = [...plain, ...prepared].map((way) => ({
        ...way,
        signature: signature.map(({ kind, count }) => `${count} ${kind}`).join(", "), way: way.title, prepared: Boolean(way.is_prepared), tie: way.isTie,
        ...(!Number.isNaN(way.ns) && { estimated_ns: Math.round(way.ns), over_fastest_ns: Math.round(way.over) }), ns: undefined,
      }));
      return refill(body,
        h("ul", { class: "card", id: "answer" }, sentence("With plain values, ", plain), sentence("If you prepare them beforehand, ", prepared)),
        table("plain", "With plain values", plain), table("prepared", "Prepared beforehand", prepared));
    }

    draw();
    const node = h("section", { id: "ranking", "aria-label": "Ways to launch" },
      h("div", { class: "split" }, editor(draw), Controls.bar(revisionControls)),
      body,
      h("p", { class: "note" },
        "Each time is an estimate: C's time for so many arguments, and the way's overhead for each kind, fitted to the numbers of them that were timed. ",
        "“Packed once” means that you build the array of pointers to the values beforehand, and reuse it. To change a value, you write to its place, which is not timed here."));
    return { node, rows: () => rows };
  }

  return { COLUMNS, view };
})();
