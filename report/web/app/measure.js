// Sums a run's rows into one figure for each path.
import { allowForPeak, plateauOf } from './statistics.js';

/** @typedef {import('./payload.js').Data} Data */
/** @typedef {import('./payload.js').Run} Run */

/**
 * @typedef {object} Scope The part of a run that the switches let through.
 * @property {Run} run
 * @property {number} pathCount
 * @property {Uint8Array} included for each series
 * @property {Float64Array} live bytes at each boundary
 *
 * @typedef {object} Figures These have an item for each path.
 * @property {Float64Array} value
 * @property {Float64Array} variance
 * @property {number} [excess] of a peak: how many bytes chance may have added
 * @property {Figures} [before] in a comparison
 * @property {Uint8Array} [changed] if the command made it: whether the path has a part in a significant change
 * @property {number} [threshold] likewise: how many standard deviations make a change significant
 * @property {Float64Array} [died] if that is within one run: the variance of the older blocks that were freed
 * @property {{bytes: Float64Array, objects: Float64Array, counts: boolean, intervals: number[]}} [blocks] else, all that was allocated on the sides that have a figure
 */

/** @param {Data} data @param {Run} run @param {{heap: string, thread: string}} choice @returns {Scope} */
export function scopeOf({ paths, heaps, texts }, run, { heap, thread }) {
  const heapShown = heaps.map((name) => heap.split(',').includes(name));
  // Pools are carved from chunks, which would count twice beside them.
  const hidesChunks = heapShown[heaps.indexOf('pool')];
  const addsChunks = heapShown[heaps.indexOf('chunks')];
  const showsChunks = heaps.map((name, own) => !hidesChunks && (heapShown[own] || (addsChunks && name !== 'pool')));
  const isShown = (/** @type {number} */ path) => (paths.isChunk[path] ? showsChunks : heapShown)[paths.heap[path]];
  const included = new Uint8Array(run.seriesPath.map((path) => Number(isShown(path) && (!thread || texts[paths.thread[path]] === thread))));
  const { first, series, bytes } = run.rows;
  const live = new Float64Array(run.times.length);
  for (let boundary = 1, sum = 0; boundary < live.length; boundary++) {
    for (let row = first[boundary - 1]; row < first[boundary]; row++) if (included[series[row]]) sum += bytes.net[row];
    live[boundary] = sum;
  }
  return { run, pathCount: paths.heap.length, included, live };
}

/** The boundary that a metric is shown at, until the reader picks another. @param {Run} run @param {string} metric */
export function endOf(run, metric) {
  return isHeld(metric) ? run.heldAt : run.at;
}

/** Whether it tells what is held at one moment. @param {string} metric */
export function isHeld(metric) {
  return metric.startsWith('live') || metric === 'resident';
}

/** Whether it sums all that happened in a stretch of time. @param {string} metric */
export function isCumulative(metric) {
  return metric.startsWith('alloc') || metric === 'temporary';
}

/** @param {string} metric */
export function isCount(metric) {
  return metric.endsWith('-count') || metric === 'temporary';
}

/** What each row adds to a metric. @param {Scope} scope @param {string} metric */
export function changesOf(scope, metric) {
  const { allocated, net } = measuresOf(scope, metric);
  if (metric === 'resident') return net.map((own, row) => own - scope.run.rows.absent[row]);
  return isCumulative(metric) ? allocated : net;
}

/** @param {{value: Float64Array, variance: Float64Array}} live @param {Float64Array} absent */
function residentPart({ value, variance }, absent) {
  const resident = value.map((own, path) => Math.max(0, Math.round(own - absent[path])));
  return { value: resident, variance: variance.map((own, path) => (value[path] ? own * (resident[path] / value[path]) ** 2 : 0)) };
}

/** Each process counts at its own end or teardown, which no one boundary can say. @param {Scope} scope @param {string} metric */
function measureHeld({ run, included, pathCount }, metric) {
  const [value, variance, absent] = [0, 0, 0].map(() => new Float64Array(pathCount));
  run.held.forEach((held, series) => {
    if (!included[series]) return;
    const own = isCount(metric) ? held.objects : held.bytes;
    value[run.seriesPath[series]] += own.value;
    variance[run.seriesPath[series]] += own.variance;
    absent[run.seriesPath[series]] += held.absent;
  });
  return metric === 'resident' ? residentPart({ value, variance }, absent) : { value, variance };
}

/** @param {Scope} scope @param {number} from @param {number} to */
export function peakBetween({ live }, from, to) {
  let peak = Math.min(Math.max(from, 1), to);
  for (let boundary = peak; boundary <= to; boundary++) if (live[boundary] > live[peak]) peak = boundary;
  return peak;
}

/** @param {Scope} scope @param {string} metric */
function measuresOf({ run: { rows } }, metric) {
  return metric === 'temporary' ? rows.temporary : isCount(metric) ? rows.objects : rows.bytes;
}

/** @param {Scope} scope @param {ArrayLike<number>} column @param {number} from @param {number} to */
function sumRows({ run, included, pathCount }, column, from, to) {
  const { first, series } = run.rows;
  const sums = new Float64Array(pathCount);
  for (let row = first[from]; row < first[to]; row++) {
    if (included[series[row]]) sums[run.seriesPath[series[row]]] += column[row];
  }
  return sums;
}

/** Each series counts with its last row before the boundary. @param {Scope} scope @param {string} metric @param {number} boundary */
function liveVarianceAt(scope, metric, boundary) {
  const { seriesPath, rows } = scope.run;
  const { liveVariance } = measuresOf(scope, metric);
  const wanted = scope.included.slice();
  const sums = new Float64Array(scope.pathCount);
  for (let row = rows.first[boundary] - 1; row >= 0; row--) {
    const series = rows.series[row];
    if (wanted[series]) sums[seriesPath[series]] += liveVariance[row];
    wanted[series] = 0;
  }
  return sums;
}

/** The variance of what each path freed while the heap stood above a level. @param {Scope} scope @param {number} level @param {number} from @param {number} to */
function freedAbove({ run: { rows, seriesPath }, included, live, pathCount }, level, from, to) {
  const { allocatedVariance, liveVariance } = rows.bytes;
  const freed = new Float64Array(pathCount);
  const held = new Float32Array(seriesPath.length);
  for (let boundary = 1; boundary <= to; boundary++) {
    const counts = boundary > from && live[boundary] >= level;
    for (let row = rows.first[boundary - 1]; row < rows.first[boundary]; row++) {
      const series = rows.series[row];
      if (counts && included[series]) freed[seriesPath[series]] += held[series] + allocatedVariance[row] - liveVariance[row];
      held[series] = liveVariance[row];
    }
  }
  return freed.map((own) => Math.max(0, own));
}

/**
 * What was allocated between two boundaries, or was live at the second, or at the peak between them.
 * @param {Scope} scope @param {string} metric @param {number} from @param {number} to @returns {Figures}
 */
export function measure(scope, metric, from, to) {
  const { allocated, allocatedVariance } = measuresOf(scope, metric);
  if (isCumulative(metric)) {
    return { value: sumRows(scope, allocated, from, to), variance: sumRows(scope, allocatedVariance, from, to) };
  }
  if (metric !== 'peak' && to === scope.run.heldAt && scope.run.held.length > 0) return measureHeld(scope, metric);
  return measureAt(scope, metric, from, to);
}

/** The sum of what measure() gives, for any metric but resident memory, at a fraction of the work. @param {Scope} scope @param {string} metric @param {number} from @param {number} to */
export function totalOf(scope, metric, from, to) {
  const { run, included, live } = scope;
  if (metric === 'peak') return live[peakBetween(scope, from, to)];
  if (isHeld(metric) && to === run.heldAt && run.held.length > 0) return measureHeld(scope, metric).value.reduce((sum, own) => sum + own, 0);
  if (metric === 'live') return live[to];
  const { first, series } = run.rows;
  const changes = changesOf(scope, metric);
  let total = 0;
  for (let row = isCumulative(metric) ? first[from] : 0; row < first[to]; row++) if (included[series[row]]) total += changes[row];
  return total;
}

/** What those that lived then had in use. @param {Scope} scope @param {string} metric @param {number} from @param {number} to @returns {Figures} */
function measureAt(scope, metric, from, to) {
  const { net } = measuresOf(scope, metric);
  const at = metric === 'peak' ? peakBetween(scope, from, to) : to;
  const [value, variance] = [sumRows(scope, net, 0, at), liveVarianceAt(scope, metric, at)];
  if (metric === 'resident') return residentPart({ value, variance }, sumRows(scope, scope.run.rows.absent, 0, at));
  if (metric !== 'peak') return { value, variance };
  const plateau = plateauOf(scope.live[at], variance.reduce((sum, own) => sum + own, 0));
  return { value, ...allowForPeak(variance, freedAbove(scope, plateau, from, to)) };
}

/** The variance of each path's blocks that were alive at one boundary, and freed by another. @param {Scope} scope @param {string} metric @param {number} from @param {number} to */
function diedBetween({ run: { rows, oldFrees, seriesPath }, included, pathCount }, metric, from, to) {
  const variances = isCount(metric) ? oldFrees.objects : oldFrees.bytes;
  const died = new Float64Array(pathCount);
  oldFrees.row.forEach((row, i) => {
    const counts = row >= rows.first[from] && row < rows.first[to] && oldFrees.born[i] < from;
    if (counts && included[rows.series[row]]) died[seriesPath[rows.series[row]]] += variances[i];
  });
  return died;
}

/** @param {Scope} scope @param {string} metric @param {number} from @param {number} to @returns {Figures} */
export function measureChange(scope, metric, from, to) {
  const [before, after] = [from, to].map((boundary) => (metric === 'peak' ? measureAt(scope, 'live', 0, boundary) : measure(scope, metric, 0, boundary)));
  const died = isCumulative(metric) ? new Float64Array(scope.pathCount) : diedBetween(scope, metric, from, to);
  return { ...after, before, died };
}

/** @param {Data} data @param {Scope[]} scopes the older run and the newer @param {string} metric @returns {Figures} */
export function measureRuns(data, scopes, metric) {
  // Two peaks read high alike, so neither's variance is widened.
  const ends = scopes.map((scope) => (metric === 'peak' ? peakBetween(scope, 0, scope.run.at) : endOf(scope.run, metric)));
  const [before, after] = scopes.map((scope, side) => (metric === 'peak' ? measureAt(scope, 'live', 0, ends[side]) : measure(scope, metric, 0, ends[side])));
  const counts = isCount(metric);
  if (data.sameRun) {
    const died = Float64Array.from(data.deaths, ({ bytes, objects }) => (isCumulative(metric) ? 0 : counts ? objects : bytes));
    return { ...after, before, died };
  }
  const [bytes, objects] = ['alloc', 'alloc-count'].map((kind) => {
    const [older, newer] = scopes.map((scope, side) => measure(scope, kind, 0, ends[side]).value);
    return older.map((own, path) => (before.value[path] ? own : 0) + (after.value[path] ? newer[path] : 0));
  });
  return { ...after, before, blocks: { bytes, objects, counts, intervals: scopes.map(({ run }) => run.interval) } };
}

/** The figures of some paths together. */
export class Sum {
  value = 0;
  variance = 0;
  before = 0;
  beforeVariance = 0;
  died = 0;
  bytes = 0;
  objects = 0;
  /** The sizes of its paths' changes, if the command counts each as part of a significant one. */
  movement = 0;
  isOfBox = false;

  /** @param {Figures} figures @param {number} path */
  add({ value, variance, before, died, blocks, changed }, path) {
    this.value += value[path];
    this.variance += variance[path];
    if (!before) return;
    this.before += before.value[path];
    this.beforeVariance += before.variance[path];
    this.movement += changed?.[path] ? Math.abs(value[path] - before.value[path]) : Infinity;
    this.died += died?.[path] ?? 0;
    this.bytes += blocks?.bytes[path] ?? 0;
    this.objects += blocks?.objects[path] ?? 0;
  }

  get change() {
    return this.value - this.before;
  }
}

/** The paths that have a figure. @param {Figures} figures */
export function pathsIn({ value, before }) {
  const found = [];
  for (let path = 0; path < value.length; path++) if (value[path] || before?.value[path]) found.push(path);
  return found;
}

/** @param {Figures} figures @param {number[]} paths */
export function sumOf(figures, paths) {
  const sum = new Sum();
  for (const path of paths) sum.add(figures, path);
  return sum;
}
