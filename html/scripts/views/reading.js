"use strict";
// Looks up what Compare shows of each series. analysis/history/plateaus.py has decided it.

const Reading = (() => {
  const key = (...parts) => JSON.stringify(parts);
  const tidy = (value) => Number(value.toPrecision(10));

  /**
   * The commit of `machine` that has a side's wheels of the packages in `runs`. That is the side's own
   * commit, unless the side is pins, or is a release that only another machine has.
   */
  function pointFor(side, machine, points, runs) {
    const among = (pins) => runs.flatMap((name) => pins.filter(([own]) => own === name));
    if (side.pins && among(side.pins).length) return (machine === side.machine ? Pins.closest : Pins.having)(points, among(side.pins));
    return points.find(({ hash }) => hash === side.point.hash)
      ?? (machine.subject === "releases" && runs.length ? Pins.having(points, among(Object.entries(side.point.packages))) : undefined);
  }

  /** Loads a side from one machine's history. It gives the side's end of any series. */
  async function load(side, machine) {
    const [commits, { groups, curves }] = await Promise.all([Data.commits(machine), Data.curves(machine)]);
    const points = machine === side.machine ? side.points : commits.points.filter(Data.usable).sort((a, b) => a.date - b.date);
    async function place({ runs, builds }) {
      const point = pointFor(side, machine, points, runs);
      return point ? { point, build: builds?.[point.row], results: await Data.at(machine, point), levels: await Data.levels(machine, point) } : {};
    }
    const [own, ...places] = await Promise.all([{ runs: [] }, ...groups].map(place));
    const numbers = new Map(curves.map(({ operation, layer, kind }, number) => [key(operation, layer, kind), number]));
    const layers = Map.groupBy(curves, ({ operation }) => operation);

    function end(name, layer, { kind, signed }) {
      const curve = curves[numbers.get(key(name, layer, kind))];
      const { point, build, results, levels } = curve ? places[curve.group] : own;
      const [level, c] = [layer, "c"].map((each) => levels?.[numbers.get(key(name, each, kind))]);
      const hasLevel = level && (!signed || (c && layer !== "c"));
      const runs = curve ? groups[curve.group].runs : [];
      return {
        machine, point, curve, build, runs,
        result: results?.get(name)?.get(layer),
        level: hasLevel ? { ...level, less: signed ? c.value : 0 } : undefined,
        instead: (side.pins ?? []).filter(([own, version]) => point && runs.includes(own) && point.packages[own] !== version).map(([own]) => [own, point.packages[own] ?? "none"]),
      };
    }
    return { end, layersOf: (name) => [...(layers.get(name) ?? []).map(({ layer }) => layer), ...own.results?.get(name)?.keys() ?? []] };
  }

  /** The findings that lead to one plateau and not to the other. Those of the base are turned round. */
  function between(curve, plateaus) {
    const [old, now] = plateaus.map(({ branch, passed }) => curve.findings[branch].slice(0, passed).map((each) => ({ ...each, branch })));
    const only = (own, others) => own.filter(({ id }) => !others.some((other) => other.id === id));
    const turned = (each) => ({ ...each, before: each.after, after: each.before, paired: each.paired?.toReversed() });
    return [...only(old, now).map(turned).reverse(), ...only(now, old)];
  }

  const change = (before, after, cause) => ({
    change: tidy(after - before), cause, ratio: Format.ratio(before, after), reading: !cause ? "no clear change" : after > before ? "higher" : "lower",
  });

  /** Each figure is a level or, where a verdict was given on just these two builds, that verdict's. */
  function ofOneMachine(ends) {
    const [{ curve, runs }, builds] = [ends[0], ends.map(({ build }) => build)];
    const [from, to] = ends.map(({ level }) => curve.plateaus[level.plateau]);
    if (from.method !== to.method) return { reading: "not compared: measured in different ways" };
    const found = between(curve, [from, to]);
    const paired = found.length === 1 && key(found[0].paired) === key(builds) && [found[0].before, found[0].after];
    const pooled = ends.map(({ level }, i) => ({ value: tidy((paired[i] ?? level.value) - level.less), runs: level.runs, paired: Boolean(paired) }));
    const [old, now] = pooled.map(({ value }) => value);
    const cause = Data.site.causes.find((each) => (to.sums[each] - from.sums[each]) * (now - old) > 0 && (builds[0] !== builds[1] || each === "machine"));
    const steps = cause === "code" ? found.filter(({ category }) => ["step", "lead"].includes(category)) : [];
    const isLead = steps.length > 0 && steps.every(({ category, before, after }) => category === "lead" || (after - before) * (now - old) < 0);
    const read = { ...change(old, now, cause === "moved" ? undefined : cause), pooled, steps, isLead, runs };
    if (!read.cause && builds[0] === builds[1]) return { ...read, reading: runs.length ? "same wheels" : `no ${Data.site.project} code` };
    return cause === "moved" ? { ...read, reading: "only moved" } : read;
  }

  /** No history joins two machines, so their intervals decide. */
  function ofTwoMachines([base, head], metric) {
    const [a, b] = [base, head].map(({ result }) => metric.keys.map((name) => result[name]));
    const isApart = metric.unit !== "ns" || (Math.min(base.result.processes, head.result.processes) > 1 && (b[1] > a[2] || b[2] < a[1]));
    const isNotable = Math.abs(b[0] - a[0]) > Math.abs(a[0]) * Data.site.notable[metric.unit];
    const cause = `${base.machine.name === head.machine.name ? "environment" : "machine"}${base.point.hash === head.point.hash ? "" : " or the code"}`;
    return change(a[0], b[0], isApart && isNotable ? cause : undefined);
  }

  /** A row that was compared has a `change`, and any other says why not. */
  function of(ends, metric) {
    const [base, head] = ends;
    if (base.machine === head.machine && base.level && head.level) return ofOneMachine(ends);
    if (ends.some(({ result }) => result?.[metric.keys[0]] === undefined)) return {};
    if (base.result.version !== head.result.version) return { reading: "different versions" };
    if (base.machine.driver !== head.machine.driver) return { reading: "different drivers" };
    return base.machine === head.machine ? { reading: "not judged" } : ofTwoMachines(ends, metric);
  }

  return { load, of };
})();
