// The switches. One that would offer a single choice is left out.
import { button, byId, fill, menu, segments } from './dom.js';
import { endOf } from './measure.js';
import { whenChanged } from './scene.js';
import { navigate, state } from './state.js';
import { formatDuration } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./payload.js').Data} Data */

const METRIC_CHOICES = [
  { value: 'alloc', label: 'Allocated', help: 'All that was asked for, freed or not (alloc)' },
  { value: 'live', label: 'In use', help: 'Allocated and not yet freed (live)' },
  { value: 'peak', label: 'Peak', help: 'In use when the heap was largest (peak)' },
  { value: 'alloc-count', label: 'Allocations', help: 'How many blocks were asked for (alloc-count)' },
  { value: 'live-count', label: 'Objects in use', help: 'How many blocks were not yet freed (live-count)' },
  { value: 'resident', label: 'Resident', help: 'In use, and written, so that it takes memory (resident)' },
];
const SIDE_CHOICES = [
  { value: '', label: 'Difference' },
  { value: 'before', label: 'Before' },
  { value: 'after', label: 'After' },
];
const RANGE_CHOICES = [
  { value: '', label: 'This range' },
  { value: 'change', label: 'What changed', help: 'Compare the two ends of the range (c)' },
];

/** @param {string[]} heaps */
const nativeHeaps = (heaps) => heaps.filter((name) => name === 'malloc' || name === 'mmap');

/** The first is the one that the page opens on. @param {Data} data */
export function heapChoices({ heaps, paths, opening }) {
  const present = heaps.filter((_, heap) => paths.heap.includes(heap));
  const asked = heaps.filter((_, heap) => opening.heaps & (1 << heap));
  const found = asked.filter((name) => present.includes(name));
  const sets = [found.length > 0 ? found : asked.slice(0, 1), present.filter((name) => name !== 'mmap'), nativeHeaps(present), ...present.map((name) => [name])];
  return [...new Set(sets.map(String))].filter(Boolean).map((value) => ({ value, label: value.replaceAll(',', ' + ') }));
}

/** @param {Data} data */
function threadChoices({ paths, texts }) {
  const names = [...new Set(paths.thread)].map((text) => texts[text]).filter(Boolean);
  return names.sort(new Intl.Collator('en', { numeric: true }).compare).map((value) => ({ value, label: value }));
}

/** What is resident lies in malloc's blocks and in mappings, so the usual heaps follow the metric. @param {Scene} scene @param {string} metric */
export function chooseMetric({ data, metric: present }, metric) {
  const heaps = data.heaps.filter((_, heap) => data.paths.heap.includes(heap));
  const usual = (/** @type {string} */ name) => String(name === 'resident' ? nativeHeaps(heaps) : heaps.filter((heap) => heap !== 'mmap'));
  const isUsual = state.heap === usual(present) || !usual(present);
  navigate(isUsual && usual(metric) ? { metric, heap: usual(metric) } : { metric });
}

/** A change in what was ever allocated is the range itself, so comparing turns to what is in use. @param {Scene} scene @param {string} show */
export function chooseShow({ metric }, show) {
  navigate(show ? { show, metric: metric === 'resident' ? metric : metric.endsWith('-count') ? 'live-count' : 'live' } : { show });
}

/** @param {Scene} scene */
export function hasRange({ to, times, metric, scope: { run }, comparesRuns, compares }) {
  const end = run.beforeTeardown ? endOf(run, metric) : run.times.length - 1;
  return !comparesRuns && (compares || times[0] > 0 || to !== end);
}

/** @param {Scene} scene */
export function clearRange({ scope: { run } }) {
  navigate({ from: '', to: run.beforeTeardown || run.at === run.times.length - 1 ? '' : String(run.times.at(-1)), show: '' });
}

/** @param {Scene} scene */
function rangeControls(scene) {
  const [from, to] = scene.times.map((time) => formatDuration(time));
  const clear = button('', `${from} to ${to} ×`, () => clearRange(scene));
  clear.id = 'clear-range';
  clear.title = 'Back to the whole run (Esc)';
  return [clear, segments('Range', RANGE_CHOICES, state.show, (show) => chooseShow(scene, show))];
}

/** @param {Scene} scene */
export function showToolbar(scene) {
  const { data } = scene;
  const { heaps, threads } = whenChanged('choices', [], () => ({ heaps: heapChoices(data), threads: threadChoices(data) }));
  const metrics = METRIC_CHOICES.filter(({ value }) => data.metrics.includes(value));
  const processes = scene.all.processes.map(({ id, label }) => ({ value: id, label }));
  const all = { value: '', label: 'All' };
  const toolbar = byId('toolbar');
  fill(
    toolbar,
    data.runs.length > 1 && segments('Side', SIDE_CHOICES, state.side, (side) => navigate({ side, from: '', to: '', show: '', process: '' })),
    metrics.length > 1 && segments('Metric', metrics, scene.metric, (metric) => chooseMetric(scene, metric)),
    heaps.length > 1 && menu('Heap', heaps, state.heap, (heap) => navigate({ heap })),
    threads.length > 1 && menu('Thread', [all, ...threads], state.thread, (thread) => navigate({ thread })),
    processes.length > 1 && !scene.comparesRuns && menu('Process', [all, ...processes], state.process, (process) => navigate({ process })),
    ...(hasRange(scene) ? rangeControls(scene) : []),
  );
  toolbar.hidden = toolbar.childElementCount === 0;
}
