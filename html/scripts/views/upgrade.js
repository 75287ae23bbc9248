"use strict";
// Compare's answer on one machine: what got slower and faster, and the release and cause of each change.

const Upgrade = (() => {
  const MOST_NAMED = 3;

  const changed = (rows, reading) => rows.filter((row) => row.cause === "code" && row.reading === reading).sort((a, b) => Math.abs(b.change) - Math.abs(a.change));

  function sentence(opening, rows, amount) {
    const judged = rows.filter((row) => row.pooled);
    const part = (reading, word) => {
      const found = changed(judged, reading);
      const named = found.slice(0, MOST_NAMED).map((row, i) => [i ? ", " : "", Parts.operation(row.name), ` ${amount(row, row.change, true)} in ${Format.layer(row.layer)}`]);
      const leads = found.filter((row) => row.isLead).length;
      return [h("b", { class: found.length > 0 && word }, `${found.length} got ${word}`), leads > 0 && ` (${leads} with no verdict yet)`,
        found.length > MOST_NAMED ? ", most of all " : found.length > 0 && ": ", named, ". "];
    };
    return judged.length > 0 && h("li", {}, `${opening}, of ${judged.length} series: `, part("higher", "slower"), part("lower", "faster"));
  }

  /** `amount` formats one of a row's values. */
  function answer(rows, amount) {
    const own = rows.filter((row) => row.runs?.length);
    const sentences = [sentence("Everyday calls", own.filter((row) => row.isEveryday), amount), sentence("Other calls", own.filter((row) => !row.isEveryday), amount)];
    return sentences.some(Boolean) && h("ul", { class: "card", id: "answer" }, sentences);
  }

  /** A line for each of the steps between a row's sides, which links to its card. */
  const origins = ({ steps = [], ...row }, amount, metric) => steps.map((step) => {
    const href = Route.link("changes", "", { branch: step.branch, commit: Parts.key(step.to), metric: Parts.metricOf(metric.kind), q: step.series });
    return h("small", { class: "origin" }, h("a", { href }, Changes.title(step)), ` ${amount(row, step.after - step.before, true)}`, step.category === "lead" && ", a lead",
      step.cause ? [": ", h("code", {}, step.cause)] : ", with no cause stored");
  });

  const csvColumns = ({ steps = [] }) => ({
    changed_in: steps.map(Changes.title).join("; "),
    explained: steps.map(({ cause }) => cause).filter(Boolean).join("; "),
  });

  return { answer, origins, csvColumns };
})();
