"use strict";
// Form controls. Most stand for one key of the URL: they start from it, write it, and call `changed`.

const Controls = (() => {
  const field = (id, label, control) => h("div", { class: `field ${id}` }, h("label", { for: id }, label), control);

  const writer = (key, changed) => (value) => {
    Route.set({ [key]: value });
    changed();
  };

  /** Options are [value, label]. */
  const menu = (id, label, options, chosen, picked) =>
    field(id, label, h("select", { id, onchange: (event) => picked(event.target.value) },
      options.map(([value, text]) => h("option", { value, selected: value === chosen }, text))));

  const select = (key, label, options, changed) =>
    menu(key, label, options, Route.choice(key, options), writer(key, changed));

  const tabs = (key, label, options, changed, chosen = Route.choice(key, options)) =>
    h("fieldset", { class: "tabs" }, h("legend", {}, label), h("div", {}, options.map(([value, text]) =>
      h("label", {}, h("input", {
        type: "radio", name: key, id: `${key}-${value}`, checked: value === chosen,
        onchange: () => writer(key, changed)(value),
      }), h("span", {}, text)))));

  const check = (id, label, checked, toggled) =>
    h("label", { class: "check" },
      h("input", { type: "checkbox", id, checked, onchange: (event) => toggled(event.target.checked) }), label);

  /** A search box and a menu of families. `accepts` takes an operation's name, and more text to search. */
  function filter(names, changed) {
    const families = [...new Set([...names.map(Format.family), Route.get("family")])].filter(Boolean);
    const options = [["", "All"], ...families.sort().map((name) => [name, name])];
    const search = h("input", {
      type: "search", id: "q", value: Route.get("q"), placeholder: "Name or call", autocomplete: "off",
      oninput: (event) => writer("q", changed)(event.target.value),
    });
    const family = select("family", "Family", options, changed);
    return {
      nodes: [field("q", "Search", search), family],
      accepts(name, ...more) {
        const text = [name, ...more.flat()].join(" ").toLowerCase();
        return ["", Format.family(name)].includes(family.lastChild.value)
          && search.value.toLowerCase().split(/\s+/).every((word) => text.includes(word));
      },
    };
  }

  /** A machine with results from several environments is listed once for each. */
  function machines(id, label, chosen, picked) {
    const all = Data.site.machines;
    const options = all.map((m) => [m.folder, Data.hasNamesake(m) ? `${m.name}, ${m.environment}` : m.name]);
    return menu(id, label, options, chosen.folder, (folder) => {
      const machine = all.find((each) => each.folder === folder);
      picked(machine, Data.hasNamesake(machine) ? machine.environment : null);
    });
  }

  /** Newest first. */
  const revisions = (id, label, points, chosen, picked) =>
    menu(id, label, [...points].reverse().map((point) => [
      point.hash,
      `${point.name} · ${Format.date(point.date)}${point.tags.length ? "" : ` · ${point.subject.slice(0, 50)}`}`,
    ]), chosen.hash, (hash) => picked(points.find((point) => point.hash === hash)));

  const bar = (...children) => h("div", { class: "controls" }, children);

  return { menu, select, tabs, check, filter, machines, revisions, bar };
})();
