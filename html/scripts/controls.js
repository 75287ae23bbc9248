"use strict";
// Form controls. Most stand for one key of the URL: they start from it, write it, and call `changed`.

const Controls = (() => {
  const field = (id, label, control) => h("div", { class: `field ${id}` }, h("label", { for: id }, label), control);

  const writer = (key, changed) => (value) => {
    Route.set({ [key]: value });
    changed();
  };

  /** Options are [value, label], and may have a longer name too. */
  const menu = (id, label, options, chosen, picked) =>
    field(id, label, h("select", { id, onchange: (event) => picked(event.target.value) },
      options.map(([value, text, title]) => h("option", { value, title, selected: value === chosen }, text))));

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

  const number = (id, label, value, most, typed) =>
    field(id, label, h("input", { type: "number", id, min: 0, max: most, value, oninput: (event) => typed(event.target.value) }));

  /** A search box. `accepts` takes an operation's name, a row's layer if it has one, and more text to search. */
  function search(changed) {
    const box = h("input", {
      type: "search", id: "q", value: Route.get("q"), placeholder: "Name, series or call", autocomplete: "off",
      oninput: (event) => writer("q", changed)(event.target.value),
    });
    function accepts(name, layer, ...more) {
      const series = box.value.trim().toLowerCase().match(/^(\S+)\.(?:time|track)_(\w+)(\(.*\))?$/);
      if (series) {
        const [, operation, typedLayer, parameters] = series;
        const isOperation = parameters ? name.toLowerCase() === operation + parameters : name.toLowerCase().split("(")[0] === operation;
        if (isOperation) return !layer || layer === typedLayer;
      }
      const { summary, upstream_id: id, wraps, condition, calls: own = [] } = Data.named(name) ?? {};
      const calls = [...own, ...(Data.named(wraps)?.calls ?? [])];
      const text = Data.loosely([name, layer, summary, id, condition, ...calls, ...more.flat(2)].join(" "));
      // A call is typed with its arguments, and after a name of the reader's own: `e.is_done`.
      const words = Data.loosely(box.value).replace(/\(.*(\)|$)/, " ").split(/\s+/);
      return words.every((word) => text.includes(word) || calls.includes(word.split(".").at(-1)));
    }
    /** Whether a word of the search names that family, whose rows are otherwise left out. */
    const asksFor = (family) => Route.get("family") === family
      || box.value.toLowerCase().split(/\s+/).some((word) => word.length > 2 && family.includes(word.split(".")[0]));
    return { node: field("q", "Search", box), accepts, asksFor };
  }

  /** The same with a menu of families. */
  function filter(names, changed) {
    const families = [...new Set([...names.map(Format.family), Route.get("family")])].filter(Boolean);
    const family = select("family", "Family", [["", "All"], ...families.sort().map((name) => [name, name])], changed);
    const { node, accepts, asksFor } = search(changed);
    return {
      nodes: [node, family],
      asksFor,
      accepts: (name, ...more) => ["", Format.family(name)].includes(family.lastChild.value) && accepts(name, ...more),
    };
  }

  /** An entry by its GPU, and by what sets its environment apart from the machine's others. */
  function shortName(machine) {
    const others = Data.namesakes(machine).filter((other) => other !== machine);
    const added = machine.layers.filter((layer) => others.some((other) => other.python === machine.python && !other.layers.includes(layer)));
    return [
      machine.gpu?.replace(/^NVIDIA |[ -]\d+GB.*/g, "") ?? "No GPU",
      others.some(({ python }) => python !== machine.python) && `Python ${machine.python}`,
      added.length > 0 && `with ${added.map(Format.layer).join(", ")}`,
    ].filter(Boolean).join(", ");
  }

  /** Those of one history. A machine with results from several environments is listed once for each. */
  function machines(id, label, subject, chosen, picked) {
    const all = Data.site.machines.filter((each) => each.subject === subject);
    const fullName = (machine) => (Data.namesakes(machine).length > 1 ? `${machine.name}, ${machine.environment}` : machine.name);
    const isClear = (machine) => all.filter((other) => shortName(other) === shortName(machine)).length === 1;
    const text = (machine) => `${Data.isOwn(machine) ? "This machine: " : ""}${(isClear(machine) ? shortName : fullName)(machine)}`;
    const options = all.map((machine) => [machine.folder, text(machine), fullName(machine)]);
    return menu(id, label, options, chosen?.folder, (folder) => picked(all.find((machine) => machine.folder === folder)));
  }

  /**
   * A menu with the newest first, and a box to type one in. With `pins`, the box also takes those: {text, picked}.
   * While it shows why it has refused a text, the page hides whatever has the class "answers".
   */
  function revisions(id, label, points, chosen, picked, pins) {
    const refusal = h("p", { class: "refusal failed", id: `${id}-refusal`, role: "alert" });
    function take(text) {
      if (pins && Pins.areIn(text)) return pins.picked(text);
      const found = points.find((point) => Data.is(point, text));
      if (found || !text.trim()) return found && picked(found);
      throw new Notice("No such revision", `“${text.trim()}” has no results here.`);
    }
    function typed() {
      refill(refusal);
      try {
        take(box.value);
      } catch (error) {
        if (!(error instanceof Notice)) throw error;
        refill(refusal, error.detail);
      }
    }
    const onkeydown = (event) => event.key === "Enter" && !event.shiftKey && (event.preventDefault(), typed());
    const placeholder = pins && !Data.site.is_library ? "A tag, a hash, pins, or a pasted requirements file" : "Tag or hash";
    // Only a textarea keeps the lines of a pasted file apart.
    const box = h("textarea", { id: `${id}-typed`, rows: 1, cols: 11, spellcheck: "false", placeholder, "aria-describedby": refusal.id, onchange: typed, onkeydown, onpaste: () => setTimeout(typed) }, pins?.text);
    const text = (point) => [point.name, Format.date(point.date), !point.tags.length && point.subject.slice(0, 50)].filter(Boolean).join(" · ");
    return [
      menu(id, label, [...points].reverse().map((point) => [point.hash, text(point)]), chosen.hash, (hash) => picked(points.find((point) => point.hash === hash))),
      h("div", { class: `field ${id}-typed` }, h("label", { for: box.id }, "Or type it"), box, refusal),
    ];
  }

  const bar = (...children) => h("div", { class: "controls" }, children);

  return { menu, select, tabs, check, number, search, filter, machines, revisions, bar };
})();
