"use strict";
// What Compare says of one series. On one machine it reads that from the history's levels and findings.

const Reading = (() => {
  const key = (operation, layer) => JSON.stringify([operation, layer]);
  const tidy = (value) => Number(value.toPrecision(10));

  /** The first of these branches that has the commit's values, with each series' pooled levels and findings. */
  async function lineOf(machine, point, branches) {
    const commits = await Data.commits(machine);
    const each = branches.map((branch) => ({ branch, positions: new Map(Data.along(commits, branch).map((p) => [p.row, p.position])) }));
    const found = each.find(({ positions }) => positions.has(point.from));
    if (!found) return null;
    const [curves, cards] = await Promise.all([Data.levels, Data.changes].map((load) => load({ machine, branch: found.branch })));
    const findings = cards.flatMap(({ steps, ...card }) => Data.everyStep({ steps }).map((step) => ({ ...card, ...step, branch: found.branch.name })));
    return {
      ...found,
      position: found.positions.get(point.from),
      point: commits.points[point.from],
      curves: new Map(curves.map((curve) => [key(curve.operation, curve.layer), curve])),
      findings: Map.groupBy(findings, (finding) => key(finding.operation, finding.layer)),
    };
  }

  /** The last position that the ways to two commits share. */
  const fork = ([a, b]) => Math.min(a.position, b.position,
    a.branch === b.branch ? Infinity : Math.max(...[...a.positions].filter(([row]) => b.positions.has(row)).map(([, position]) => position)));

  /** A series' level at a side's commit: the pooled one that holds it, or else its own value without the host. */
  function levelOf({ line, results }, name, layer, { kind }) {
    const [levels, result] = [line?.curves.get(key(name, layer))?.[kind], results.get(name)?.get(layer)];
    const pooled = levels?.find(({ from, to }) => from <= line.position && line.position <= to);
    const value = result?.[{ time: "ns", track: "instructions", value: "value" }[kind]];
    if (pooled || !levels || value === undefined || (kind === "time" && result.never_quiet)) return pooled;
    return { value: kind === "time" ? value / Data.hostFactor(line.point, result) : value, commits: 1 };
  }

  /** The findings that surely lie between the two commits. Those on the base's own branch count the other way. */
  function findingsBetween(lines, name, layer, { kind }) {
    const start = fork(lines);
    return lines.flatMap((line, side) => (line.findings.get(key(name, layer)) ?? [])
      .filter((each) => each.kind === kind && each.position - each.commits >= start && each.position <= line.position)
      .map((each) => ({ ...each, rises: each.is_slower === Boolean(side) })));
  }

  /** Where a verdict was given on just the two sides' wheels, its sizes stand for their levels. */
  function pairedLevels({ verdict, before, after, holds_for: [first, last] }, [base, head]) {
    const isOfThese = verdict && base.branch === head.branch && [base, head].every(({ position }) => first <= position && position <= last);
    const ends = base.position < head.position ? [before, after] : [after, before];
    return Boolean(isOfThese) && ends.map((value) => ({ value, paired: true }));
  }

  const finding = (before, change, cause) =>
    ({ change: tidy(change), cause, ratio: Format.ratio(before, before + change), reading: !cause ? "no clear change" : change > 0 ? "higher" : "lower" });

  const isNotable = (before, change, metric) => Math.abs(change) > Math.abs(before) * Data.site.notable[metric.unit];

  /** The change is always the head's level less the base's. Only the history's findings give it a cause. */
  function ofOneMachine({ name, layer }, metric, sides) {
    const runs = sides.map(({ line }) => line?.curves.get(key(name, layer))?.runs).find(Boolean);
    const isSame = runs?.every((wheel) => sides[0].point.wheels[wheel] === sides[1].point.wheels[wheel]);
    const unchanged = isSame && (runs.length ? "same wheels" : `no ${Data.site.project} code`);
    const [own, c] = [layer, "c"].map((each) => sides.map((side) => levelOf(side, name, each, metric)));
    if (!own.every(Boolean) || (metric.signed && !c.every(Boolean))) return { reading: unchanged || "not judged" };
    const lines = sides.map(({ line }) => line);
    const between = findingsBetween(lines, name, layer, metric);
    const paired = between.length === 1 && pairedLevels(between[0], lines);
    const pooled = own.map((level, i) => ({ ...level, ...paired[i] }))
      .map((level, i) => ({ ...level, value: tidy(level.value - (metric.signed ? c[i].value : 0)) }));
    const change = pooled[1].value - pooled[0].value;
    const isNet = between.every(({ rises }) => rises === change > 0) || isNotable(own[0].value, change, metric);
    const alike = between.filter(({ rises, category }) => isNet && change && rises === change > 0 && (!isSame || category === "machine"));
    const category = ["step", "lead", "machine", "moved"].find((each) => alike.some((one) => one.category === each));
    const found = { ...finding(pooled[0].value, change, { step: "code", lead: "code", machine: "machine" }[category]), pooled, category, between, runs };
    return found.cause ? found : { ...found, reading: unchanged || (category ? "only moved" : found.reading) };
  }

  /** No history joins two machines, so their intervals decide. */
  function ofTwoMachines([old, now], metric, [base, head]) {
    const [a, b] = [old, now].map((result) => metric.keys.map((name) => result[name]));
    const apart = metric.unit !== "ns" || (Math.min(old.processes, now.processes) > 1 && (b[1] > a[2] || b[2] < a[1]));
    const cause = `${base.machine.name === head.machine.name ? "environment" : "machine"}${base.point.hash === head.point.hash ? "" : " or the code"}`;
    return finding(a[0], b[0] - a[0], apart && isNotable(a[0], b[0] - a[0], metric) ? cause : undefined);
  }

  function of(row, metric, sides) {
    const [old, now] = row.results;
    if (row.results.some((result) => result?.[metric.keys[0]] === undefined)) return {};
    if (old.version !== now.version) return { reading: "different versions" };
    if (sides[0].machine.driver !== sides[1].machine.driver) return { reading: "different drivers" };
    return sides[0].machine === sides[1].machine ? ofOneMachine(row, metric, sides) : ofTwoMachines(row.results, metric, sides);
  }

  return { lineOf, of };
})();
