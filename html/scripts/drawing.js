"use strict";
// The SVG of a chart. Each layer has its own dash and marker, so none depends on its colour.

const Drawing = (() => {
  const MARKERS = new Map([
    ["c", "m-3-3h6v6h-6z"],
    ["bindings", "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0z"],
    ["core", "m0-4.5l4.2 7.5h-8.4z"],
    ["bindings_v2", "m0-4.5l4.5 4.5-4.5 4.5-4.5-4.5z"],
  ]);
  const OTHER_MARKER = "m0 4.5l4.2-7.5h-8.4z";
  const MARKER_ROOM_PX = 7;

  const style = (layer) => `layer-${MARKERS.has(layer) ? layer : "other"}`;
  const marker = (layer, x, y) => `M${x.toFixed(1)} ${y.toFixed(1)}${MARKERS.get(layer) ?? OTHER_MARKER}`;
  const path = (corners) => `M${corners.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;

  const swatch = (layer) => svg("svg", { class: `swatch ${style(layer)}`, width: 26, height: 12, "aria-hidden": "true" },
    svg("path", { class: "line", d: "M0 6h26" }), svg("path", { class: "marker", d: marker(layer, 13, 6) }));

  /** A line goes on over what was not measured. It breaks at null, and between versions. */
  function runs(points) {
    const found = [[]];
    for (const point of points) {
      const last = found.at(-1).at(-1);
      if (last && (point === null || (point && point.version !== last.version))) found.push([]);
      if (point) found.at(-1).push(point);
    }
    return found.filter((run) => run.length);
  }

  function line({ layer, points }, x, y, marked) {
    const pieces = runs(points);
    const edge = (run, key) => run.map((point) => [x(point.x), y(point[key] ?? point.y)]);
    const markers = (hollow) => pieces.flatMap((run) => run
      .filter((point) => Boolean(point.hollow) === hollow && (marked || run.length === 1))
      .map((point) => marker(layer, x(point.x), y(point.y)))).join("");
    const band = (run) => `${path([...edge(run, "high"), ...edge(run, "low").reverse()])}z`;
    return svg("g", { class: style(layer), "data-layer": layer },
      svg("path", { class: "band", d: pieces.map(band).join("") }),
      svg("path", { class: "line", d: pieces.map((run) => path(edge(run, "y"))).join("") }),
      svg("path", { class: "marker", d: markers(false) }),
      svg("path", { class: "marker hollow", d: markers(true) }));
  }

  /** The stops from `first` to `last` of a chart, as chart.js describes one. */
  function draw(chart, first, last, width) {
    const stops = chart.stops.slice(first, last + 1);
    const lines = chart.lines.map(({ layer, points }) => ({
      layer, points: stops.map((stop, i) => points[first + i] && { ...points[first + i], x: stop.x }),
    }));
    const [low, high] = [stops[0].x, stops.at(-1).x];
    const within = (entries) => (entries ?? []).filter((entry) => entry.x >= low && entry.x <= high);
    const narrow = width < 560;
    const tagged = within(chart.tags).length > 0;
    const box = { left: narrow ? 54 : 66, right: width - (tagged ? 34 : 16), top: tagged ? 78 : 16 };
    box.bottom = box.top + (narrow ? 230 : 330);
    const x = low === high ? () => (box.left + box.right) / 2 : Scales.linear(low, high, box.left + 12, box.right - 8);
    // One wild interval must not flatten the lines. It is cut off at the frame.
    const values = lines.flatMap(({ points }) => points.filter(Boolean))
      .flatMap((point) => [point.y, Math.min(point.high ?? point.y, point.y + Math.abs(point.y) / 4)]);
    const budget = chart.budget && values.some((value) => value > chart.budget / 4) ? [chart.budget] : [];
    const y = Scales.vertical([...values, ...budget], chart.log, box.bottom, box.top);
    const clamped = (value) => Math.min(Math.max(y.at(value), box.top), box.bottom);
    const across = (value, kind) => svg("path", { class: kind, d: `M${box.left} ${y.at(value)}H${box.right}` });
    const upright = (value, kind) => svg("path", { class: kind, d: `M${x(value)} ${box.top}V${box.bottom}` });
    const ticks = chart.ticks(stops, Math.max(Math.floor((box.right - box.left) / 95), 2));
    const node = svg("svg", { width, height: box.bottom + 46, "aria-hidden": "true" },
      y.ticks.map((tick) => [
        across(tick, tick === 0 ? "axis" : "grid"),
        svg("text", { class: "y", x: box.left - 8, y: y.at(tick) + 4 }, Format.round(tick, chart.unit)),
      ]),
      Scales.apart(ticks, x, Math.max(...ticks.map(({ label }) => label.length)) * 7 + 6).map((tick) => [
        svg("path", { class: "axis", d: `M${x(tick.x)} ${box.bottom}v5` }),
        svg("text", { class: "x", x: x(tick.x), y: box.bottom + 19 }, tick.label),
      ]),
      svg("text", { class: "x", x: (box.left + box.right) / 2, y: box.bottom + 40 }, chart.axis),
      Scales.apart(within(chart.tags), x, 17).map((tag) => [
        upright(tag.x, "grid"),
        svg("text", { class: tag.strong ? "tag strong" : "tag", transform: `translate(${x(tag.x) + 3} ${box.top - 5}) rotate(-62)` },
          tag.label.length > 14 ? `${tag.label.slice(0, 4)}…${tag.label.slice(-8)}` : tag.label),
      ]),
      within(chart.breaks).map((rule) => [
        upright(rule.x, "rule"), svg("text", { class: "rule-label", x: x(rule.x) - 5, y: box.top + 14 }, rule.label),
      ]),
      lines.map((each) => line(each, x, clamped, stops.length * MARKER_ROOM_PX <= box.right - box.left)),
      budget.map((value) => [
        across(value, "rule"), svg("text", { class: "rule-label", x: box.left + 46, y: y.at(value) - 5 }, "budget"),
      ]));
    return { node, box, x };
  }

  return { draw, swatch, style, path };
})();
