// Figures summed by function, and a function's callers, callees and lines.
import { Sum, pathsIn, sumOf } from './measure.js';
import { changeJudge, couldStandOut } from './statistics.js';

/** @typedef {import('./scene.js').Scene} Scene */

/**
 * @typedef {object} FunctionRow
 * @property {number} name
 * @property {Sum} self of the paths that end in it, or in a comparison of those that it owns
 * @property {Sum} leaf of the paths that end in it
 * @property {Sum} total of the paths that hold it, each counted once
 * @property {Sum} owned of the paths whose site it is
 * @property {number} heaps a bit for each of those that its paths are on
 * @property {number} place in its heaviest path
 * @property {number} heaviest
 */

/** @param {number} name @param {number} place @returns {FunctionRow} */
export function emptyRow(name, place) {
  return { name, self: new Sum(), leaf: new Sum(), total: new Sum(), owned: new Sum(), heaps: 0, place, heaviest: -1 };
}

/**
 * @param {import('./payload.js').Data} data @param {import('./measure.js').Figures} figures @param {number[]} paths
 * @returns {FunctionRow[]} by name, with holes for those that have no figure
 */
function functionRows(data, figures, paths) {
  const { first, names, places, site, heap } = data.paths;
  /** @type {FunctionRow[]} */
  const rows = new Array(data.names.length);
  const lastPath = new Int32Array(data.names.length).fill(-1);
  for (const path of paths) {
    const weight = Math.abs(figures.value[path]);
    const leaf = first[path + 1] - 1;
    for (let step = leaf; step >= first[path]; step--) {
      const name = names[step];
      if (lastPath[name] === path) continue;
      lastPath[name] = path;
      const row = (rows[name] ??= emptyRow(name, 0));
      row.total.add(figures, path);
      row.heaps |= 1 << heap[path];
      if (weight > row.heaviest) {
        row.heaviest = weight;
        row.place = places[step];
      }
    }
    rows[names[leaf]].leaf.add(figures, path);
    rows[figures.before ? site[path] : names[leaf]].self.add(figures, path);
    rows[site[path]].owned.add(figures, path);
  }
  return rows;
}

/**
 * As `heapprof diff` does, it takes paths that differ only in lines, threads or labels as one.
 * @param {import('./payload.js').Data} data @param {import('./measure.js').Figures} figures @param {number[]} paths
 */
function sumsByRoute({ paths: { first, names } }, figures, paths) {
  /** @type {Map<string, Sum>} */
  const sums = new Map();
  for (const path of paths) {
    const route = names.subarray(first[path], first[path + 1]).join();
    const sum = sums.get(route) ?? new Sum();
    sum.add(figures, path);
    sums.set(route, sum);
  }
  return [...sums.values()];
}

/**
 * The paths that have a figure, their sums, and in a comparison the test of a change.
 * @param {import('./payload.js').Data} data @param {import('./measure.js').Figures} figures
 */
export function digest(data, figures) {
  const paths = pathsIn(figures);
  const functions = functionRows(data, figures, paths);
  const tested = figures.before && !figures.threshold ? [...functions.flatMap(({ self, leaf, total }) => [self, leaf, total]), ...sumsByRoute(data, figures, paths)] : [];
  const tries = 1 + tested.filter((sum) => couldStandOut(figures, sum)).length;
  return { figures, paths, functions, total: sumOf(figures, paths), isSignificant: changeJudge(figures, tries) };
}

/** Sums by key, in which no path counts twice however deeply it recurses. */
class Tally {
  /** @type {Map<number, {key: number, sum: Sum, lastPath: number}>} */
  entries = new Map();

  /** @param {number} key @param {import('./measure.js').Figures} figures @param {number} path */
  add(key, figures, path) {
    let entry = this.entries.get(key);
    if (!entry) this.entries.set(key, (entry = { key, sum: new Sum(), lastPath: -1 }));
    if (entry.lastPath !== path) entry.sum.add(figures, path);
    entry.lastPath = path;
  }

  largestFirst() {
    return [...this.entries.values()].sort((a, b) => Math.abs(b.sum.change) - Math.abs(a.sum.change));
  }
}

/**
 * Callers, callees and the folded `libraries` that it allocates through are keyed by name, lines by place, types by text, and heaps by number.
 * A function with no figure here still has its lines and callers.
 * @param {Scene} scene @param {number} name
 */
export function neighboursOf({ data, figures, functions, paths, routes }, name) {
  const isShown = routes.shown?.[name] !== 0;
  const { first, names, places } = isShown ? routes : data.paths;
  const { type, heap, site, ownerStep } = data.paths;
  const [callers, callees, libraries, lines, types, heaps] = Array.from({ length: 6 }, () => new Tally());
  for (const path of functions[name] ? paths : site.keys()) {
    const leaf = first[path + 1] - 1;
    for (let step = first[path]; step <= leaf; step++) {
      if (names[step] !== name) continue;
      if (step > first[path]) callers.add(names[step - 1], figures, path);
      if (step < leaf) callees.add(names[step + 1], figures, path);
      if (data.places.line[places[step]]) lines.add(places[step], figures, path);
      heaps.add(heap[path], figures, path);
      if (data.texts[type[path]]) types.add(type[path], figures, path);
    }
    const below = ownerStep[path] + 1;
    if (isShown && routes.shown && site[path] === name && below < data.paths.first[path + 1]) libraries.add(data.paths.names[below], figures, path);
  }
  return {
    callers: callers.largestFirst(),
    callees: callees.largestFirst(),
    libraries: libraries.largestFirst(),
    lines: lines.largestFirst(),
    types: types.largestFirst(),
    heaps: heaps.largestFirst(),
  };
}
