// Which findings go with what is shown.
import { comparisonFor } from './comparison.js';
import { whenChanged } from './scene.js';

/** @typedef {import('./payload.js').Findings} Findings */

const SEVERITY_ORDER = ['critical', 'warning', 'note'];

/** @type {Findings} */
const UNJUDGED = { list: [], headline: 'Findings are only for all threads and processes, between the ends that the command was given.', remarks: [] };

/** What the terminal's sentences call by the name of an option. @type {Record<string, string>} */
const METRIC_PHRASES = {
  live: 'memory in use',
  peak: 'the peak',
  resident: 'resident memory',
  alloc: 'allocated memory',
  temporary: 'the number of temporary blocks',
  'alloc-count': 'the number of allocations',
  'live-count': 'the number of objects in use',
};

/** @type {WeakMap<object, Findings>} */
const ofProcesses = new WeakMap();

/** @param {import('./payload.js').Comparison} comparison @returns {Findings} */
function findingsOfComparison(comparison) {
  return whenChanged('findings of a comparison', [comparison], () => {
    const { list, remarks: [inAll, ...others], headline = '' } = comparison.details().findings;
    const reworded = (/** @type {string} */ text) => text.replace(`${comparison.metric} `, `${METRIC_PHRASES[comparison.metric]} `).replace(/^./, (letter) => letter.toUpperCase());
    return { list, remarks: [reworded(inAll), ...others], headline: reworded(headline) };
  });
}

/** Its own, and that it differs from its peers, which only all of them together can show. @param {import('./payload.js').Run} all @param {import('./payload.js').Process} process */
export function findingsOfProcess(all, { id, findings }) {
  const own = findings?.() ?? all.findings;
  const odd = all.findings.list.filter(({ rule, process }) => rule === 'odd-one-out' && process === id);
  if (odd.length === 0) return own;
  const rank = (/** @type {Findings['list'][number]} */ { severity }) => SEVERITY_ORDER.indexOf(severity);
  const merged = ofProcesses.get(own) ?? { ...own, list: [...odd, ...own.list].sort((a, b) => rank(a) - rank(b)) };
  ofProcesses.set(own, merged);
  return merged;
}

/** @param {import('./scene.js').Scene} scene @returns {Findings} */
export function findingsOf({ data, all, process, comparison, compares, metric, heaps }) {
  if (comparison) return findingsOfComparison(comparison);
  if (data.comparisons.length > 0 && compares) return UNJUDGED;
  if (process) return findingsOfProcess(all, process);
  if (data.comparisons.length === 0) return all.findings;
  const ofBothSides = comparisonFor(data, metric, heaps);
  return ofBothSides ? findingsOfComparison(ofBothSides) : UNJUDGED;
}
