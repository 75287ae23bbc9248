"use strict";
// Loads the files under data/, which cuda_overhead/render/site/pages.py writes.

const Data = (() => {
  const loaded = new Map();
  const api = { site: null };

  api.receive = (text) => document.currentScript.resolve(JSON.parse(text));

  /** The query keeps a cache from mixing the files of two publishes. */
  function load(name, stamp = api.site.published) {
    const src = `data/${name}.js?${stamp}`;
    if (!loaded.has(src)) {
      loaded.set(src, new Promise((resolve, reject) => {
        const script = Object.assign(h("script", { src }), { resolve });
        script.onerror = () => {
          loaded.delete(src);
          reject(new Notice("Some data did not load", `data/${name}.js is missing or out of reach. Reload the page, or publish the site again.`, "asv publish"));
        };
        document.head.append(script);
      }));
    }
    return loaded.get(src);
  }

  api.start = async () => (api.site = await load("site", Date.now()));
  api.overview = ({ machine, branch }) => load(`${machine.folder}/${branch.folder}/overview`);
  api.changes = ({ machine, branch }) => load(`${machine.folder}/${branch.folder}/changes`);
  api.commits = (machine) => load(`${machine.folder}/commits`);
  api.operation = (machine, operation) => load(`${machine.folder}/operations/${operation.file}`);
  api.sources = (operation) => load(`sources/${operation.file}`);

  /** A cell as the object that `cuda-overhead report --format json` has for a layer. */
  api.result = (cell, notes) => {
    const result = { ...notes[cell[0]] };
    cell.forEach((value, place) => {
      if (place > 0 && value !== null) result[api.site.cell[place]] = value;
    });
    return result;
  };

  api.inOrder = (layers) => {
    const rank = (name) => api.site.layers.indexOf(name) + 1 || Infinity;
    return layers.sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
  };

  /** Cells by layer, as a Map of results in the order of the layers. */
  api.results = (cells, notes) =>
    new Map(api.inOrder(Object.keys(cells)).map((layer) => [layer, api.result(cells[layer], notes)]));

  /** The commits of a branch that have records, oldest first. `from` is the row with their values. */
  api.along = ({ points, branches }, branch) =>
    (branches.find(({ name }) => name === branch?.name)?.positions ?? []).map(([row, position]) => (
      { ...points[row], position, from: points[row].inherited ?? row }
    ));

  /** Whether a commit has values, be they its own or inherited. */
  api.usable = ({ failed, inherited }) => !failed && inherited !== -1;

  /** Whether another entry has this machine's name, so that only its environment tells them apart. */
  api.hasNamesake = (machine) => api.site.machines.some((each) => each !== machine && each.name === machine.name);

  /** Every operation at one commit: a Map of results for each. */
  api.at = async (machine, point) => {
    const { points, notes } = await api.commits(machine);
    const source = point.inherited === null ? point : points[point.inherited];
    if (!source || source.inherited !== null) return new Map();
    const found = await load(`${machine.folder}/at/${source.hash.slice(0, 12)}`);
    return new Map(Object.entries(found).map(([name, cells]) => [name, api.results(cells, notes)]));
  };

  /** The commit that a URL names, by any of its tags or the start of its hash. */
  api.find = (points, revision, machine) => {
    const found = points.find((point) => point.tags.includes(revision))
      ?? (revision.length >= 4 && points.find((point) => point.hash.startsWith(revision)));
    if (found) return found;
    throw new Notice("No results for that revision", `“${revision}” has no results here from ${machine.name}. Measure it there, and publish again.`);
  };

  return api;
})();
