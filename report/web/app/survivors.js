// When the blocks that a function still has were allocated: the evidence on which a leak is judged.
import { columnChart, element } from './dom.js';
import { figureColour } from './figures.js';
import { isCollected } from './heaps.js';
import { isCumulative } from './measure.js';
import { goesBy } from './names.js';
import { state } from './state.js';
import { formatBytes, formatDuration } from './units.js';

/** @param {import('./scene.js').Scene} scene @param {import('./functions.js').FunctionRow} row */
export function survivorsPart(scene, row) {
  const { run } = scene.scope;
  const { data, heaps, metric } = scene;
  const entries = run.survivors.filter(({ name, heap }) => goesBy(data.names[row.name], name) && heaps.includes(heap));
  if (entries.length === 0 || !row.total.value || scene.comparesRuns || isCumulative(metric) || state.to) return [];
  const end = run.times[run.heldAt];
  const sum = (/** @type {'allocated' | 'surviving'} */ key, /** @type {number} */ i) => entries.reduce((bytes, entry) => bytes + entry[key][i], 0);
  const count = entries[0].surviving.length;
  const columns = entries[0].surviving.map((_, i) => ({
    value: sum('surviving', i),
    title: `${formatDuration((end * i) / count)} to ${formatDuration((end * (i + 1)) / count)}: ${formatBytes(sum('surviving', i))} is left of ${formatBytes(sum('allocated', i))}`,
  }));
  if (!columns.some(({ value }) => value > 0)) return [];
  const isSuspect = run.findings.list.some(({ rule, function: name }) => goesBy(data.names[row.name], name) && ['leak', 'undecided'].includes(rule));
  const hasGarbage = entries.some(({ heap }) => isCollected(heap));
  return [
    element('h3', '', 'What it still holds, by time of birth'),
    columnChart('survivors', columns, figureColour(scene, row.name, row.self), ['0 s', formatDuration(end)]),
    isSuspect && element('p', 'hint', `A leak leaves some from every stretch of work; a cache, only early or late ones.${hasGarbage ? ' The latest may be garbage.' : ''}`),
  ];
}
