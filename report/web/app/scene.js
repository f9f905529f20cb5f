// Everything that the reader's choices imply. Each part is worked out again only when it must be,
// so a part of the page can tell by identity whether it needs redrawing.
import { chosenComparison } from './comparison.js';
import { allFrames, ownFrames } from './fold.js';
import { digest } from './functions.js';
import { endOf, isCount, isCumulative, measure, measureChange, measureRuns, scopeOf } from './measure.js';
import { colouredSites } from './sites.js';
import { applyTheme, prefersDark } from './theme.js';
import { treeOf } from './tree.js';
import { fileName, formatBytes, formatCount, formatPlace } from './units.js';

/** @typedef {import('./payload.js').Data} Data */
/** @typedef {ReturnType<typeof sceneOf>} Scene */

/** @type {Map<string, {inputs: unknown[], result: unknown}>} */
const remembered = new Map();

/** Calls `work` unless the inputs are those of the last call with this key. @template T @param {string} key @param {unknown[]} inputs @param {() => T} work */
export function whenChanged(key, inputs, work) {
  const last = remembered.get(key);
  if (last?.inputs.every((input, i) => input === inputs[i])) return /** @type {T} */ (last.result);
  const result = work();
  remembered.set(key, { inputs, result });
  return result;
}

/** @typedef {{boundary: number, time: number}} Moment The figures at the boundary are those at the time. */

/**
 * The heap stands still from a boundary until its bucket's first change. A time after that moves to
 * the nearer end of the bucket's changes.
 * @param {import('./payload.js').Run} run @param {number} time @returns {Moment}
 */
export function momentAt({ times, starts }, time) {
  if (time <= 0) return { boundary: 0, time: 0 };
  const next = times.findIndex((own) => own > time);
  if (next < 0) return { boundary: times.length - 1, time: times[times.length - 1] };
  const start = starts[next - 1];
  return time - start < times[next] - time ? { boundary: next - 1, time: Math.min(time, start) } : { boundary: next, time: times[next] };
}

/** A time of the URL, which below zero counts back from the end; or NaN. @param {import('./payload.js').Run} run @param {string} text */
function timeOf({ times, hasHistory }, text) {
  const time = hasHistory && text && Number.isFinite(Number(text)) ? Number(text) : NaN;
  return time < 0 ? Math.max(0, times[times.length - 1] + time) : time;
}

/** @param {import('./payload.js').Run} run @param {{from: string, to: string}} state @param {string} metric */
function rangeOf(run, state, metric) {
  const moment = (/** @type {number} */ time, /** @type {number} */ boundary) => (Number.isNaN(time) ? { boundary, time: run.times[boundary] } : momentAt(run, time));
  const [from, to] = [moment(timeOf(run, state.from), 0), moment(timeOf(run, state.to), endOf(run, metric))];
  return [from.time > to.time ? to : from, to];
}

/** The stretch that the timeline shows. @param {import('./payload.js').Run} run @param {string} text */
function windowOf(run, text) {
  const duration = run.times[run.times.length - 1];
  const [start, end] = text.split(',').map((time) => timeOf(run, time));
  const stretch = [start || 0, Math.min(duration, end || duration)];
  return stretch[1] > stretch[0] ? stretch : [0, duration];
}

/** A search finds its text in a name, as it is or as it is shown, or in a file. Case aside, and "|" separates alternatives. @param {Data} data @param {string} search */
function matchesOf({ names: allNames, labels, texts, places, paths: { first, names: steps } }, search) {
  const wanted = [search, ...search.split('|')].map((part) => part.trim().toLowerCase()).filter((part) => part && part !== '|');
  if (wanted.length === 0) return null;
  const isFound = (/** @type {string} */ text) => wanted.some((part) => text.toLowerCase().includes(part));
  const names = Uint8Array.from(allNames, (name, i) => Number(isFound(name) || (labels[i] !== name && isFound(labels[i]))));
  // A function's name may be a word of its file's too, which would find all the others there.
  const ofFiles = wanted.filter((part) => /[./]/.test(part) || !allNames.some((name) => name.toLowerCase().includes(part)));
  const files = texts.map((file) => ofFiles.some((part) => (part.includes('/') ? file : fileName(file)).toLowerCase().includes(part)));
  places.name.forEach((name, place) => {
    const file = places.file[place];
    if (files[file] || (search.includes(':') && wanted.includes(formatPlace(texts[file], places.line[place]).toLowerCase()))) names[name] = 1;
  });
  const paths = new Uint8Array(first.length - 1);
  for (let path = 0; path < paths.length; path++) {
    for (let step = first[path]; step < first[path + 1] && !paths[path]; step++) paths[path] = names[steps[step]];
  }
  return { names, paths };
}

/** @param {Data} data @param {import('./state.js').State} state */
export function sceneOf(data, state) {
  const theme = whenChanged('theme', [prefersDark()], () => applyTheme(prefersDark()));
  const metric = data.metrics.includes(state.metric) ? state.metric : data.opening.metric;
  const comparesRuns = data.runs.length === 2 && !state.side;
  const side = state.side === 'before' ? 0 : data.runs.length - 1;
  const all = data.runs[side];
  const own = comparesRuns ? undefined : all.processes.find(({ id }) => id === state.process)?.alone?.();
  const scopes = whenChanged('scopes', [data, state.heap, state.thread, own], () => data.runs.map((run) => scopeOf(data, (run === all && own) || run, state)));
  const scope = scopes[side];
  const comparison = chosenComparison(data, state, metric);
  const [start, end] = comparesRuns ? ['', ''] : (comparison?.details().times.map(String) ?? [state.from, state.to]);
  const range = rangeOf(scope.run, { from: start, to: end }, metric);
  const [from, to] = range.map(({ boundary }) => boundary);
  const compares = comparesRuns || Boolean(comparison) || (state.show === 'change' && scope.run.hasHistory);

  const measured = whenChanged('figures', [scope, metric, from, to, compares, comparesRuns, comparison], () =>
    digest(data, comparison?.figures() ?? (comparesRuns ? measureRuns(data, scopes, metric) : (compares ? measureChange : measure)(scope, metric, from, to))),
  );
  const { figures, paths } = measured;
  const bottomUp = state.direction === 'up';
  const sites = whenChanged('sites', [scope, isCumulative(metric)], () => colouredSites(data, scope, isCumulative(metric), theme.sites.length));
  const routes = state.frames || data.holders ? whenChanged('all frames', [data], () => allFrames(data)) : whenChanged('own frames', [data], () => ownFrames(data));
  return {
    ...measured,
    data,
    theme,
    metric,
    scope,
    from,
    to,
    times: range.map(({ time }) => time),
    compares,
    comparesRuns,
    comparison,
    sites,
    routes,
    window: windowOf(scope.run, state.window),
    heaps: state.heap.split(','),
    all,
    process: own?.processes[0],
    tree: whenChanged('tree', [figures, routes, bottomUp], () => treeOf({ data, routes, figures, bottomUp }, paths)),
    matches: whenChanged('matches', [data, state.search], () => matchesOf(data, state.search)),
    format: data.unitless || isCount(metric) ? formatCount : formatBytes,
    /** @type {(name: number) => string | undefined} */
    siteColour: (name) => (name < 0 ? undefined : theme.sites[sites.indexOf(name)]),
  };
}
