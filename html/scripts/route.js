"use strict";
// The URL holds the whole state of a view: #/view/name?key=value. docs/reference/dashboard.md lists the keys.

const Route = (() => {
  const LINE = ["subject", "machine", "environment", "branch"];
  const SHARED = [...LINE, "at"];
  /** Where the reader last was in each view of each line. */
  const places = new Map();
  /** The values in the URL that a view has filled in, and the reader did not choose. */
  const assumed = new Map();
  const placeKey = (view, params) => JSON.stringify([view, ...LINE.map((key) => params.get(key))]);

  function decoded(text) {
    try {
      return decodeURIComponent(text);
    } catch {
      return text;
    }
  }

  function read() {
    const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
    const params = new URLSearchParams(query);
    const stock = path.match(/^([^/]+)\.(time|track)_\w+$/);
    if (stock) { // a link to asv's own page for a series, from another tool
      const kept = new URLSearchParams([...params].filter(([key]) => SHARED.includes(key)));
      kept.set("metric", stock[2] === "time" ? "time" : "instructions");
      return { view: "operation", name: decoded(stock[1]), params: kept };
    }
    const [view, ...name] = path.replace(/^\//, "").split("/");
    const renamed = new Map([["", "overview"], ["summarylist", "overview"], ["regressions", "changes"]]);
    return { view: renamed.get(view) ?? view, name: decoded(name.join("/")), params };
  }

  function href({ view, name, params }, changes) {
    const query = new URLSearchParams(params);
    for (const [key, value] of Object.entries(changes)) {
      if (value == null || value === "") query.delete(key);
      else query.set(key, value);
    }
    return `#/${view}${name ? `/${encodeURIComponent(name)}` : ""}${String(query) && `?${query}`}`;
  }

  /** To another view, of the same line and revision. */
  function link(view, name = "", changes = {}) {
    const params = [...read().params].filter(([key]) => SHARED.includes(key));
    return href({ view, name, params }, changes);
  }

  const get = (key) => read().params.get(key) ?? "";

  /** To a view as the reader left it, at the revision that is selected now. */
  function resume(view) {
    const last = places.get(placeKey(view, read().params));
    if (!last) return link(view);
    if ((last.params.get("at") ?? "") === get("at")) return href(last, {});
    const stale = [...assumed].filter(([key, value]) => last.params.get(key) === value).map(([key]) => [key, null]);
    return href(last, { ...Object.fromEntries(stale), at: get("at"), head: null, commit: null });
  }

  /** Note a change that the view draws itself. It adds no step to the browser's history. */
  function set(changes) {
    history.replaceState(history.state, "", href(read(), changes));
    const now = read();
    places.set(placeKey(now.view, now.params), now);
    dispatchEvent(new Event("routeset"));
  }

  return {
    read,
    link,
    resume,
    get,
    set,
    /** Fill in a default that follows from the selected revision. */
    assume: (key, value) => get(key) || (assumed.set(key, value), set({ [key]: value })),
    /** For a place that could not be drawn. */
    forget: () => places.delete(placeKey(read().view, read().params)),
    /** One of the options, which are [value, label]. The first is the default. */
    choice: (key, options) => (options.find(([value]) => value === get(key)) ?? options[0])[0],
    here: (changes) => href(read(), changes),
    /** Have the view drawn anew. */
    go: (changes) => (location.hash = href(read(), changes)),
    /** What Back restores, but a link does not hold: how far the page is scrolled and unfolded. */
    keep: (key, value) => history.replaceState({ ...history.state, [key]: value }, ""),
    kept: (key) => history.state?.[key],
  };
})();
