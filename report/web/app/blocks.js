// How blocks spread over sizes and lifetimes: those of one function, and all that are shown.
import { bar, byId, element, fill } from './dom.js';
import { figureColour } from './figures.js';
import { isCount, isCumulative } from './measure.js';
import { counted, formatBytes, formatDuration } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {{label: string, bytes: number, objects: number}} Bin */

/** In order. A bin whose blocks are all of one size goes by that. @param {import('./payload.js').Cells} cells @param {Uint8Array} wanted for each series @param {string[]} labels @param {boolean} ofSizes @returns {Bin[]} */
function binsOf({ series, bin, bytes, objects, size }, wanted, labels, ofSizes) {
  /** @type {{bytes: number, objects: number, size: number}[]} */
  const sums = [];
  for (let cell = 0; cell < series.length; cell++) {
    if (!wanted[series[cell]]) continue;
    const sum = (sums[bin[cell]] ??= { bytes: 0, objects: 0, size: size[cell] });
    sum.bytes += bytes[cell];
    sum.objects += objects[cell];
    if (sum.size !== size[cell]) sum.size = 0;
  }
  return sums.flatMap((sum, number) => ({ ...sum, label: ofSizes && sum.size && number < labels.length - 1 ? formatBytes(sum.size) : labels[number] }));
}

/** @param {Scene} scene @param {string} heading @param {Bin[]} bins @param {string} colour */
function histogram({ metric }, heading, bins, colour) {
  const key = isCount(metric) ? 'objects' : 'bytes';
  const largest = Math.max(...bins.map((bin) => bin[key]));
  const items = bins.map((bin) =>
    element('li', 'entry', element('span', '', bin.label), element('span', 'faint count', counted(Math.round(bin.objects), 'block')), element('b', '', formatBytes(bin.bytes)), bar(bin[key] / largest, colour)),
  );
  return bins.length > 0 && element('div', 'histogram', element('h3', '', heading), element('ul', '', ...items));
}

/** They are of the whole run, or of its end, whatever range is chosen, and their headings say so. @param {Scene} scene @param {(path: number) => boolean} isWanted @param {string} colour */
function histograms(scene, isWanted, colour) {
  const { data, metric, scope: { run, included } } = scene;
  if (scene.comparesRuns) return [];
  const wanted = included.map((own, series) => Number(own && isWanted(run.seriesPath[series])));
  const ofLive = !isCumulative(metric) && metric !== 'peak' && scene.to === run.heldAt;
  const span = run.at === run.times.length - 1 ? 'over the whole run' : `up to ${formatDuration(run.times[run.at])}`;
  return [
    histogram(scene, ofLive ? 'Sizes of the blocks in use' : `Sizes, ${span}`, binsOf(ofLive ? run.liveSizes : run.sizes, wanted, data.bins.size, true), colour),
    histogram(scene, `Lifetimes, ${run.beforeTeardown ? 'up to the clean-up' : span}`, binsOf(run.lifetimes, wanted, data.bins.lifetime, false), colour),
  ];
}

/** Those of the blocks that it owns, or if it owns none, of its callees'. @param {Scene} scene @param {import('./functions.js').FunctionRow} row */
export function blockParts(scene, row) {
  const { site, first, names } = scene.data.paths;
  const isCaller = (/** @type {number} */ path) => names.subarray(first[path], first[path + 1]).includes(row.name);
  const owns = row.owned.value || row.owned.before;
  return histograms(scene, owns ? (path) => site[path] === row.name : isCaller, figureColour(scene, row.name, row.self));
}

/** @param {Scene} scene */
export function showBlocks(scene) {
  const parts = histograms(scene, () => true, scene.theme.other);
  byId('blocks').hidden = !parts.some(Boolean);
  fill(byId('histograms'), ...parts);
}
