// What the timeline stacks, pixel by pixel: the metric by site, or resident memory by part.
import { changesOf, isCount, isCumulative } from './measure.js';
import { momentAt } from './scene.js';
import { highestOf, sampleAt, sampleSignal, signalAt } from './signals.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./axes.js').TimeAxis} TimeAxis */

/**
 * @typedef {object} Layer
 * @property {number} name of a site, or -1
 * @property {string} label
 * @property {string} colour
 * @property {Float64Array} columns NaN where nothing is known
 * @property {number} highest
 * @property {(time: number) => number} at
 */

const SHORTEST_RATE_SHARE = 1 / 200;

/** Each coloured site's change in the bucket before each boundary, and last that of all the others. @param {Scene} scene */
function changesBySite({ data, scope, sites, metric }) {
  const { run, included } = scope;
  const { first, series } = run.rows;
  const changes = changesOf(scope, metric);
  const sums = [...sites, -1].map(() => new Float64Array(first.length));
  const sumsOfSeries = Array.from(run.seriesPath, (path) => sums.at(sites.indexOf(data.paths.site[path])) ?? sums[0]);
  for (let boundary = 1; boundary < first.length; boundary++) {
    for (let row = first[boundary - 1]; row < first[boundary]; row++) {
      if (included[series[row]]) sumsOfSeries[series[row]][boundary] += changes[row];
    }
  }
  return sums;
}

/**
 * For each pixel, a place between two boundaries. Of several in one pixel it takes the highest, so no spike is lost.
 * @param {import('./payload.js').Run} run @param {TimeAxis} axis @param {Float64Array} totals
 */
function placesOf({ times, starts }, axis, totals) {
  let next = Math.max(1, times.findIndex((time) => time >= axis.start));
  return Float64Array.from({ length: axis.columns }, (_, column) => {
    const time = axis.time(axis.left + column + 1);
    const passed = [];
    for (; next < times.length - 1 && times[next] <= time; next++) passed.push(next);
    const progress = time >= times[next] ? 1 : Math.max(0, (time - starts[next - 1]) / (times[next] - starts[next - 1]) || 0);
    return passed.reduce((best, boundary) => (totals[boundary] > between(totals, best) ? boundary : best), next - 1 + progress);
  });
}

/** @param {Float64Array} values @param {number} place */
function between(values, place) {
  const before = Math.floor(place);
  return values[before] + (place > before ? (values[before + 1] - values[before]) * (place - before) : 0);
}

/** A burst is spread over a few pixels, or it would dwarf all the rest. @param {import('./payload.js').Run} run @param {TimeAxis} axis @param {Float64Array} sums so far, at each boundary */
function ratesOf({ times, starts }, axis, sums) {
  const reach = (axis.end - axis.start) * SHORTEST_RATE_SHARE;
  const soFar = (/** @type {number} */ time) => {
    const next = times.findIndex((own) => own > time);
    if (next < 0) return sums[sums.length - 1];
    return next < 1 ? 0 : between(sums, next - 1 + Math.max(0, (time - starts[next - 1]) / (times[next] - starts[next - 1]) || 0));
  };
  const step = Math.ceil(axis.columns * SHORTEST_RATE_SHARE);
  const columns = new Float64Array(axis.columns);
  for (let column = 0; column < axis.columns; column += step) {
    const time = axis.time(axis.left + column + step / 2);
    const [from, to] = [Math.max(0, time - reach), Math.min(times[times.length - 1], time + reach)];
    columns.fill((soFar(to) - (from > 0 ? soFar(from) : 0)) / (to - from || 1), column, column + step);
  }
  return columns;
}

/** The steadiest lies lowest, so that those above it keep their shape. @param {Scene} scene @param {TimeAxis} axis @returns {Layer[]} */
function siteLayers(scene, axis) {
  const { data, scope: { run }, sites, theme, metric } = scene;
  const sums = changesBySite(scene);
  for (const values of sums) for (let at = 1; at < values.length; at++) values[at] += values[at - 1];
  const places = placesOf(run, axis, sums[0].map((_, at) => sums.reduce((total, values) => total + values[at], 0)));
  const least = isCount(metric) ? 0.01 : 0.5;
  return sums
    .map((values, i) => {
      const name = sites[i] ?? -1;
      const columns = isCumulative(metric) ? ratesOf(run, axis, values) : places.map((place) => between(values, place));
      const at = (/** @type {number} */ time) => (isCumulative(metric) ? sampleAt(columns, axis, time) : values[momentAt(run, time).boundary]);
      const highest = highestOf(columns);
      const steadiness = name < 0 ? -1 : columns.reduce((sum, value) => sum + value, 0) / highest;
      return { name, label: data.labels[name] ?? 'other sites', colour: theme.sites[i] ?? theme.other, columns, highest, at, steadiness };
    })
    .filter(({ highest }) => highest > least)
    .sort((a, b) => b.steadiness - a.steadiness);
}

/** @param {Scene} scene @param {TimeAxis} axis @returns {Layer[]} */
function partLayers(scene, axis) {
  const resident = sampleSignal(scene, 'resident_bytes', axis);
  return scene.data.residentParts
    .map(({ key, label }, i) => {
      const columns = sampleSignal(scene, key, axis).map((value, column) => (Number.isNaN(resident[column]) ? NaN : value));
      return { name: -1, label, colour: scene.theme.parts[i], columns, highest: highestOf(columns), at: (/** @type {number} */ time) => signalAt(scene, key, columns, axis, time) };
    })
    .filter(({ highest }) => highest > 0);
}

/** From the lowest up. @param {Scene} scene @param {TimeAxis} axis */
export function layersOf(scene, axis) {
  const parts = scene.metric === 'resident' ? partLayers(scene, axis) : [];
  return { layers: parts.length > 0 ? parts : siteLayers(scene, axis), areParts: parts.length > 0 };
}
