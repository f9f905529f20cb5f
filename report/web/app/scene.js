// Everything that the reader's choices imply. Each part is worked out again only when it must be,
// so a part of the page can tell by identity whether it needs redrawing.
import { digest } from './functions.js';
import { endOf, measure, measureChange, measureRuns, scopeOf } from './measure.js';
import { bandsOf } from './sites.js';
import { applyTheme } from './theme.js';
import { treeOf } from './tree.js';
import { formatBytes, formatCount } from './units.js';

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

/** @param {import('./payload.js').Run} run @param {{from: string, to: string}} state @param {string} metric */
function rangeOf(run, state, metric) {
  const moment = (/** @type {string} */ time, /** @type {number} */ boundary) =>
    run.hasHistory && time && Number.isFinite(Number(time)) ? momentAt(run, Number(time)) : { boundary, time: run.times[boundary] };
  const [from, to] = [moment(state.from, 0), moment(state.to, endOf(run, metric))];
  return [from.time > to.time ? to : from, to];
}

/** A search finds its text in any case, and "|" separates alternatives. @param {Data} data @param {string} search */
function matchesOf(data, search) {
  const wanted = search.toLowerCase().split('|').map((part) => part.trim()).filter(Boolean);
  if (wanted.length === 0) return null;
  const names = Uint8Array.from(data.names, (name) => Number(wanted.some((part) => name.toLowerCase().includes(part))));
  const steps = data.paths.names;
  const { first } = data.paths;
  const paths = new Uint8Array(first.length - 1);
  for (let path = 0; path < paths.length; path++) {
    for (let step = first[path]; step < first[path + 1] && !paths[path]; step++) paths[path] = names[steps[step]];
  }
  return { names, paths };
}

/** @param {Data} data @param {import('./state.js').State} state */
export function sceneOf(data, state) {
  const theme = whenChanged('theme', [state.theme, matchMedia('(prefers-color-scheme: dark)').matches], () => applyTheme(state.theme));
  const metric = data.metrics.includes(state.metric) ? state.metric : data.opening.metric;
  const comparesRuns = data.runs.length === 2 && !state.side;
  const side = state.side === 'before' ? 0 : data.runs.length - 1;
  const all = data.runs[side];
  const own = comparesRuns ? undefined : all.processes.find(({ id }) => id === state.process)?.alone?.();
  const scopes = whenChanged('scopes', [state.heap, state.thread, own], () => data.runs.map((run) => scopeOf(data, (run === all && own) || run, state)));
  const scope = scopes[side];
  const range = rangeOf(scope.run, comparesRuns ? { from: '', to: '' } : state, metric);
  const [from, to] = range.map(({ boundary }) => boundary);
  const compares = comparesRuns || (state.show === 'change' && scope.run.hasHistory);

  const measured = whenChanged('figures', [scope, metric, from, to, compares, comparesRuns], () =>
    digest(data, comparesRuns ? measureRuns(data, scopes, metric) : (compares ? measureChange : measure)(scope, metric, from, to)),
  );
  const { figures, paths } = measured;
  const bottomUp = state.direction === 'up';
  const bands = whenChanged('bands', [scope], () => bandsOf(data, scope, theme.sites.length));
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
    bands,
    all,
    process: own?.processes[0],
    tree: whenChanged('tree', [figures, bottomUp], () => treeOf({ data, figures, bottomUp }, paths)),
    matches: whenChanged('matches', [state.search], () => matchesOf(data, state.search)),
    format: data.unitless || metric.endsWith('-count') ? formatCount : formatBytes,
    /** @type {(name: number) => string | undefined} */
    siteColour: (name) => (name < 0 ? undefined : theme.sites[bands.findIndex((band) => band.name === name)]),
  };
}
