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
      const leads = found.filter((row) => row.category === "lead").length;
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

  /** The findings of code that lie between a row's sides, oldest first. */
  const steps = (row) => (row.cause === "code" ? row.between.filter(({ category }) => ["step", "lead"].includes(category)) : []).sort((a, b) => a.position - b.position);

  const topCause = ({ explained, driver_calls: calls = {} }) => explained?.causes[0]?.name
    ?? Object.entries(calls).filter(([, names]) => names.length).map(([how, names]) => `${how} ${names.join(", ")}`).join("; ");

  /** A line for each of a row's steps, which links to its card. */
  const origins = (row, amount) => steps(row).map((step) => {
    const size = Math.abs(step.after - step.before) * (step.rises ? 1 : -1);
    const href = Route.link("changes", "", { branch: step.branch, commit: Parts.key(step.to), metric: Parts.metricOf(step.kind), q: step.series });
    return h("small", { class: "origin" }, h("a", { href }, Changes.title(step)), ` ${amount(row, size, true)}`, step.category === "lead" && ", a lead",
      topCause(step) ? [": ", h("code", {}, topCause(step))] : ", with no cause stored");
  });

  const csvColumns = (row) => ({
    changed_in: steps(row).map(Changes.title).join("; "),
    explained: steps(row).map(topCause).filter(Boolean).join("; "),
  });

  return { answer, origins, csvColumns };
})();
