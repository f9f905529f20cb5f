// Which findings go with what is shown.
import { comparisonFor } from './comparison.js';

/** @typedef {import('./payload.js').Findings} Findings */

const SEVERITY_ORDER = ['critical', 'warning', 'note'];

/** @type {Findings} */
const UNJUDGED = { list: [], headline: 'Findings are only for all threads and processes, between the ends that the command was given.', remarks: [] };

/** @type {WeakMap<object, Findings>} */
const ofProcesses = new WeakMap();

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
  if (comparison) return comparison.details().findings;
  if (data.comparisons.length > 0 && compares) return UNJUDGED;
  if (process) return findingsOfProcess(all, process);
  return data.comparisons.length === 0 ? all.findings : (comparisonFor(data, metric, heaps)?.details().findings ?? UNJUDGED);
}
