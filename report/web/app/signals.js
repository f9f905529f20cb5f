// The signals of the process and its machine. Where nothing was read, nothing is drawn.
import { TimeAxis } from './axes.js';
import { byId, element, fill, freshCanvas } from './dom.js';
import { counted, formatSignal } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */

/** @type {Record<string, string>} */
const SIGNAL_GROUPS = { process: 'The process', runtime: 'Its runtime', cgroup: 'Its container', host: 'The whole machine' };

/** A level is drawn from one reading to the next, and a rate all through its span. @param {(number | null)[]} points @param {TimeAxis} axis */
function columnsOf(points, axis) {
  const columns = new Float64Array(axis.columns).fill(NaN);
  const columnAt = (/** @type {number} */ time) => (time === axis.end ? axis.columns - 1 : Math.floor(((time - axis.start) / axis.duration) * axis.columns));
  for (let i = 0; i < points.length; i += 3) {
    const [since, time, value] = points.slice(i, i + 3).map((item) => item ?? NaN);
    const previous = points[i - 1] ?? NaN;
    const joined = since === time && !Number.isNaN(previous);
    const [first, last] = [columnAt(joined ? Number(points[i - 2]) : since), columnAt(time)];
    for (let column = Math.max(0, first); column <= Math.min(last, axis.columns - 1) && !Number.isNaN(value); column++) {
      const own = joined && last > first ? previous + ((value - previous) * (column - first)) / (last - first) : value;
      if (!(columns[column] >= own)) columns[column] = own;
    }
  }
  return columns;
}

/** A process that is not read for a while still takes its memory, so a sum must not lose it. @param {(number | null)[]} points @param {number} until */
function withoutGaps(points, until) {
  const read = points.filter((_, i) => points[i - (i % 3) + 2] !== null);
  return Number(read.at(-2)) < until ? [...read, until, until, Number(read.at(-1))] : read;
}

/**
 * A value for each pixel, or NaN. Of several processes it takes the highest, but resident memory adds up.
 * @param {Scene} scene @param {string} key @param {TimeAxis} axis
 */
export function sampleSignal(scene, key, axis) {
  const { processes } = scene.scope.run;
  const isSum = key.startsWith('resident_') && processes.length > 1;
  const combine = isSum ? (/** @type {number} */ a, /** @type {number} */ b) => a + b : Math.max;
  const combined = new Float64Array(axis.columns).fill(NaN);
  for (const { signals, running } of processes) {
    const points = signals[key] ?? [];
    columnsOf(isSum ? withoutGaps(points, running ? axis.end : 0) : points, axis).forEach((value, column) => {
      if (!Number.isNaN(value)) combined[column] = Number.isNaN(combined[column]) ? value : combine(combined[column], value);
    });
  }
  return combined;
}

/** The last readings by a time, of the processes that lived then. @param {import('./payload.js').Run} run @param {number} time @param {string} [key] of a part */
export function residentAt({ processes }, time, key = 'resident_bytes') {
  return processes.reduce((sum, { signals: { [key]: points = [] }, running }) => {
    if (processes.length > 1 && !running && Number(points.at(-2)) < time - 1) return sum;
    const last = points.findLastIndex((value, i) => i % 3 === 2 && value !== null && Number(points[i - 1]) <= time + 1e-4);
    return sum + (points[last] ?? 0);
  }, 0);
}

/** NaN if there is no reading. @param {Float64Array} values */
export function highestOf(values) {
  return values.reduce((most, value) => (value > most || Number.isNaN(most) ? value : most), NaN);
}

/** @param {Float64Array} values @param {TimeAxis} axis @param {number} time */
export function sampleAt(values, axis, time) {
  return values[Math.max(0, Math.min(values.length - 1, Math.floor(axis.x(time) - axis.left)))];
}

/**
 * A signal's value at a time, or NaN in a gap. Resident memory is its last reading, and not the line drawn to the next.
 * @param {Scene} scene @param {string} key @param {Float64Array} values @param {TimeAxis} axis @param {number} time
 */
export function signalAt(scene, key, values, axis, time) {
  const drawn = sampleAt(values, axis, time);
  const isGap = Number.isNaN(drawn) && values.some((value, column) => axis.left + column > axis.x(time) && !Number.isNaN(value));
  return isGap || !key.startsWith('resident_') ? drawn : residentAt(scene.scope.run, time, key);
}

/**
 * Strokes each unbroken stretch, and fills it faintly down to `floor` if that is given.
 * @param {CanvasRenderingContext2D} pen @param {Float64Array} values @param {TimeAxis} axis
 * @param {(value: number) => number} y @param {number} [floor]
 */
export function traceSignal(pen, values, axis, y, floor) {
  for (let start = 0, end = 0; start < values.length; start = end + 1) {
    for (end = start; end < values.length && !Number.isNaN(values[end]); ) end++;
    if (end === start) continue;
    pen.beginPath();
    for (let column = start; column < end; column++) pen.lineTo(axis.left + column, y(values[column]));
    pen.lineTo(axis.left + Math.max(end, start + 3), y(values[end - 1]));
    pen.stroke();
    if (floor === undefined) continue;
    pen.lineTo(axis.left + end, floor);
    pen.lineTo(axis.left + start, floor);
    pen.save();
    pen.globalAlpha = 0.14;
    pen.fillStyle = pen.strokeStyle;
    pen.fill();
    pen.restore();
  }
}

/** One signal's chart, with its name, value and meaning beside it. */
class Lane {
  canvas = element('canvas', '');
  output = element('output', '');
  /** @type {Float64Array} */
  values = new Float64Array();

  /** @param {Scene} scene @param {import('./payload.js').Data['signals'][number]} kind */
  constructor(scene, kind) {
    this.kind = kind;
    const label = element('div', 'label', kind.label, this.output);
    this.row = element('div', 'signal split', this.canvas, element('div', '', label, element('p', '', kind.help)));
    this.canvas.role = 'img';
    this.canvas.ariaLabel = `${kind.label} over time`;
    this.scene = scene;
  }

  /** @param {number | null} cursor a time */
  paint(cursor) {
    const { theme } = this.scene;
    const { pen, width, height } = freshCanvas(this.canvas);
    const axis = new TimeAxis(this.scene, width);
    if (this.values.length !== axis.columns) this.values = sampleSignal(this.scene, this.kind.key, axis);
    const highest = highestOf(this.values);
    // A share of the time is drawn against at least a tenth, so that a trace does not look like a storm.
    const top = Math.max(highest, this.kind.unit === 'ratio' ? 0.1 : 0) || 1;
    pen.fillStyle = theme.line;
    pen.fillRect(axis.left, height - 2, axis.columns, 1);
    pen.strokeStyle = theme.accent;
    pen.lineWidth = 1.25;
    traceSignal(pen, this.values, axis, (value) => height - 2 - (value / top) * (height - 8), height - 2);
    pen.fillStyle = theme.faint;
    pen.font = `11px ${theme.sans}`;
    pen.textAlign = 'right';
    pen.fillText(formatSignal(top, this.kind.unit), axis.left - 8, 7, axis.left - 8);
    const value = cursor === null ? highest : sampleAt(this.values, axis, cursor);
    this.output.textContent = (cursor === null ? 'up to ' : '') + formatSignal(value, this.kind.unit);
    return { pen, axis, height };
  }
}

/** Fills the machine's part of the timeline. Signals that stayed at zero get a sentence, not a chart. @param {Scene} scene */
export function makeLanes(scene) {
  const { processes } = scene.scope.run;
  const read = scene.data.signals.filter(({ key }) => processes.some(({ signals }) => signals[key]));
  const moved = read.filter(({ key }) => processes.some(({ signals }) => signals[key]?.some((value, i) => i % 3 === 2 && value)));
  const quiet = read.filter((kind) => !moved.includes(kind)).map(({ label }) => label);
  const lanes = moved.map((kind) => new Lane(scene, kind));
  byId('machine').hidden = read.length === 0;
  fill(byId('machine'), `CPU, faults, swap and disks: ${counted(read.length, 'signal')}`);
  fill(
    byId('signals'),
    processes.length > 1 && element('p', '', `Each line is the highest of ${processes.length} processes, but resident memory is their sum.`),
    ...Object.entries(SIGNAL_GROUPS).flatMap(([group, heading]) => {
      const rows = lanes.filter(({ kind }) => kind.group === group).map(({ row }) => row);
      return rows.length > 0 ? [element('h3', '', heading), ...rows] : [];
    }),
    quiet.length > 0 && element('p', '', `Zero throughout: ${quiet.join('; ')}.`),
    element('p', '', 'A break in a line means that nothing was read then, as when the process is idle.'),
  );
  return lanes;
}
