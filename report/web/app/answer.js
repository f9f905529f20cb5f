// The view that shows the memory that a finding speaks of, and the one that the page opens on.
import { ORIGIN } from './fold.js';
import { heapChoices, usualHeaps } from './heaps.js';
import { nameOfFinding } from './names.js';
import { sceneOf } from './scene.js';
import { state } from './state.js';

/** @typedef {import('./payload.js').Data} Data */
/** @typedef {import('./payload.js').Finding} Finding */
/** @typedef {Partial<import('./state.js').State>} View */

const LEGIBLE_SHARE = 0.15;
const MOST_FOREIGN_SHARE = 0.6;
const ROWS_ON_FIRST_SCREEN = 16;
const RULES_OF_RESIDENT_MEMORY = ['fragmentation', 'arenas', 'mappings', 'huge-pages'];
const RULES_OF_ONE_HEAP = ['out-of-memory', 'limit', 'garbage-collection'];

/** Growth outside the heaps is the kernel's count, and a mapping counts as far as it is written. @param {Finding} finding */
function isAboutResidence({ rule, heap, function: name }) {
  return RULES_OF_RESIDENT_MEMORY.includes(rule) || (['leak', 'undecided'].includes(rule) && (!name || heap === 'mmap'));
}

/** @param {Data} data @param {Finding} finding @param {string} metric */
function heapsFor(data, { rule, heap, function: name }, metric) {
  const usual = metric === 'resident' ? usualHeaps(data, metric) : heapChoices(data)[0].value;
  const isAlone = name && (!usual.split(',').includes(heap) || (RULES_OF_ONE_HEAP.includes(rule) && heap !== 'malloc'));
  return isAlone || !usual ? heap : usual;
}

/** Then folding would leave next to nothing. The runtime's own work is folded either way. @param {import('./scene.js').Scene} scene */
function isAllForeign({ data, routes: { first, names }, tree }) {
  let [foreign, calls] = [0, 0];
  for (const path of tree.paths) {
    if (names[first[path]] === data.names.length - 1) foreign += tree.widthOf(path);
    if (data.origins[data.paths.site[path]] !== ORIGIN.madeUp) calls += tree.widthOf(path);
  }
  return foreign > MOST_FOREIGN_SHARE * calls;
}

/** Zooms to the widest box in which the function is no sliver. One that lies below the first screen is put on top. @param {Data} data @param {View} view @param {number} name @returns {View} */
function framed(data, view, name) {
  const target = sceneOf(data, { ...state, ...view }).tree.widestNamed((own) => own === name);
  if (!target) return view;
  const isOwner = target.paths.some((path) => data.paths.site[path] === name);
  if (target.depth > ROWS_ON_FIRST_SCREEN && isOwner && !view.direction) return framed(data, { ...view, direction: 'up' }, name);
  let box = target;
  while (box.parent && target.width >= LEGIBLE_SHARE * box.parent.width) box = box.parent;
  return { ...view, zoom: box.address };
}

/** @param {Data} data @param {Finding} finding @returns {View} */
export function viewOfFinding(data, finding) {
  const isDiff = finding.rule === 'growth';
  const moment = isDiff ? { side: '', ...openingRange(data) } : { from: '', to: '', show: '' };
  const name = nameOfFinding(data, finding);
  const wanted = isDiff ? [finding.metric] : [isAboutResidence(finding) && 'resident', finding.metric, 'peak', 'alloc'];
  const views = wanted
    .flatMap((metric) => (metric && data.metrics.includes(metric) ? [metric] : []))
    // Beside the pools, the chunks that they are carved from do not show.
    .flatMap((metric) => [isDiff ? state.heap : heapsFor(data, finding, metric), finding.heap].map((heap) => ({ metric, heap })))
    .map((choice) => ({
      ...moment,
      ...choice,
      process: finding.process || state.process,
      function: data.names[name] ?? '',
      ...(/swap|disk/.test(finding.rule) && { machine: 'open' }),
      ...{ thread: '', window: '', zoom: '', search: '' },
    }));
  // A request that failed, say, is in no figure at the moment of the finding.
  for (const view of name < 0 ? [] : views) {
    const folded = sceneOf(data, { ...state, ...view });
    if (!folded.functions[name]) continue;
    const frames = folded.routes.shown?.[name] === 0 || isAllForeign(folded) ? 'all' : state.frames;
    return framed(data, { ...view, frames, direction: state.direction }, name);
  }
  return views[0] ?? {};
}

/** @param {Data} data @returns {View} */
export function openingRange({ opening: { from } }) {
  return from === null ? {} : { from: String(from), to: '', show: 'change' };
}

/** The command's selectors come first, then the leading finding, then the memory in use. @param {Data} data @param {Finding | undefined} finding @returns {View} */
export function openingView(data, finding) {
  if (data.opening.isChosen) return {};
  if (finding) return viewOfFinding(data, finding);
  const view = data.metrics.includes('live') && sceneOf(data, { ...state, metric: 'live' }).paths.length > 0 ? { metric: 'live' } : {};
  return isAllForeign(sceneOf(data, { ...state, ...view })) ? { ...view, frames: 'all' } : view;
}
