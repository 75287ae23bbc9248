"use strict";
// The overview's first screen: the answer in a few sentences, and a card for each of its parts.

const Summary = (() => {
  const ORDER = ["under", "uncertain", "over"];

  const card = (id, title, ...content) =>
    h("section", { class: "card", id, "aria-labelledby": `${id}-title` }, h("h2", { id: `${id}-title` }, title), content);

  const more = (text, ...link) => h("p", { class: "more" }, h("a", { href: Route.link(...link) }, text));

  const changeLink = ({ to, kind }) => Route.link("changes", "", { commit: Parts.key(to), metric: Parts.metricOf(kind) });

  /** One of the sentences that the terminal prints too. A commit in it is that of the card `change`. */
  function sentence(pieces, change) {
    return pieces.map((piece) => {
      if (typeof piece === "string") return piece;
      if (piece.operation) return Parts.operation(piece.operation);
      if (piece.view) return h("a", { href: Route.link(piece.view) }, piece.text);
      return piece.commit ? h("a", { class: "name", href: changeLink(change) }, piece.text) : h("b", {}, piece.text);
    });
  }

  const answer = ({ sentences, recent }) =>
    h("ul", { class: "card", id: "answer" }, sentences.map((pieces) => h("li", {}, sentence(pieces, recent[0]))));

  function tally([layer, found]) {
    const counts = ORDER.filter((standing) => found[standing]).map((standing) => [standing, found[standing]]);
    return h("div", { class: "standings" },
      h("h3", {}, Format.layer(layer)),
      h("div", { class: "stack", "aria-hidden": "true" },
        counts.map(([standing, count]) => h("span", { class: standing, style: `flex-grow: ${count}` }))),
      h("p", {}, counts.map(([standing, count]) => h("span", {}, h("b", {}, count), " ", Parts.standing(standing)))));
  }

  function budget({ standings }, machine) {
    const layers = Object.entries(standings);
    return card("budget", `Calls within ${Format.round(Data.site.budget)} of C`, layers.length ? [
      machine.driver === "null" && h("p", { class: "note" }, "The null driver can show that a call is over the budget, but never that it is within."),
      layers.map(tally),
      more(`The ${layers.reduce((sum, [, found]) => sum + (found.over ?? 0), 0)} that are over the budget`, "overview", "", { standing: "over", sort: "worst" }),
    ] : Parts.empty("No call has been timed beside C here. This does that:", `${Parts.setting(machine)}asv run 'HEAD^!' && asv publish`));
  }

  const worst = (data) => data.worst.length > 0 && card("worst", `Worst ${data.is_everyday ? "everyday " : ""}calls, over C`,
    h("ol", { class: "ranking" }, data.worst.map((cost) => h("li", {},
      h("span", {}, Parts.operation(cost.operation, { metric: "overhead" }), " ", h("span", { class: "note" }, Format.layer(cost.layer))),
      h("b", { class: cost.standing === "over" && "over" }, Format.time(cost.overhead_ns, true))))));

  function recent(data, machine) {
    const entry = (group) => {
      const [step] = group.steps;
      const counts = [[group.slower, "slower"], [group.faster, "faster"]].filter(([count]) => count);
      return h("li", {},
        h("div", {}, h("a", { href: changeLink(group) }, Changes.title(group)), h("span", { class: "note" }, Format.date(group.to.date))),
        h("div", { class: "note" },
          h("span", {}, `${counts.map((count) => count.join(" ")).join(", ")}: ${step.operation}`),
          h("span", {}, Changes.size(step, group.unit), group.kind === "track" && " instr.")));
    };
    const leads = data.leads > 0 && more(`${Format.plural(data.leads, "lead")} with no verdict`, "changes", "", {});
    const none = data.measured > 1 ? [Parts.empty(`No step was found in ${Format.plural(data.measured, "commit")}.`), leads] : Changes.tooFew(machine);
    return card("recent", "Changed lately", data.recent.length ? [
      h("ul", { class: "recent" }, data.recent.map(entry)),
      more("Slowdowns still present", "changes", "", { kind: "present", metric: Parts.metricOf(data.recent[0].kind) }),
    ] : none);
  }

  const view = (data, machine) => [answer(data), h("div", { class: "cards" }, worst(data), budget(data, machine), recent(data, machine))];

  return { view, sentence };
})();
