// Draws a profile. render/causes/profile_page.py has decided all that it says.

(() => {
  const profile = JSON.parse(document.getElementById("data").textContent);
  const ROW_PX = 24;
  const MOST_ROWS = 15;

  const colours = new Map([
    ["driver", "var(--c)"],
    ["waiting", "var(--unsure)"],
    ["runtime", "var(--bindings-v2)"],
    ["cuda.bindings", "var(--bindings)"],
    ["cuda.core", "var(--core)"],
    ["own code", "var(--good)"],
    ["", "var(--edge)"],
  ]);
  const spare = ["var(--other)", "var(--bad)", "#0e9db5", "#c2539a"];
  for (const [number, name] of Object.keys(profile.packages).filter((each) => !colours.has(each)).entries()) {
    colours.set(name, spare[number % spare.length]);
  }
  const painted = (name) => `--spender: ${colours.get(name) ?? spare[0]};`;

  const time = (seconds) => (seconds < 0.01 ? `${Format.count(seconds * 1e3)}\u00a0ms` : Format.time(seconds * 1e9));
  const percent = (part, whole) => (100 * part / whole).toFixed(1);
  const numeric = (text) => h("td", { class: "number" }, text);
  const sizes = ({ seconds, margin }) =>
    [time(seconds), `${percent(seconds, profile.seconds)}% ± ${percent(margin, profile.seconds)}`].map(numeric);

  function shares(packages, whole) {
    const parts = Object.entries(packages);
    const label = parts.map(([name, seconds]) => `${name} ${time(seconds)}`).join(", ");
    return h("div", { class: "shares", role: "img", "aria-label": label, title: label },
      parts.map(([name, seconds]) => h("span", { style: `${painted(name)} width: ${percent(seconds, whole)}%` })));
  }

  function table(label, headers, rows, kind) {
    const isNumber = (header) => ["Time", "Share", "Of it waiting", "Line"].includes(header);
    return h("div", { class: "scrolling", role: "group", "aria-label": label, tabindex: 0 },
      h("table", { class: kind },
        h("thead", {}, h("tr", {}, headers.map((each) => h("th", { scope: "col", class: isNumber(each) && "number" }, each)))),
        h("tbody", {}, rows)));
  }

  const section = (id, title, ...content) => h("section", { id }, h("h2", {}, title), content);
  const row = (name, ...cells) => h("tr", {}, h("th", { scope: "row" }, name), cells);

  const anchors = new Map(profile.excerpts.map(({ file }, number) => [file, `file-${number}`]));
  function place({ file, line }) {
    const text = `${file}:${line}`;
    return anchors.has(file) ? h("a", { href: `#${anchors.get(file)}-${line}` }, text) : text;
  }

  const split = () => section("split", "Where the time goes",
    shares(profile.packages, profile.seconds),
    table("Packages", ["Spent by", "Time", "Share"], profile.package_names.map(([key, name]) =>
      row([h("span", { class: "swatch", style: painted(key) }), name],
        sizes({ seconds: profile.packages[key], margin: profile.margins[key] })))));

  const advice = () => section("advice", "What to do",
    profile.advice.length
      ? h("ol", { class: "advice" }, profile.advice.map((each, number) => h("li", {}, place(each), ": ",
        profile.recommendations[number].split("`").map((text, part) => (part % 2 ? h("code", {}, text) : text)))))
      : h("p", {}, profile.no_advice));

  const bar = (site, sites) => h("td", { class: "bar-cell" }, site && shares(site.packages, sites[0].seconds));

  const sites = () => profile.sites.length > 0 && section("sites", "Your lines, each with all that it calls",
    table("Your lines", ["Place", "Time", "Share", "Split"], profile.sites.slice(0, MOST_ROWS).map((site) =>
      row([place(site), h("small", {}, h("code", {}, site.text))], sizes(site), bar(site, profile.sites)))));

  const startUp = () => profile.start_up_sites.length > 0 && section("start-up", "Your lines in start-up and compiling",
    table("Start-up", ["Place", "Time", "Split"], profile.start_up_sites.slice(0, MOST_ROWS).map((site) =>
      row([`${site.file}:${site.line}`, h("small", {}, h("code", {}, site.text))],
        numeric(time(site.seconds)), bar(site, profile.start_up_sites)))));

  function excerpt({ file, lines }) {
    const sampled = new Map(profile.sites.filter((site) => site.file === file).map((site) => [site.line, site]));
    return [h("h3", {}, file), table(`Source of ${file}`, ["Line", "Time", "Share", "Split", "Text"], lines.map(([line, text], index) =>
      h("tr", { id: `${anchors.get(file)}-${line}`, class: index > 0 && lines[index - 1][0] < line - 1 && "gap" },
        h("th", { scope: "row", class: "number" }, String(line)),
        sampled.has(line) ? sizes(sampled.get(line)) : [h("td"), h("td")],
        bar(sampled.get(line), profile.sites),
        h("td", {}, h("code", {}, text)))), "source")];
  }
  const source = () => profile.excerpts.length > 0 && section("source", "The source with its costs", profile.excerpts.map(excerpt));

  const libraries = () => profile.library_lines.length > 0 && section("libraries", "Inside libraries, without the driver",
    table("Libraries", ["Place", "Time", "Share"], profile.library_lines.slice(0, MOST_ROWS).map((each) =>
      row([h("span", { class: "swatch", style: painted(each.package) }), each.line ? `${each.file}:${each.line}` : each.function,
        h("small", {}, h("code", {}, each.line ? each.text : each.file))], sizes(each)))));

  const driver = () => profile.driver_functions.length > 0 && section("driver", "Driver functions",
    table("Driver functions", ["Function", "Time", "Share", "Of it waiting"], profile.driver_functions.map((each) =>
      row(each.name, sizes(each), numeric(time(each.waiting_seconds))))));

  /** Callers are above their callees. A click makes a box as wide as the graph. */
  function flames() {
    const graph = h("div", { class: "flame" });
    const pointed = h("p", { id: "pointed", class: "note" });
    const label = (box) => (box.line ? `${box.name} (${box.file}:${box.line})` : box.name);

    function draw(boxes, zoomed) {
      const slack = zoomed.seconds * 1e-6;
      const overlaps = (box) => box.start < zoomed.start + zoomed.seconds - slack && box.start + box.seconds > zoomed.start + slack;
      const shown = boxes.filter((box) => overlaps(box) && box.seconds > zoomed.seconds / 400);
      graph.style.height = `${(1 + shown.reduce((deepest, box) => Math.max(deepest, box.depth), 0)) * ROW_PX}px`;
      refill(graph, shown.map((box) => {
        const left = Math.max(0, box.start - zoomed.start) / zoomed.seconds;
        const about = `${label(box)}: ${time(box.seconds)}, ${percent(box.seconds, boxes[0].seconds)}%${box.package && `, ${box.package}`}`;
        const tell = () => refill(pointed, about);
        return h("button", {
          type: "button",
          class: [box.depth > 0 && !box.line && "native", box === zoomed && "zoomed"].filter(Boolean).join(" "),
          title: about,
          style: `${painted(box.package)} top: ${box.depth * ROW_PX}px; left: ${100 * left}%; width: ${100 * Math.min(1, box.seconds / zoomed.seconds)}%`,
          onclick: () => {
            draw(boxes, box);
            graph.querySelector(".zoomed").focus({ preventScroll: true });
          },
          onmouseover: tell,
          onfocus: tell,
        }, label(box));
      }));
    }

    const show = ({ boxes }) => draw(boxes, boxes[0]);
    show(profile.flames[0]);
    return section("flame", "Flame graph",
      h("p", { class: "note" }, "Python and native frames together, with the native ones in italics. Click a box to zoom in, and one above it to zoom out."),
      h("div", { class: "controls" }, h("fieldset", { class: "tabs" }, h("legend", {}, "Phase"), h("div", {}, profile.flames.map((flame, number) =>
        h("label", {}, h("input", { type: "radio", name: "phase", checked: number === 0, onchange: () => show(flame) }), h("span", {}, flame.phase)))))),
      pointed, graph);
  }

  if (profile.null_label) refill(document.getElementById("null-label"), profile.null_label).hidden = false;
  refill(document.getElementById("main"),
    h("div", { class: "heading" }, h("h1", {}, profile.headline), profile.context.map((text) => h("p", {}, text))),
    profile.notes.map((text) => h("p", { class: "warning" }, text)),
    !profile.is_too_short && [split(), advice(), sites(), source()],
    profile.flames.length > 0 && flames(),
    !profile.is_too_short && [libraries(), driver()],
    startUp());
})();
