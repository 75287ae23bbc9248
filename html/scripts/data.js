"use strict";
// Loads the files under data/, which cuda_overhead/render/history/site/ writes.

const Data = (() => {
  const loaded = new Map();
  const api = { site: null };

  api.receive = (text) => {
    document.currentScript.resolve(JSON.parse(text));
    document.currentScript.hasDelivered = true;
  };

  /** The query keeps a cache from mixing the files of two publishes. */
  function load(name, stamp = api.site.published) {
    const src = `data/${name}.js?${stamp}`;
    if (!loaded.has(src)) {
      loaded.set(src, new Promise((resolve, reject) => {
        const script = Object.assign(h("script", { src }), { resolve });
        script.onerror = () => {
          loaded.delete(src);
          reject(new Notice("Some data did not load", `data/${name}.js is missing, damaged or out of reach. Reload the page, or publish the site again.`, "asv publish"));
        };
        script.onload = () => script.hasDelivered || script.onerror();
        document.head.append(script);
      }));
    }
    return loaded.get(src);
  }

  api.start = async () => (api.site = await load("site", Date.now()));
  api.overview = ({ machine, branch }) => load(`${machine.folder}/${branch.folder}/overview`);
  api.generated = ({ machine, branch }) => load(`${machine.folder}/${branch.folder}/api`);
  api.changes = ({ machine, branch }) => load(`${machine.folder}/${branch.folder}/changes`);
  /** A card's steps, with each of the series that one of them stands for. */
  api.everyStep = ({ steps }) => steps.flatMap(({ alike = [], ...step }) => [step, ...alike]);
  api.curves = (machine) => load(`${machine.folder}/curves`);
  const fewRows = (machine, name, row) => load(`${machine.folder}/${name}/${Math.floor(row / api.site.rows)}`);
  api.launchPrices = async (machine, { row }) => (await fewRows(machine, "launches", row))[row % api.site.rows];
  /** For each of `curves`: the level that stands for a commit's wheels, or null if no run had those. */
  api.levels = async (machine, { row }) => (await fewRows(machine, "levels", row))
    .map((columns) => columns.map((column) => column[row % api.site.rows])).map(([value, runs, plateau]) => runs && { value, runs, plateau });
  api.operation = (machine, operation) => load(`${machine.folder}/operations/${operation.file}`);
  api.ranking = ({ folder }) => load(`${folder}/ranking`);
  api.places = ({ folder }, family) => load(`${folder}/families/${family}`);
  api.sources = () => load("sources");
  api.commits = async (machine) => {
    const found = await load(`${machine.folder}/commits`);
    return { ...found, points: found.points.map((point, row) => ({ ...point, row, from: point.inherited ?? row })) };
  };

  let byName;
  api.named = (name) => (byName ??= new Map(api.site.operations.map((each) => [each.name, each]))).get(name);

  /** Whether the suite also times the operation under conditions. */
  api.isEveryday = (name) => api.site.operations.some(({ wraps }) => wraps === name);

  api.inOrder = (layers) => {
    const rank = (name) => api.site.layers.indexOf(name) + 1 || Infinity;
    return layers.sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
  };

  /** Results by layer, as a Map in the order of the layers. */
  api.byLayer = (results) => new Map(api.inOrder(Object.keys(results)).map((layer) => [layer, results[layer]]));

  /**
   * An operation's columns at one commit, which is their entry `index`. A result is what `cuda-overhead
   * report --format json` has for a layer, with the date of its run and that run's `host_factor`: how
   * many times as long as usual the host took.
   */
  api.results = (layers, { points, notes }, point, index) => api.byLayer(Object.fromEntries(Object.entries(layers)
    .filter(([, { note }]) => note[index] >= 0)
    .map(([layer, { note, row, run, ...columns }]) => {
      const source = points[row?.[index] ?? point.from];
      const figures = Object.entries(columns).map(([key, column]) => [key, column[index]]).filter(([, value]) => value !== null);
      const shared = source.row !== point.from && { shared_from: source.name };
      return [layer, { ...notes[note[index]], ...Object.fromEntries(figures), ...source.runs[Math.max(run?.[index] ?? 0, 0)], ...shared }];
    })));

  /** The machine and branch whose counts stand for these. Counts belong to a build and a Python. */
  api.counting = ({ machine, branch }) => {
    const other = api.site.machines.find(({ folder }) => folder === branch?.counts);
    return other ? { machine: other, branch: other.branches.find(({ name }) => name === branch.name) } : { machine, branch };
  };

  /** The commits of a branch that have records, oldest first. `from` is the row with their values. */
  api.along = ({ points, branches }, branch) =>
    (branches.find(({ name }) => name === branch?.name)?.positions ?? []).map(([row, position]) => ({ ...points[row], position }));

  /** Whether a commit has values, be they its own or inherited. */
  api.usable = ({ failed, inherited }) => !failed && inherited !== -1;

  /** The entries of one history that have this machine's name. Only their environments tell them apart. */
  api.namesakes = (machine) => api.site.machines.filter((each) => each.name === machine.name && each.subject === machine.subject);

  api.subjects = () => [...new Set(api.site.machines.map(({ subject }) => subject))];

  /** The keys that name an entry in a URL. */
  api.address = (machine) => ({
    subject: api.subjects().length > 1 ? machine.subject : null,
    machine: machine.name,
    environment: api.namesakes(machine).length > 1 ? machine.environment : null,
  });

  /** The machine that published the site is the reader's only if the site is read there. */
  api.isOwn = (machine) => machine.own && ["", "localhost", "127.0.0.1", "[::1]"].includes(location.hostname);

  /** Every operation at one commit: a Map of results for each. */
  api.at = async (machine, point) => {
    if (point.from < 0) return new Map();
    const [commits, found] = await Promise.all([api.commits(machine), fewRows(machine, "rows", point.from)]);
    return new Map(api.site.operations.map(({ name, file }) => [name, api.results(found[file] ?? {}, commits, point, point.from % api.site.rows)])
      .filter(([, results]) => results.size));
  };

  /**
   * The layers that only another environment of this machine has timed with the same Python, such as
   * CuPy, at one commit: a Map of results for each operation. A result names that `environment`.
   */
  api.borrowed = async (machine, hash) => {
    const found = new Map();
    for (const other of api.namesakes(machine).filter(({ python }) => python === machine.python)) {
      const layers = other.layers.filter((layer) => !machine.layers.includes(layer));
      const point = layers.length > 0 && (await api.commits(other)).points.find((each) => each.hash === hash && api.usable(each));
      for (const [name, results] of point ? await api.at(other, point) : []) {
        const own = [...results].filter(([layer, { ns }]) => layers.includes(layer) && ns !== undefined);
        found.set(name, new Map([...own.map(([layer, result]) => [layer, { ...result, environment: other.environment }]), ...found.get(name) ?? []]));
      }
    }
    return found;
  };

  /** An operation's results, with any that are borrowed in place of its own skips. */
  api.withBorrowed = (results, borrowed = []) => api.byLayer(Object.fromEntries([...results, ...borrowed]));

  api.loosely = (revision) => revision.trim().toLowerCase().replace(/\bv(?=\d)/g, "");

  /** Whether a commit is the one typed: by a tag in any case and with or without its v, or by the start of its hash. */
  api.is = ({ tags, hash }, revision) => tags.some((tag) => api.loosely(tag) === api.loosely(revision))
    || (revision.length >= 4 && hash.startsWith(revision.trim().toLowerCase()));

  api.find = (points, revision, machine) => {
    const found = points.find(({ tags }) => tags.includes(revision)) ?? points.find((point) => api.is(point, revision));
    if (found) return found;
    throw new Notice("No results for that revision", `“${revision}” has no results here from ${machine.name}. Measure it there, and publish again.`);
  };

  /** That commit among some of a machine's. If it is not one of them, the last before it, or else the first. */
  api.nearest = (some, { points }, revision, machine) => {
    const { hash, date } = api.find(points, revision, machine);
    return some.find((point) => point.hash === hash) ?? some.findLast((point) => point.date <= date) ?? some[0];
  };

  return api;
})();
