"use strict";
// A side of Compare as a lock file gives it: cuda-bindings==13.1.1,cuda-core==0.5.0.

const Pins = (() => {
  const CORE = "cuda-core";
  const sameVersion = (a, b) => [a, b].map((version) => version?.toLowerCase().replace(/^v|(\.0)+$/g, "")).reduce((x, y) => x === y);

  /** As [package, version] pairs. They may be typed in any way that pip takes, between commas or blanks. */
  function parse(text) {
    const parts = text.replace(/\s*==\s*/g, "==").split(/[\s,]+/).filter(Boolean);
    const pins = parts.map((part) => {
      const [, name, version] = part.match(/^([\w.-]+)==([\w.+]+)$/) ?? [];
      if (!name) throw new Notice("That is no pin", `“${part}” is no pin. Write each as PACKAGE==VERSION.`);
      return [name.toLowerCase().replace(/[-_.]+/g, "-"), version];
    });
    return pins.sort();
  }

  /** The commit that has all of these pins. If several do, it is the release of one of them. */
  function having(points, pins) {
    const found = points.filter(({ packages }) => pins.every(([name, version]) => Object.hasOwn(packages, name) && sameVersion(packages[name], version)));
    return found.findLast((point) => pins.some(([name]) => released(point) === name)) ?? found.at(-1);
  }

  /** The package that a commit of the release history releases. */
  const released = ({ packages, subject }) => Object.keys(packages).find((name) => subject === `${name} ${packages[name]}`);

  /**
   * The commit for these pins, with their text. If they were never measured together, `point` has
   * the pinned bindings and `core` the pinned core.
   */
  function locate(points, text, machine) {
    const pins = parse(text);
    const [twice] = pins.find(([name, version], i) => name === pins[i + 1]?.[0] && !sameVersion(version, pins[i + 1][1])) ?? [];
    if (twice) throw new Notice("A package is pinned twice", `A side has one version of ${twice}.`);
    const lacking = pins.find((pin) => !having(points, [pin]));
    if (lacking) throw new Notice("No results for that pin", `${lacking.join("==")} has no results here from ${machine.name}.`);
    const words = pins.map(([name, version]) => `${name}==${having(points, [[name, version]]).packages[name]}`);
    const found = { pins: [...new Set(words)].join(","), point: having(points, pins) };
    if (found.point) return found;
    const core = pins.filter(([name]) => name === CORE);
    return { ...found, point: having(points, pins.slice(0, 1)), core: core.length ? having(points, core) : undefined };
  }

  return { areIn: (text) => text.includes("=="), locate, released };
})();
