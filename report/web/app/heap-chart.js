// Draws the metric over time as stacked layers, with resident memory, limits, spikes, marks and collections.
import { TimeAxis, valueTicks } from './axes.js';
import { byId, freshCanvas } from './dom.js';
import { isCollected } from './heaps.js';
import { layersOf } from './layers.js';
import { isCount, isCumulative } from './measure.js';
import { heapLabel } from './names.js';
import { highestOf, sampleSignal, signalAt, traceSignal } from './signals.js';
import { passingBlocks, unreadHighs } from './spikes.js';
import { formatDuration } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {{label: string, short?: string, unit: string, style: 'ink' | 'alarm' | 'match', isLimit: boolean, values: Float64Array, highest: number, at: (time: number) => number}} Line */

const CHART_TOP = 16;
const AXIS_HEIGHT = 20;
const STRIP_HEIGHT = 34;
const LARGEST_RESIDENT_RATIO = 2;
const FARTHEST_LIMIT_RATIO = 2.5;

/** A distant limit would flatten the rest, so it is left to the legend. @param {Line[]} lines @param {number} least */
function topOf(lines, least) {
  const used = Math.max(least, ...lines.map(({ isLimit, highest }) => (isLimit ? 0 : highest)));
  return 1.04 * Math.max(used, ...lines.map(({ highest }) => (highest <= FARTHEST_LIMIT_RATIO * used ? highest : 0)));
}

export class HeapChart {
  canvas = byId('heap-chart');

  /** @param {Scene} scene */
  constructor(scene) {
    const { metric, scope, heaps } = scene;
    this.scene = scene;
    const axis = (this.axis = new TimeAxis(scene, this.canvas.clientWidth));
    const { layers, areParts } = layersOf(scene, axis);
    this.layers = layers;
    this.areParts = areParts;
    this.totals = Float64Array.from({ length: axis.columns }, (_, column) => layers.reduce((sum, { columns }) => sum + columns[column], 0));

    const showsBytesHeld = !isCumulative(metric) && !isCount(metric);
    const inView = (/** @type {import('./spikes.js').Spike} */ { since, time }) => time >= axis.start && since <= axis.end;
    const blocks = showsBytesHeld && !areParts ? passingBlocks(scope).filter(inView) : [];
    const highs = unreadHighs(scope.run).filter(inView);
    const stacked = Math.max(highestOf(this.totals) || 1, ...blocks.map(({ bytes }) => bytes));

    const resident = this.#line('resident_bytes', { label: 'Resident (RSS)', short: 'RSS', unit: 'bytes', style: 'ink', isLimit: false });
    const limit = this.#line('cgroup_limit_bytes', { label: 'Memory limit', unit: 'bytes', style: 'alarm', isLimit: true });
    const collections = this.#line('gc_time_ratio', { label: 'Garbage collection time', short: 'GC', unit: 'ratio', style: 'match', isLimit: false });
    const isOwnHeap = showsBytesHeld && !areParts && heaps.length === 1 && isCollected(heaps[0]);
    const heapLimit = isOwnHeap ? this.#line('runtime_heap_limit_bytes', { label: `${heapLabel(heaps[0])} heap limit`, unit: 'bytes', style: 'alarm', isLimit: true }) : [];
    for (const line of resident) line.highest = Math.max(line.highest, ...highs.map(({ bytes }) => bytes));

    // Resident memory gets a strip of its own where it would dwarf the heap, or be read against the heap's limit.
    const apart = !showsBytesHeld || heapLimit.length > 0 || resident.some(({ highest }) => !areParts && highest > LARGEST_RESIDENT_RATIO * stacked);
    const ofProcess = resident.length > 0 ? [...resident, ...limit] : [];
    const strips = [apart ? ofProcess : [], collections].filter((strip) => strip.length > 0);
    const overLayers = apart ? heapLimit : ofProcess;
    this.floor = this.canvas.clientHeight - AXIS_HEIGHT - strips.length * STRIP_HEIGHT;
    this.top = topOf(overLayers, stacked);
    this.panels = [
      { lines: overLayers, spikes: apart ? blocks : [...blocks, ...highs], top: this.top, floor: this.floor, height: this.floor - CHART_TOP },
      ...strips.map((strip, i) => ({
        lines: strip,
        spikes: strip === ofProcess ? highs : [],
        top: topOf(strip, strip === collections ? 0.1 : 0),
        floor: this.floor + (i + 1) * STRIP_HEIGHT,
        height: STRIP_HEIGHT - 10,
      })),
    ];
    this.lines = this.panels.flatMap((panel) => panel.lines.map((line) => ({ ...line, isDrawn: line.highest <= panel.top })));
    this.spikes = [...blocks, ...highs];
  }

  /** None if it was never read. One process's limit says nothing of a sum. @param {string} key @param {Omit<Line, 'values' | 'highest' | 'at'>} look @returns {Line[]} */
  #line(key, look) {
    if (look.isLimit && this.scene.scope.run.processes.length > 1) return [];
    const values = sampleSignal(this.scene, key, this.axis);
    const highest = highestOf(values);
    return highest > 0 ? [{ ...look, values, highest, at: (time) => signalAt(this.scene, key, values, this.axis, time) }] : [];
  }

  /** @param {number} value */
  format(value) {
    return this.scene.format(value) + (isCumulative(this.scene.metric) ? '/s' : '');
  }

  /** @param {number} value */
  y(value) {
    return this.floor - (Math.max(0, value) / this.top) * (this.floor - CHART_TOP);
  }

  paint() {
    const { pen, height } = freshCanvas(this.canvas);
    pen.font = `11px ${this.scene.theme.sans}`;
    this.#paintAxes(pen, height);
    this.#paintLayers(pen);
    for (const panel of this.panels) this.#paintPanel(pen, panel);
    this.#paintMarks(pen);
    return { pen, axis: this.axis, height: height - AXIS_HEIGHT };
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} height */
  #paintAxes(pen, height) {
    const { axis } = this;
    const { theme, metric } = this.scene;
    pen.textAlign = 'right';
    for (const value of valueTicks(this.top, isCount(metric) ? 1000 : 1024)) {
      pen.fillStyle = theme.line;
      pen.fillRect(axis.left, Math.round(this.y(value)), axis.columns, 1);
      pen.fillStyle = theme.faint;
      pen.fillText(this.format(value).replace(/\.0+ |(\.\d)0 /, '$1 '), axis.left - 8, this.y(value), axis.left - 8);
    }
    let lastLabel = '';
    for (const time of axis.ticks()) {
      const label = formatDuration(time);
      pen.textAlign = axis.x(time) > axis.right - 28 ? 'right' : 'center';
      pen.fillRect(Math.round(axis.x(time)), height - AXIS_HEIGHT, 1, 4);
      if (label !== lastLabel) pen.fillText(label, axis.x(time), height - 8);
      lastLabel = label;
    }
  }

  /** Paints from the highest layer down, each over the foot of the last. @param {CanvasRenderingContext2D} pen */
  #paintLayers(pen) {
    const { left, right } = this.axis;
    const edge = this.totals.slice();
    for (const { columns, colour } of [...this.layers].reverse()) {
      pen.beginPath();
      pen.moveTo(left, this.floor);
      edge.forEach((value, column) => pen.lineTo(left + column + 0.5, this.y(value || 0)));
      pen.lineTo(right, this.y(edge[edge.length - 1] || 0));
      pen.lineTo(right, this.floor);
      pen.fillStyle = colour;
      pen.fill();
      columns.forEach((value, column) => (edge[column] -= value));
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {HeapChart['panels'][number]} panel */
  #paintPanel(pen, { lines, spikes, top, floor, height }) {
    const { axis } = this;
    const { theme } = this.scene;
    const y = (/** @type {number} */ value) => floor - (value / top) * height;
    const isStrip = floor > this.floor;
    pen.fillStyle = theme.line;
    if (isStrip) pen.fillRect(axis.left, floor, axis.columns, 1);
    pen.lineJoin = 'round';
    pen.lineWidth = 1.25;
    for (const { values, highest, isLimit, label, short, style } of lines.filter((line) => line.highest <= top)) {
      pen.strokeStyle = pen.fillStyle = theme[style];
      pen.setLineDash(isLimit ? [6, 4] : []);
      traceSignal(pen, values, axis, y, isStrip && !isLimit ? floor : undefined);
      pen.textAlign = isLimit ? 'left' : 'right';
      if (isLimit) pen.fillText(label, axis.left + 6, y(highest) + 9);
      else if (isStrip) pen.fillText(short ?? label, axis.left - 8, floor - height / 2);
    }
    pen.setLineDash([1, 2]);
    pen.lineWidth = 1;
    for (const { since, time, bytes, isResident } of spikes) {
      const x = Math.round(axis.x((Math.max(since, axis.start) + Math.min(time, axis.end)) / 2)) + 0.5;
      pen.strokeStyle = pen.fillStyle = isResident ? theme.ink : theme.alarm;
      pen.stroke(new Path2D(`M${x} ${floor}V${y(bytes)}`));
      pen.fill(new Path2D(`M${x} ${y(bytes)}l3.5 6h-7z`));
    }
    pen.setLineDash([]);
  }

  /** @param {CanvasRenderingContext2D} pen */
  #paintMarks(pen) {
    const { axis } = this;
    let labelledUpTo = 0;
    let lastName = '';
    pen.textAlign = 'left';
    pen.fillStyle = this.scene.theme.ink;
    for (const { time, name } of this.scene.scope.run.marks.filter((mark) => mark.time >= axis.start && mark.time <= axis.end)) {
      const x = Math.round(axis.x(time));
      const label = name.length > 24 ? `${name.slice(0, 23)}…` : name;
      const { width } = pen.measureText(label);
      const left = x + width + 5 > axis.right ? x - width - 4 : x + 5;
      const isLabelled = left >= labelledUpTo && (name !== lastName || left > labelledUpTo + width);
      const top = isLabelled ? 2 : CHART_TOP;
      pen.globalAlpha = isLabelled ? 0.45 : 0.18;
      pen.fillRect(x, top, 1, this.floor - top);
      pen.globalAlpha = 1;
      if (!isLabelled) continue;
      lastName = name;
      pen.fillText(label, left, 7);
      labelledUpTo = left + width + 8;
    }
  }
}
