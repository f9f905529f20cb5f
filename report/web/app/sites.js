// The largest sites of a scope, over time. Each keeps one colour all over the page.

/**
 * @typedef {object} Band
 * @property {number} name or -1 for all the other sites together
 * @property {Float64Array} live at each boundary
 * @property {Float64Array} allocated in the bucket before each boundary
 */

const SMALLEST_SITE_SHARE = 0.002;

/** @param {import('./payload.js').Data} data @param {import('./measure.js').Scope} scope @param {number} most */
function largestSites({ names, paths }, { run, included, live }, most) {
  const { first, series, bytes } = run.rows;
  const [held, highest, allocated] = [0, 0, 0].map(() => new Float64Array(names.length));
  const siteOf = (/** @type {number} */ row) => paths.site[run.seriesPath[series[row]]];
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
  const share = highest.map((own, name) => Math.max(Math.max(own / 4, own - 2 * run.interval) / peak, allocated[name] / allAllocated));
  const large = [...share.keys()].filter((name) => share[name] >= SMALLEST_SITE_SHARE).sort((a, b) => share[b] - share[a]);
  // A leak deserves a colour while it is still small.
  const accused = run.findings.list.slice(0, 3).map((finding) => names.indexOf(finding.function));
  return [...new Set([...accused.filter((name) => share[name] > 0), ...large])].slice(0, most);
}

/**
 * The last band is that of the other sites.
 * @param {import('./payload.js').Data} data @param {import('./measure.js').Scope} scope @param {number} most @returns {Band[]}
 */
export function bandsOf(data, scope, most) {
  const { run, included } = scope;
  const { first, series, bytes } = run.rows;
  const sites = largestSites(data, scope, most);
  const bands = [...sites, -1].map((name) => ({
    name,
    live: new Float64Array(first.length),
    allocated: new Float64Array(first.length),
  }));
  const bandOfSeries = Int8Array.from(run.seriesPath, (path) => sites.indexOf(data.paths.site[path]));
  for (let boundary = 1; boundary < first.length; boundary++) {
    for (const band of bands) band.live[boundary] = band.live[boundary - 1];
    for (let row = first[boundary - 1]; row < first[boundary]; row++) {
      if (!included[series[row]]) continue;
      const band = bands[bandOfSeries[series[row]]] ?? bands[sites.length];
      band.live[boundary] += bytes.net[row];
      band.allocated[boundary] += bytes.allocated[row];
    }
  }
  return bands;
}
