// The switches. Each metric's shows its total. One that would offer a single choice is left out.
import { chosenComparison } from './comparison.js';
import { button, byId, element, fill, menu, segments } from './dom.js';
import { heldPhrase, unchangedText } from './figures.js';
import { heapChoices, usualHeaps } from './heaps.js';
import { endOf, isCount, isHeld, scopeOf, totalOf } from './measure.js';
import { whenChanged } from './scene.js';
import { residentAt } from './signals.js';
import { navigate, state } from './state.js';
import { counted, formatBytes, formatCount, formatSigned } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./payload.js').Data} Data */

const METRIC_CHOICES = [
  { value: 'live', label: 'In use', help: 'Allocated and not yet freed' },
  { value: 'peak', label: 'Peak', help: 'In use when the heap was largest' },
  { value: 'resident', label: 'Resident', help: 'What takes physical memory, part by part' },
  { value: 'alloc', label: 'Allocated', help: 'All that was asked for, freed or not' },
  { value: 'temporary', label: 'Temporary', help: 'Blocks that were freed before their thread allocated again' },
  { value: 'alloc-count', label: 'Allocations', help: 'How many blocks were asked for' },
  { value: 'live-count', label: 'Objects in use', help: 'How many blocks were not yet freed' },
];
const SIDE_CHOICES = [
  { value: '', label: 'Difference' },
  { value: 'before', label: 'Before' },
  { value: 'after', label: 'After' },
];

/** In the order of their switches. @param {Data} data */
export function metricChoices({ metrics }) {
  return METRIC_CHOICES.filter(({ value }) => metrics.includes(value));
}

/** @param {Data} data @param {import('./payload.js').Run[]} runs */
function threadChoices({ paths, texts }, runs) {
  const isThread = new Uint8Array(texts.length);
  for (const { seriesPath } of runs) for (const path of seriesPath) isThread[paths.thread[path]] = 1;
  const names = texts.filter((text, i) => text && isThread[i]);
  return names.sort(new Intl.Collator('en', { numeric: true }).compare).map((value) => ({ value, label: value }));
}

/** The usual heaps follow the metric. @param {Scene} scene @param {string} metric */
function heapAfter({ data, metric: present }, metric) {
  const isUsual = state.heap === usualHeaps(data, present) || !usualHeaps(data, present);
  return (isUsual && usualHeaps(data, metric)) || state.heap;
}

/** @param {Scene} scene @param {string} metric */
export function chooseMetric(scene, metric) {
  navigate({ metric, heap: heapAfter(scene, metric) });
}

/** What choosing a metric would show in all. @param {Scene} scene @param {string} metric @returns {[figure: string, note: string]} */
function metricTotal(scene, metric) {
  const { data, scope, from } = scene;
  const to = state.to ? scene.to : endOf(scope.run, metric);
  if (metric === 'resident') {
    const resident = residentAt(scope.run, state.to ? scene.times[1] : scope.run.times[to]);
    return resident ? [formatBytes(resident), 'RSS'] : ['-', ''];
  }
  const heap = heapAfter(scene, metric);
  const ownScope = heap === state.heap ? scope : whenChanged('other scope', [scope, heap], () => scopeOf(data, scope.run, { ...state, heap }));
  const format = data.unitless || isCount(metric) ? formatCount : formatBytes;
  return [format(totalOf(ownScope, metric, Math.min(from, to), to)), isCount(metric) && metric !== 'live-count' ? 'blocks' : ''];
}

/** The same in a diff. @param {Scene} scene @param {string} metric @returns {[figure: string, note: string]} */
function metricChange(scene, metric) {
  const { data } = scene;
  const comparison = chosenComparison(data, { ...state, heap: heapAfter(scene, metric) }, metric);
  if (!comparison) return ['-', ''];
  const { total, owners } = comparison;
  if (total.change) return [formatSigned(total.change, data.unitless || isCount(metric) ? formatCount : formatBytes), ''];
  return owners ? [counted(owners, 'owner'), 'changed'] : [unchangedText(total.after - total.before), ''];
}

/** @param {Scene} scene @param {typeof METRIC_CHOICES[number]} choice */
function metricSwitch(scene, { value, label, help }) {
  const name = scene.data.unitless ? 'Total' : label;
  const made = button('', name, () => chooseMetric(scene, value));
  made.ariaLabel = name;
  made.ariaPressed = String(value === scene.metric);
  made.title = `${[help, isHeld(value) && !state.to && heldPhrase(scene)].filter(Boolean).join(', ')} (--metric ${value})`;
  if (scene.comparesRuns && !scene.comparison) return made;
  const [figure, note] = (scene.comparison ? metricChange : metricTotal)(scene, value);
  made.append(element('b', '', figure, note && element('small', '', note)));
  made.ariaDescription = `${figure} ${note}`;
  return made;
}

/** @param {Scene} scene */
export function showToolbar(scene) {
  const { data } = scene;
  whenChanged('metrics', [scene.figures, state.to], () => fill(byId('metrics'), ...metricChoices(data).map((choice) => metricSwitch(scene, choice))));
  const runs = scene.process ? [scene.scope.run] : data.runs;
  const heaps = heapChoices(data, scene.metric);
  const threads = whenChanged('threads', [data, runs[0]], () => threadChoices(data, runs));
  // A menu that is made anew closes, so new data alone does not do that.
  whenChanged('filters', [JSON.stringify([heaps, threads]), state.side, state.heap, state.thread], () =>
    fill(
      byId('filters'),
      data.runs.length > 1 && segments('Side', SIDE_CHOICES, state.side, (side) => navigate({ side, from: '', to: '', window: '', show: '', process: '' })),
      heaps.length > 1 && menu('Heap', heaps, state.heap, (heap) => navigate({ heap })),
      threads.length > 1 && menu('Thread', [{ value: '', label: 'All' }, ...threads], state.thread, (thread) => navigate({ thread })),
    ),
  );
}
