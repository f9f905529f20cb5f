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

/** @param {Data} data @param {number} bits */
export function heapsIn(data, bits) {
  return data.heaps.filter((_, heap) => bits & (1 << heap));
}

/** What is resident lies in malloc's blocks and in mappings. @param {Data} data @param {string} metric */
function plainHeaps(data, metric) {
  return String(presentHeaps(data).filter((name) => (metric === 'resident' ? ['malloc', 'mmap', 'python'].includes(name) : name !== 'mmap')));
}

/** A diff may have compared the chunks of pools in place of their blocks. @param {Data} data @param {string} metric */
function heapsBeneathPools(data, metric) {
  return data.comparisons.map((own) => (own.metric === metric ? heapsIn(data, own.heaps) : [])).find((heaps) => heaps.includes('chunks'))?.join();
}

/** The command's own choice. @param {Data} data @param {string} metric */
export function usualHeaps(data, metric) {
  return heapsBeneathPools(data, metric) ?? plainHeaps(data, metric);
}

/** For the opening metric, the first is the one that the command chose. @param {Data} data */
export function heapChoices(data, metric = data.opening.metric) {
  const present = presentHeaps(data);
  const asked = heapsIn(data, data.opening.heaps);
  const found = asked.filter((name) => present.includes(name));
  const sets = [heapsBeneathPools(data, metric) ?? '', String(found.length > 0 ? found : asked.slice(0, 1)), plainHeaps(data, 'live'), plainHeaps(data, 'resident'), ...present];
  return [...new Set(sets)].filter(Boolean).map((value) => ({ value, label: value.split(',').map(heapLabel).join(' + ') }));
}
