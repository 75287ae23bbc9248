"use strict";
// A side of Compare as pip takes it: typed pins, a requirements file, `pip freeze` or a lock file.

const Pins = (() => {
  const [BINDINGS, CORE] = ["cuda-bindings", "cuda-core"];
  /** The packages that have calls. A side needs results for its pins of those. */
  const CALLED = [BINDINGS, CORE];
  /** It has no code, and requires the bindings of its own minor version. */
  const META = "cuda-python";
  const CLAUSE = /(===?|[<>]=?|[~!]=)\s*v?(\d[\w.+*]*)/gi;
  const REQUIREMENT = new RegExp(String.raw`^[\w.-]+\s*(?:\[[^\]]*\])?[\s(]*((?:${CLAUSE.source}[\s,]*)*)\)?$`, "i");

  const nameIn = (text) => (text.match(/^[\w.-]*/)[0]).toLowerCase().replace(/[-_.]+/g, "-");
  const order = (a, b) => [a, b].map((version) => version.toLowerCase().replace(/(\.0)+$/, "")).reduce((x, y) => x.localeCompare(y, "en", { numeric: true }));
  const startsWith = (version, start) => `${version}.`.startsWith(`${start}.`);
  const equals = (version, wanted) => (wanted.endsWith(".*") ? startsWith(version, wanted.slice(0, -2)) : order(version, wanted) === 0);

  const satisfies = (version, [operator, wanted]) => ({
    "!=": !equals(version, wanted),
    "<": order(version, wanted) < 0,
    "<=": order(version, wanted) <= 0,
    ">": order(version, wanted) > 0,
    ">=": order(version, wanted) >= 0,
    "~=": order(version, wanted) >= 0 && startsWith(version, wanted.replace(/\.[^.]*$/, "")),
  })[operator] ?? equals(version, wanted);

  /** The text's requirements, one each. Of a file, only those of the `known` packages are kept. */
  function entries(text, known) {
    const isOurs = (entry) => [...known, META].includes(nameIn(entry));
    if (/^\s*\[\[packages?\]\]/m.test(text)) {
      return [...text.matchAll(/^name = "(.+)"\s+version = "(.+)"/gm)].map(([, name, version]) => `${name}==${version}`).filter(isOurs);
    }
    const lines = text.replace(/(^|\s)#.*/g, "").replace(/\\\s*\n/g, " ").split("\n").map((line) => line.replace(/\s--hash.*|;.*/, "").trim()).filter(Boolean);
    if (lines.some((line) => /^(-[rc]|--requirement|--constraint)\b/.test(line))) {
      throw new Notice("It includes another file", "This file includes another, which the page cannot read. Paste the output of `pip freeze`.");
    }
    const local = lines.find((line) => /^(-e|--editable)\b.*cuda[-_](bindings|core|pathfinder)(\/?$|[[&\s])/.test(line));
    if (local) throw new Notice("That is no release", "One of the packages is installed from a path or a URL, and is no release.");
    return text.trim().includes("\n") ? lines.filter(isOurs) : lines.join("").split(/(?<=[\w*\]])[\s,]+(?=[a-z])/i).filter(Boolean);
  }

  /** For each package, its clauses as [operator, version]. */
  function parse(text, known) {
    const found = new Map();
    for (const entry of entries(text, known)) {
      const name = nameIn(entry);
      const written = entry.replace(/,$/, "").match(REQUIREMENT)?.[1];
      if (entry.includes("@")) throw new Notice("That is no release", `${name} comes from a path or a URL, and is no release.`);
      if (written === undefined) throw new Notice("That is no pin", `“${entry}” is no pin. Write each as PACKAGE==VERSION.`);
      const clauses = [...written.matchAll(CLAUSE)].map(([, operator, version]) => [name === META && operator === "==" && !version.includes("*") ? "~=" : operator, version]);
      const own = name === META ? BINDINGS : name;
      found.set(own, [...found.get(own) ?? [], ...clauses]);
    }
    if (!found.size) throw new Notice("It names no package", `That names none of ${known.join(", ")}.`);
    return [...found].sort();
  }

  /** The newest measured version that the clauses allow. A package with no calls may have another. */
  function settle([name, clauses], points, machine) {
    const exact = clauses.filter(([operator, version]) => operator.startsWith("==") && !version.includes("*")).map(([, version]) => version);
    if (exact.some((version) => order(version, exact[0]))) throw new Notice("A package is pinned twice", `A side has one version of ${name}.`);
    const measured = points.filter(({ packages }) => Object.hasOwn(packages, name)).map(({ packages }) => packages[name]);
    const found = measured.filter((version) => clauses.every((clause) => satisfies(version, clause))).sort(order).at(-1)
      ?? (measured.length > 0 && !CALLED.includes(name) && !Data.site.is_library && exact[0]);
    if (found) return [name, found];
    throw new Notice("No results for that pin", `${name}${clauses.map((clause) => clause.join("")).join(",")} has no results here from ${machine.name}.`);
  }

  /** The commit that has all of these pins. If several do, it is the release of one of them. */
  function having(points, pins) {
    const found = points.filter(({ packages }) => pins.every(([name, version]) => packages[name] === version));
    return found.findLast((point) => pins.some(([name]) => released(point) === name)) ?? found.at(-1);
  }

  /** The commit with the most of these pins, taken in their order. It has at least the first. */
  const closest = (points, pins) => (pins.length ? having(points, pins) ?? closest(points, pins.slice(0, -1)) : undefined);

  /** The package that a commit of the release history releases. */
  const released = ({ packages, subject }) => Object.keys(packages).find((name) => subject === `${name} ${packages[name]}`);

  /** The pins as [package, version], their text, and the commit that stands for them in a menu. */
  function locate(points, typed, machine) {
    const known = [...new Set(points.flatMap(({ packages }) => Object.keys(packages)))].sort();
    const pins = parse(typed, known).map((each) => settle(each, points, machine));
    const text = pins.map((pin) => pin.join("==")).join(",");
    const point = closest(points, pins);
    if (!point) throw new Notice("No results for that pin", `${text} has no results here from ${machine.name}.`);
    return { pins, text, point, isApart: !having(points, pins) };
  }

  function areMeasured(points, text, machine) {
    try {
      return Boolean(locate(points, text, machine));
    } catch (error) {
      if (error instanceof Notice) return false;
      throw error;
    }
  }

  const areIn = (text) => /[=<>\n]/.test(text.trim()) || [...CALLED, META].includes(nameIn(text.trim()));

  return { CALLED, areIn, areMeasured, closest, having, locate, released };
})();
