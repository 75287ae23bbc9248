"use strict";
// A line chart that is read and zoomed by mouse, touch and keyboard.
//
// A chart has: `label`, `unit`, `axis` (the text below it), `log`, `stops` ([{x}] in order), `lines`
// ([{layer, points}], with an entry of `points` for each stop), `ticks(stops, most)` and
// `describe(index)`. It may have `tags`, `breaks`, `budget`, `range`, `selected`, `onPick`, `onZoom`.

const Chart = (() => {
  const DRAG_PX = 8;

  function create(chart) {
    const end = chart.stops.length - 1;
    let [first, last] = chart.range ?? [0, end];
    let [selected, cursor, drawn, dragFrom] = [chart.selected, null, null, null];
    const canvas = h("div", {});
    const [mark, guide, brush] = ["mark", "guide", "brush"].map((kind) => h("div", { class: kind, hidden: true }));
    const tip = h("div", { class: "tip", "aria-live": "polite" });
    const node = h("div", {
      class: "chart", id: "chart", tabindex: 0, role: "application", "aria-roledescription": "chart",
      "aria-label": `${chart.label}. Arrow keys move along it.`,
    }, mark, canvas, guide, brush, tip);

    const offset = (event) => event.clientX - node.getBoundingClientRect().left;
    const pixel = (index) => drawn.x(chart.stops[index].x);

    function nearest(px) {
      let best = first;
      for (let i = first; i <= last; i++) if (Math.abs(pixel(i) - px) <= Math.abs(pixel(best) - px)) best = i;
      return best;
    }

    function span(element, from, to = from) {
      const { top, bottom } = drawn.box;
      element.hidden = false;
      Object.assign(element.style, {
        left: `${Math.min(from, to)}px`, width: `${Math.abs(to - from)}px`, top: `${top}px`, height: `${bottom - top}px`,
      });
    }

    function point(index) {
      cursor = index;
      guide.hidden = true;
      refill(tip, index !== null && chart.describe(index));
      if (index === null) return;
      const px = pixel(index);
      span(guide, px);
      const left = px > node.clientWidth / 2 ? px - tip.offsetWidth - 14 : px + 14;
      tip.style.left = `${Math.max(Math.min(left, node.clientWidth - tip.offsetWidth), 0)}px`;
      tip.style.top = `${drawn.box.top + 8}px`;
    }

    function draw() {
      if (!node.clientWidth) return;
      drawn = Drawing.draw(chart, first, last, node.clientWidth);
      refill(canvas, drawn.node);
      mark.hidden = true;
      if (selected >= first && selected <= last) span(mark, pixel(selected) - 5, pixel(selected) + 5);
      point(cursor !== null && cursor >= first && cursor <= last ? cursor : null);
    }

    function show(from, count) {
      const size = Math.min(Math.max(count, 1), end);
      first = Math.min(Math.max(from, 0), end - size);
      last = first + size;
      chart.onZoom?.(first === 0 && last === end ? null : [first, last]);
      draw();
    }

    /** Round the cursor, or the selected commit if that is in view. */
    function zoom(factor) {
      const centre = cursor ?? (selected >= first && selected <= last ? selected : (first + last) / 2);
      const size = Math.ceil((last - first) * factor);
      show(Math.round(centre - size / 2), size);
    }

    function pick(index) {
      if (!chart.onPick) return;
      selected = index;
      chart.onPick(index);
      draw();
    }

    function move(index) {
      cursor = Math.min(Math.max(index, 0), end);
      if (cursor < first || cursor > last) show(cursor < first ? cursor : cursor - (last - first), last - first);
      else point(cursor);
    }

    const start = () => (selected >= first && selected <= last ? selected : last);
    const keys = new Map([
      ["ArrowLeft", () => move(cursor === null ? start() : cursor - 1)],
      ["ArrowRight", () => move(cursor === null ? start() : cursor + 1)],
      ["Home", () => move(0)],
      ["End", () => move(end)],
      ["Enter", () => cursor !== null && pick(cursor)],
      ["Escape", () => point(null)],
      ...(chart.onZoom ? [["+", () => zoom(0.5)], ["=", () => zoom(0.5)], ["-", () => zoom(2)], ["0", () => show(0, end)]] : []),
    ]);
    const dragging = (event) => dragFrom !== null && Math.abs(offset(event) - dragFrom) > DRAG_PX;
    const stopDrag = () => ([dragFrom, brush.hidden] = [null, true]);
    const listeners = {
      keydown(event) {
        if (!keys.has(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
        event.preventDefault();
        keys.get(event.key)();
      },
      pointerdown(event) {
        if (event.button !== 0) return;
        if (chart.onZoom) dragFrom = offset(event);
        node.setPointerCapture(event.pointerId);
        point(nearest(offset(event)));
      },
      pointermove(event) {
        if (dragging(event)) span(brush, dragFrom, Math.min(Math.max(offset(event), 0), node.clientWidth));
        point(nearest(offset(event)));
      },
      pointerup(event) {
        if (event.button !== 0) return;
        if (dragging(event)) {
          const ends = [nearest(dragFrom), nearest(offset(event))];
          show(Math.min(...ends), Math.abs(ends[1] - ends[0]));
        } else pick(nearest(offset(event)));
        stopDrag();
      },
      pointercancel: stopDrag,
      pointerleave: (event) => event.pointerType === "mouse" && point(null),
      // On a phone the tip takes room. Taking it away would move the link that is being tapped.
      blur: () => getComputedStyle(tip).position === "absolute" && point(null),
    };
    for (const [name, listener] of Object.entries(listeners)) node.addEventListener(name, listener);

    let width = 0;
    const observer = new ResizeObserver(() => {
      if (!node.isConnected) observer.disconnect();
      else if (node.clientWidth !== width) {
        width = node.clientWidth;
        requestAnimationFrame(draw); // drawing changes the height, which must not happen in here
      }
    });
    observer.observe(node);

    const button = (id, text, onclick) => h("button", { type: "button", id, onclick }, text);
    return {
      node,
      draw,
      buttons: [
        button("earlier", "Earlier", () => show(first - Math.ceil((last - first) / 2), last - first)),
        button("later", "Later", () => show(first + Math.ceil((last - first) / 2), last - first)),
        button("zoom-in", "Zoom in", () => zoom(0.5)),
        button("zoom-out", "Zoom out", () => zoom(2)),
        button("zoom-all", "All", () => show(0, end)),
      ],
    };
  }

  /** A checkbox for each layer. The URL's `hide` lists those that are off. */
  function legend(layers, changed) {
    return h("fieldset", { class: "legend" }, h("legend", { class: "unseen" }, "Layers"), layers.map((layer) =>
      Controls.check(`layer-${layer}`, Parts.layer(layer), shows(layer), (on) => {
        Route.set({ hide: layers.filter((each) => (each === layer ? !on : !shows(each))).join(",") });
        changed();
      })));
  }

  const shows = (layer) => !Route.get("hide").split(",").includes(layer);

  /** A tooltip's line for each layer that has a value or a reason. */
  const readings = (results, metric) => h("dl", {}, [...results].map(([layer, result]) => {
    const value = Parts.value(result, metric);
    return value && [h("dt", {}, Parts.layer(layer)), h("dd", {}, value)];
  }));

  /** A result as a point of a line. Null is a gap; undefined is passed over. */
  function pointOf(result, metric) {
    const [y, low, high] = metric.keys.map((key) => result?.[key]);
    if (y === undefined) return Parts.ended(result) ? null : undefined;
    return { y, low, high, version: result.version };
  }

  return { create, legend, shows, readings, pointOf };
})();
