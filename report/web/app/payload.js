// Reads the data that report/web/page.c packs. catalogue.h, history.h and comparisons.h there give the layout.
import { FOREIGN_CALLERS } from './fold.js';
import { isCount } from './measure.js';
import { distinctLabels } from './names.js';

/**
 * @typedef {object} Finding
 * @property {string} rule
 * @property {string} severity
 * @property {string} function
 * @property {string} file or ""
 * @property {number} line
 * @property {string} metric
 * @property {string} heap
 * @property {string} process its id, or ""
 * @property {string} whose which of several processes, in words
 * @property {string} bottleneck
 * @property {string} cause
 * @property {string} fix
 * @property {string[]} evidence
 * @property {{names: string[], share: number}[]} paths
 *
 * @typedef {{list: Finding[], remarks: string[], headline?: string}} Findings the headline is for when the list is empty
 *
 * @typedef {{before: number, after: number, change: number, error: number}} Change a change within the noise is 0
 *
 * @typedef {object} ComparisonDetails
 * @property {(Change & {path: number, group: string, origin: string})[]} owners
 * @property {ComparisonDetails['owners']} groups under --by; their path is -1
 * @property {Findings} findings
 * @property {string[]} warnings
 * @property {number[]} times of its two moments
 * @property {boolean} sameRun
 * @property {boolean} omitsEnded
 * @property {number} smallest change that could have been seen
 * @property {number} threshold in standard deviations
 * @property {number[]} intervals between samples
 *
 * @typedef {object} Comparison What `heapprof diff` finds under one metric and one choice of heaps.
 * @property {string} metric
 * @property {number} heaps a bit for each
 * @property {Change} total
 * @property {number} owners how many changed
 * @property {() => ComparisonDetails} details
 * @property {() => import('./measure.js').Figures} figures
 *
 * @typedef {object} Process
 * @property {string} id names it in a link: its host, pid and start, or else its file
 * @property {string} role
 * @property {number} start in seconds since 1970, or 0
 * @property {number} offset the same on its run's clock
 * @property {boolean} running
 * @property {[string, string][]} tags
 * @property {() => Run} [alone] unpacks its own run, if it is one of several
 * @property {() => Findings} [findings] of that run
 * @property {string} identity what tells it from others of its program
 * @property {string} file
 * @property {string} program
 * @property {string} host
 * @property {string} status
 * @property {string} tone
 * @property {boolean} counted whether it is part of the memory in use: it lives, or none does
 * @property {number} duration
 * @property {number} live now, or when it ended
 * @property {number} peak
 * @property {number} allocated
 * @property {number | null} resident the highest
 * @property {[string, string][]} facts
 * @property {Record<string, (number | null)[]>} signals since, time and value of each point in turn
 *
 * @typedef {object} Rows What each series did in each bucket of time, in order of time.
 * @property {Uint32Array} first where each bucket's rows start, and at the end their number
 * @property {Uint32Array} series
 * @property {Measures} bytes
 * @property {Measures} objects
 * @property {Measures} temporary in blocks; only what was allocated
 * @property {Float64Array} absent the change in the live bytes that are not resident
 *
 * @typedef {object} Measures
 * @property {Float64Array} allocated
 * @property {Float64Array} net allocated less freed
 * @property {Float32Array} allocatedVariance
 * @property {Float32Array} liveVariance of all that is live after the bucket
 *
 * @typedef {{row: number[], born: number[], bytes: number[], objects: number[]}} OldFrees
 * The variance of frees whose blocks may date from the earlier bucket `born`.
 *
 * @typedef {object} Run A profile. Boundary 0 is before its first bucket, and boundary i after bucket i - 1.
 * @property {number[]} times of the boundaries
 * @property {number[]} starts when each bucket's first change happened
 * @property {number} at the boundary that the selectors chose
 * @property {number} heldAt the same for memory in use, which is judged before a clean-up
 * @property {boolean} beforeTeardown there was one
 * @property {boolean} sumsEnded that moment adds up processes that ended at different times
 * @property {(Record<'bytes' | 'objects', {value: number, variance: number}> & {absent: number})[]} held by each series then; empty for one process
 * @property {number} origin
 * @property {number} interval between samples
 * @property {boolean} hasHistory
 * @property {{time: number, name: string}[]} marks
 * @property {Process[]} processes
 * @property {Findings} findings
 * @property {{name: string, heap: string, allocated: number[], surviving: number[]}[]} survivors see report/web/survivors.h
 * @property {[since: number, time: number, bytes: number][]} unreadHighs of resident memory
 * @property {string[]} warnings
 * @property {Uint32Array} seriesPath
 * @property {Rows} rows
 * @property {OldFrees} oldFrees
 * @property {Cells} liveSizes these three are of report/web/blocks.h
 * @property {Cells} lifetimes
 * @property {Cells} sizes
 *
 * @typedef {Record<'series' | 'bin' | 'bytes' | 'objects' | 'size', Float64Array>} Cells
 *
 * @typedef {object} Paths
 * @property {Uint32Array} first where each path's steps start, and at the end their number
 * @property {Uint32Array} places of every step, root first
 * @property {Uint32Array} names of every step
 * @property {Uint32Array} site the name that a path's memory is put down to, past any wrappers
 * @property {Uint32Array} ownerStep that name's step
 * @property {Uint8Array} heap
 * @property {Uint8Array} isChunk of a pool
 * @property {Uint32Array} thread an index into `texts`
 * @property {Uint32Array} type the same
 *
 * @typedef {object} Data
 * @property {string} version
 * @property {string} selectors
 * @property {string[]} metrics those that the inputs can answer
 * @property {boolean} unitless
 * @property {string[]} heaps and last "chunks", which stands for those of pools in any of them
 * @property {{metric: string, heaps: number, from: number | null, isChosen: boolean}} opening what the command's selectors chose, if any were given
 * @property {boolean} holders the paths are of what holds memory, and not of calls
 * @property {[holder: string, name: string, bytes: number][]} allocators if so, the functions that allocated what each retains
 * @property {{key: string, label: string}[]} residentParts keys of a process's signals
 * @property {Record<'size' | 'lifetime', string[]>} bins their labels
 * @property {string[]} names
 * @property {string[]} labels the same, as they are shown
 * @property {string} origins a letter for each name: whose code it is
 * @property {string[]} texts
 * @property {{name: Uint32Array, file: Uint32Array, line: Uint32Array}} places
 * @property {Paths} paths
 * @property {Record<number, {first: number, lines: string[]}>} sources by place
 * @property {{key: string, label: string, group: string, help: string, unit: string}[]} signals
 * @property {Run[]} runs one, or the two that are compared
 * @property {Comparison[]} comparisons none unless it is a diff
 * @property {boolean} sameRun the two are snapshots of one
 * @property {{bytes: number, objects: number}[]} deaths if so, the variance of each path's blocks that died between them
 */

const OBJECT_UNIT = 256;
const VARIANCE_STEPS = 1024;
const VARIANCE_FLOOR = -16;
const COLUMNS_OF_CHANGES = 8;

class Reader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  number() {
    let byte = this.bytes[this.at++];
    let value = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
    }
    return value;
  }

  signed() {
    const negative = this.bytes[this.at] & 1;
    const doubled = this.number();
    return negative ? (1 - doubled) / 2 : doubled / 2;
  }

  variance() {
    const code = this.number();
    return code && 2 ** (code / VARIANCE_STEPS + VARIANCE_FLOOR);
  }

  block() {
    const size = this.number();
    return this.bytes.subarray(this.at, (this.at += size));
  }
}

/** @param {Uint8Array} bytes */
const parseJson = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

/** @param {Reader} reader */
function readPlaces(reader) {
  const count = reader.number();
  const places = { name: new Uint32Array(count), file: new Uint32Array(count), line: new Uint32Array(count) };
  for (let i = 0; i < count; i++) {
    places.name[i] = reader.number();
    places.file[i] = reader.number();
    places.line[i] = reader.number();
  }
  return places;
}

/** @param {Reader} reader @param {Uint32Array} nameOfPlace @returns {Paths} */
function readPaths(reader, nameOfPlace) {
  const count = reader.number();
  const places = new Uint32Array(reader.number());
  const names = new Uint32Array(places.length);
  const [first, site, ownerStep, thread, type] = [count + 1, count, count, count, count].map((size) => new Uint32Array(size));
  const [heap, isChunk] = [count, count].map((size) => new Uint8Array(size));
  const callees = Array.from({ length: nameOfPlace.length + 1 }, () => /** @type {number[]} */ ([]));
  for (let path = 0, step = 0; path < count; path++) {
    const shared = reader.number();
    for (let earlier = first[path - 1]; step < first[path] + shared; step++, earlier++) {
      places[step] = places[earlier];
      names[step] = names[earlier];
    }
    for (let rest = reader.number(); rest > 0; rest--) {
      const known = callees[step > first[path] ? places[step - 1] + 1 : 0];
      const number = reader.number() || known.push(reader.number());
      places[step] = known[number - 1];
      names[step++] = nameOfPlace[known[number - 1]];
    }
    first[path + 1] = step;
    ownerStep[path] = step - 1 - reader.number();
    site[path] = names[ownerStep[path]];
    heap[path] = reader.number();
    isChunk[path] = reader.number();
    thread[path] = reader.number();
    type[path] = reader.number();
  }
  return { first, places, names, site, ownerStep, heap, isChunk, thread, type };
}

/** @param {number} count @returns {Measures} */
function newMeasures(count) {
  return {
    allocated: new Float64Array(count),
    net: new Float64Array(count),
    allocatedVariance: new Float32Array(count),
    liveVariance: new Float32Array(count),
  };
}

/** @param {Reader} reader @param {Measures} measures @param {number} row @param {number} unit */
function readMeasures(reader, measures, row, unit) {
  measures.allocated[row] = reader.signed() / unit;
  measures.net[row] = reader.signed() / unit;
  measures.allocatedVariance[row] = reader.variance();
  measures.liveVariance[row] = reader.variance();
}

/** @param {Reader} reader @returns {Cells} */
function readCells(reader) {
  const count = reader.number();
  const [series, bin, bytes, objects, size] = Array.from({ length: 5 }, () => new Float64Array(count));
  for (let cell = 0, own = 0; cell < count; cell++) {
    series[cell] = own += reader.signed();
    bin[cell] = reader.number();
    bytes[cell] = reader.signed();
    objects[cell] = reader.signed() / OBJECT_UNIT;
    size[cell] = reader.number();
  }
  return { series, bin, bytes, objects, size };
}

/** @param {Reader} reader @param {Run} run */
function readHistory(reader, run) {
  run.seriesPath = new Uint32Array(reader.number());
  run.held = [];
  const estimate = (/** @type {number} */ unit) => ({ value: reader.signed() / unit, variance: reader.variance() });
  for (let series = 0; series < run.seriesPath.length; series++) {
    run.seriesPath[series] = reader.number();
    if (run.processes.length > 1) run.held.push({ bytes: estimate(1), objects: estimate(OBJECT_UNIT), absent: reader.signed() });
  }
  const count = reader.number();
  const first = new Uint32Array(run.times.length);
  const rows = (run.rows = { first, series: new Uint32Array(count), bytes: newMeasures(count), objects: newMeasures(count), temporary: newMeasures(count), absent: new Float64Array(count) });
  const old = (run.oldFrees = /** @type {OldFrees} */ ({ row: [], born: [], bytes: [], objects: [] }));
  for (let bucket = 0, row = 0; bucket + 1 < first.length; bucket++) {
    first[bucket + 1] = row + reader.number();
    for (let series = 0; row < first[bucket + 1]; row++) {
      rows.series[row] = series += reader.number();
      readMeasures(reader, rows.bytes, row, 1);
      readMeasures(reader, rows.objects, row, OBJECT_UNIT);
      rows.temporary.allocated[row] = reader.signed() / OBJECT_UNIT;
      rows.temporary.allocatedVariance[row] = reader.variance();
      rows.absent[row] = reader.signed();
      for (let back; (back = reader.number()) > 0; ) {
        old.row.push(row);
        old.born.push(bucket - back);
        old.bytes.push(reader.variance());
        old.objects.push(reader.variance());
      }
    }
  }
  [run.liveSizes, run.lifetimes, run.sizes] = [0, 0, 0].map(() => readCells(reader));
}

/** @template T @param {() => T} work */
function onFirstUse(work) {
  /** @type {T} */
  let result;
  return () => (result ??= work());
}

/** A process's own run has its own clock. @param {Reader} reader @param {Process} process */
function readAlone(reader, process) {
  const [text, history] = [reader.block(), reader.block()];
  const description = onFirstUse(() => parseJson(text));
  process.findings = () => description().findings;
  process.alone = onFirstUse(() => {
    const signals = Object.entries(process.signals).map(([key, points]) => [key, points.map((value, i) => (i % 3 < 2 ? Number(value) - process.offset : value))]);
    const run = { ...description(), processes: [{ ...process, offset: 0, counted: true, signals: Object.fromEntries(signals) }] };
    readHistory(new Reader(history), run);
    return run;
  });
}

/** @param {Uint8Array[][]} columnsByHeap @param {number} pathCount @param {Comparison} comparison @returns {import('./measure.js').Figures} */
function readChanges(columnsByHeap, pathCount, { metric, details }) {
  const { sameRun, threshold, intervals } = details();
  const [value, variance, before, beforeVariance, bytes, objects] = Array.from({ length: 6 }, () => new Float64Array(pathCount));
  const changed = new Uint8Array(pathCount);
  for (const columns of columnsByHeap) {
    const [paths, flags, befores, beforeVariances, afters, afterVariances, byteSums, objectSums] = columns.map((column) => new Reader(column));
    for (let path = 0; paths.at < paths.bytes.length; ) {
      path += paths.number();
      changed[path] |= flags.number();
      before[path] += befores.signed() / OBJECT_UNIT;
      beforeVariance[path] += beforeVariances.variance();
      value[path] += afters.signed() / OBJECT_UNIT;
      variance[path] += afterVariances.variance();
      bytes[path] += byteSums.signed();
      objects[path] += objectSums.signed() / OBJECT_UNIT;
    }
  }
  const noise = sameRun ? { died: bytes } : { blocks: { bytes, objects, counts: isCount(metric), intervals } };
  return { value, variance, before: { value: before, variance: beforeVariance }, ...noise, changed, threshold };
}

/** @param {Reader} reader @param {Data} data */
function readComparisons(reader, { comparisons, heaps, paths }) {
  /** @type {Uint8Array[]} */
  const known = [];
  const readColumn = () => known[(reader.number() || known.push(reader.block())) - 1];
  for (const comparison of comparisons) {
    const text = reader.block();
    const columnsByHeap = heaps.slice(0, -1).map(() => Array.from({ length: COLUMNS_OF_CHANGES }, readColumn));
    comparison.details = onFirstUse(() => parseJson(text));
    comparison.figures = () => readChanges(columnsByHeap, paths.heap.length, comparison);
  }
}

/** @param {string} base64 */
export function unpack(base64) {
  const binary = atob(base64);
  const packed = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) packed[i] = binary.charCodeAt(i);
  return inflate(packed);
}

/** @param {BlobPart} packed @returns {Promise<Data>} */
export async function inflate(packed) {
  const inflated = new Blob([packed]).stream().pipeThrough(new DecompressionStream('deflate'));
  const reader = new Reader(new Uint8Array(await new Response(inflated).arrayBuffer()));

  /** @type {Data} */
  const data = parseJson(reader.block());
  data.names.push(FOREIGN_CALLERS);
  data.labels = distinctLabels(data.names);
  data.places = readPlaces(reader);
  data.paths = readPaths(reader, data.places.name);
  for (const run of data.runs) {
    readHistory(reader, run);
    if (run.processes.length > 1) for (const process of run.processes) readAlone(reader, process);
  }
  const deathCount = data.sameRun ? data.paths.heap.length : 0;
  data.deaths = Array.from({ length: deathCount }, () => ({ bytes: reader.variance(), objects: reader.variance() }));
  readComparisons(reader, data);
  return data;
}
