// The largest sites of a scope. Each keeps one colour all over the page.
import { nameOfFinding } from './names.js';

const SMALLEST_SITE_SHARE = 0.002;

/** @param {import('./payload.js').Data} data @param {import('./measure.js').Scope} scope @param {boolean} byAllocation or by what they held @param {number} most */
function largestSites(data, { run, included, live }, byAllocation, most) {
  const { names, paths } = data;
  const { first, series, bytes } = run.rows;
  const [held, highest, allocated] = [0, 0, 0].map(() => new Float64Array(names.length));
  const sites = run.seriesPath.map((path) => paths.site[path]);
  const siteOf = (/** @type {number} */ row) => sites[series[row]];
  for (let bucket = 0; bucket + 1 < first.length; bucket++) {
    for (let row = first[bucket]; row < first[bucket + 1]; row++) {
      if (!included[series[row]]) continue;
      held[siteOf(row)] += bytes.net[row];
      allocated[siteOf(row)] += bytes.allocated[row];
    }
    for (let row = first[bucket]; row < first[bucket + 1]; row++) {
      highest[siteOf(row)] = Math.max(highest[siteOf(row)], held[siteOf(row)]);
    }
  }
  const peak = Math.max(1, ...live);
  const allAllocated = allocated.reduce((sum, own) => sum + own, 1);
  // The highest of a few samples is mostly luck.
  const share = highest.map((own, name) => (byAllocation ? allocated[name] / allAllocated : Math.max(own / 4, own - 2 * run.interval) / peak));
  const large = [...share.keys()].filter((name) => share[name] >= SMALLEST_SITE_SHARE).sort((a, b) => share[b] - share[a]);
  // A leak deserves a colour while it is still small.
  const accused = run.findings.list.slice(0, 3).map((finding) => nameOfFinding(data, finding));
  return [...new Set([...accused.filter((name) => share[name] > 0), ...large])].slice(0, most);
}

/** @type {string[]} */
let lastColoured = [];

/**
 * The name that has each colour, or -1. The first is the leading finding's alone.
 * Any other site that had one before keeps it, whatever its rank now.
 * @param {import('./payload.js').Data} data @param {import('./measure.js').Scope} scope @param {boolean} byAllocation @param {number} colours
 */
export function colouredSites(data, scope, byAllocation, colours) {
  const leading = nameOfFinding(data, scope.run.findings.list[0]);
  const sites = largestSites(data, scope, byAllocation, colours).filter((name) => name !== leading);
  const kept = Array.from({ length: colours }, (_, colour) => (colour === 0 ? leading : sites.find((name) => data.names[name] === lastColoured[colour])));
  const newcomers = sites.filter((name) => !kept.includes(name));
  const coloured = kept.map((name) => name ?? newcomers.shift() ?? -1);
  lastColoured = coloured.map((name) => data.names[name]);
  return coloured;
}
