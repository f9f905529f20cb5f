// Which heaps can be shown together.
import { heapLabel } from './names.js';
import { whenChanged } from './scene.js';

/** @typedef {import('./payload.js').Data} Data */

/** @param {string} heap */
export function isCollected(heap) {
  return heap === 'js' || heap === 'java';
}

/** @param {Data} data */
export function presentHeaps(data) {
  return whenChanged('heaps', [data], () => data.heaps.filter((_, heap) => data.paths.heap.includes(heap)));
}

/** The command's own choice. What is resident lies in malloc's blocks and in mappings. @param {Data} data @param {string} metric */
export function usualHeaps(data, metric) {
  return String(presentHeaps(data).filter((name) => (metric === 'resident' ? ['malloc', 'mmap', 'python'].includes(name) : name !== 'mmap')));
}

/** The first is the one that the command's selectors chose. @param {Data} data */
export function heapChoices(data) {
  const present = presentHeaps(data);
  const asked = data.heaps.filter((_, heap) => data.opening.heaps & (1 << heap));
  const found = asked.filter((name) => present.includes(name));
  const sets = [String(found.length > 0 ? found : asked.slice(0, 1)), usualHeaps(data, 'live'), usualHeaps(data, 'resident'), ...present];
  return [...new Set(sets)].filter(Boolean).map((value) => ({ value, label: value.split(',').map(heapLabel).join(' + ') }));
}
