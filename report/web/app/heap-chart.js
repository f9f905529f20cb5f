// Draws the heap over time, stacked by site, with resident memory, limits, marks and collections.
import { TimeAxis, byteTicks } from './axes.js';
import { byId, freshCanvas } from './dom.js';
import { highestOf, sampleSignal, shownProcesses, traceSignal } from './signals.js';
import { formatBytes, formatDuration, shortName } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */

const CHART_TOP = 18;
const AXIS_HEIGHT = 22;
const CHART_HEIGHT = 220;
const STRIP_HEIGHT = 52;
const LARGEST_RESIDENT_RATIO = 4;
const FARTHEST_LIMIT_RATIO = 2.5;
const CHART_LINES = /** @type {const} */ ([
  { key: 'resident_bytes', label: 'Resident (RSS)', short: 'RSS', unit: 'bytes', style: 'ink', isLimit: false },
  { key: 'cgroup_limit_bytes', label: 'Memory limit', short: '', unit: 'bytes', style: 'alarm', isLimit: true },
  { key: 'runtime_heap_limit_bytes', label: 'Runtime heap limit', short: '', unit: 'bytes', style: 'alarm', isLimit: true },
  { key: 'gc_time_ratio', label: 'Garbage collection time', short: 'GC', unit: 'ratio', style: 'match', isLimit: false },
]);

/** A distant limit would flatten the rest, so it is left to the legend. @param {{isLimit: boolean, highest: number}[]} lines @param {number} least */
function topOf(lines, least) {
  const used = Math.max(least, ...lines.map(({ isLimit, highest }) => (isLimit ? 0 : highest)));
  return 1.04 * Math.max(used, ...lines.map(({ highest }) => (highest <= FARTHEST_LIMIT_RATIO * used ? highest : 0)));
}

export class HeapChart {
  canvas = byId('heap-chart');

  /** @param {Scene} scene @param {boolean} showsRate of allocation, in place of the memory in use */
  constructor(scene, showsRate) {
    this.scene = scene;
    this.showsRate = showsRate;
    this.axis = new TimeAxis(scene, this.canvas.clientWidth);
    this.bands = this.#stackedBands();
    this.totals = Float64Array.from(scene.scope.run.times, (_, at) => this.bands.reduce((sum, { values }) => sum + values[at], 0));

    const lines = this.#sampledLines();
    const heap = Math.max(1, ...this.totals);
    // Resident memory that dwarfs the heap gets a strip of its own, and takes its limit along.
    const apart = showsRate || lines.some(({ key, highest }) => key === 'resident_bytes' && highest > LARGEST_RESIDENT_RATIO * heap);
    const ofProcess = lines.filter(({ key }) => apart && !key.startsWith('runtime') && key !== 'gc_time_ratio');
    const collections = lines.filter(({ key }) => key === 'gc_time_ratio');
    const overHeap = lines.filter((line) => !showsRate && !ofProcess.includes(line) && !collections.includes(line));
    const strips = [ofProcess, collections].filter((strip) => strip.some(({ isLimit }) => !isLimit));
    this.floor = CHART_HEIGHT;
    this.canvas.style.height = `${CHART_HEIGHT + strips.length * STRIP_HEIGHT + AXIS_HEIGHT}px`;
    this.top = topOf(overHeap, heap);
    this.panels = [
      { lines: overHeap, top: this.top, floor: this.floor, height: CHART_HEIGHT - CHART_TOP },
      ...strips.map((strip, i) => ({
        lines: strip,
        top: topOf(strip, strip === collections ? 0.1 : 0),
        floor: this.floor + (i + 1) * STRIP_HEIGHT,
        height: STRIP_HEIGHT - 14,
      })),
    ];
    this.lines = this.panels.flatMap((panel) => panel.lines.map((line) => ({ ...line, isDrawn: line.highest <= panel.top })));
  }

  /** One process's limit says nothing of a sum, nor does the resident memory of only some. */
  #sampledLines() {
    const { scene } = this;
    const shown = shownProcesses(scene).length;
    // The kernel knows of highs that fell between two readings.
    const highWater = shown === 1 ? (shownProcesses(scene)[0].resident ?? 0) : 0;
    const isComplete = scene.process || shown === scene.scope.run.processes.length;
    return CHART_LINES.filter(({ isLimit }) => isComplete && (!isLimit || shown === 1))
      .map((line) => ({ ...line, values: sampleSignal(scene, line.key, this.axis) }))
      .map((line) => ({ ...line, highest: Math.max(highestOf(line.values), line.key === 'resident_bytes' ? highWater : 0) }))
      .filter(({ highest }) => highest > 0);
  }

  /** The steadiest band lies lowest, so that those above it keep their shape. */
  #stackedBands() {
    const { bands, scope, siteColour, theme, data } = this.scene;
    const { times } = scope.run;
    // A burst in a very short bucket is spread over its neighbours, or it would dwarf all the rest.
    const reach = times[times.length - 1] / 200;
    const rates = (/** @type {Float64Array} */ allocated) =>
      allocated.map((_, at) => {
        let [first, last] = [Math.max(at, 1), Math.max(at, 1)];
        while (first > 1 && times[last] - times[first - 1] < reach) first--;
        while (last + 1 < times.length && times[last] - times[first - 1] < reach) last++;
        return allocated.subarray(first, last + 1).reduce((sum, bytes) => sum + bytes, 0) / (times[last] - times[first - 1] || 1);
      });
    return bands
      .map(({ name, live, allocated }) => {
        const values = this.showsRate ? rates(allocated) : live;
        const highest = Math.max(...values);
        const area = values.reduce((sum, value, at) => sum + (at ? value * (times[at] - times[at - 1]) : 0), 0);
        const steadiness = name < 0 ? -1 : area / highest;
        return { name, label: shortName(data.names[name] ?? 'other sites'), colour: siteColour(name) ?? theme.other, values, highest, steadiness };
      })
      .filter(({ highest }) => highest > 0)
      .sort((a, b) => b.steadiness - a.steadiness);
  }

  /** @param {number} value */
  format(value) {
    return formatBytes(value) + (this.showsRate ? '/s' : '');
  }

  /** @param {number} value */
  y(value) {
    return this.floor - (Math.max(0, value) / this.top) * (this.floor - CHART_TOP);
  }

  paint() {
    const { pen, height } = freshCanvas(this.canvas);
    pen.font = `11px ${this.scene.theme.sans}`;
    this.#paintAxes(pen, height);
    this.#paintBands(pen);
    for (const panel of this.panels) this.#paintLines(pen, panel);
    this.#paintMarks(pen);
    return { pen, axis: this.axis, height: height - AXIS_HEIGHT };
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} height */
  #paintAxes(pen, height) {
    const { axis } = this;
    const { theme } = this.scene;
    pen.textAlign = 'right';
    for (const value of byteTicks(this.top)) {
      pen.fillStyle = theme.line;
      pen.fillRect(axis.left, Math.round(this.y(value)), axis.columns, 1);
      pen.fillStyle = theme.faint;
      pen.fillText(this.format(value).replace(/\.0+ |(\.\d)0 /, '$1 '), axis.left - 8, this.y(value), axis.left - 8);
    }
    for (const time of axis.ticks()) {
      pen.textAlign = axis.x(time) > axis.right - 28 ? 'right' : 'center';
      pen.fillRect(Math.round(axis.x(time)), height - AXIS_HEIGHT, 1, 4);
      pen.fillText(formatDuration(time), axis.x(time), height - 9);
    }
  }

  /** Paints from the highest band down, each over the foot of the last. @param {CanvasRenderingContext2D} pen */
  #paintBands(pen) {
    const { times, starts } = this.scene.scope.run;
    const edge = this.totals.slice();
    for (const { values, colour } of [...this.bands].reverse()) {
      pen.beginPath();
      pen.moveTo(this.axis.left, this.floor);
      for (let at = 1; at < times.length; at++) {
        if (this.showsRate) pen.lineTo(this.axis.x(times[at - 1]), this.y(edge[at]));
        else pen.lineTo(this.axis.x(starts[at - 1]), this.y(edge[at - 1]));
        pen.lineTo(this.axis.x(times[at]), this.y(edge[at]));
      }
      pen.lineTo(this.axis.right, this.floor);
      pen.fillStyle = colour;
      pen.fill();
      values.forEach((value, at) => (edge[at] -= value));
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {HeapChart['panels'][number]} panel */
  #paintLines(pen, { lines, top, floor, height }) {
    const { axis } = this;
    const { theme } = this.scene;
    const y = (/** @type {number} */ value) => floor - (value / top) * height;
    const isStrip = floor > this.floor;
    pen.fillStyle = theme.line;
    if (isStrip) pen.fillRect(axis.left, floor, axis.columns, 1);
    pen.lineJoin = 'round';
    pen.lineWidth = 1.5;
    for (const { values, highest, isLimit, label, short, style } of lines.filter((line) => line.highest <= top)) {
      pen.strokeStyle = pen.fillStyle = theme[style];
      pen.setLineDash(isLimit ? [6, 4] : []);
      traceSignal(pen, values, axis, y, isStrip && !isLimit ? floor : undefined);
      pen.textAlign = isLimit ? 'left' : 'right';
      if (isLimit) pen.fillText(label, axis.left + 6, y(highest) + 10);
      else if (isStrip) pen.fillText(short, axis.left - 8, floor - height / 2);
    }
    pen.setLineDash([]);
  }

  /** @param {CanvasRenderingContext2D} pen */
  #paintMarks(pen) {
    let labelledUpTo = 0;
    let lastName = '';
    pen.textAlign = 'left';
    pen.fillStyle = this.scene.theme.ink;
    for (const { time, name } of this.scene.scope.run.marks) {
      const x = Math.round(this.axis.x(time));
      const label = name.length > 24 ? `${name.slice(0, 23)}…` : name;
      const { width } = pen.measureText(label);
      const left = x + width + 5 > this.axis.right ? x - width - 4 : x + 5;
      const isLabelled = left >= labelledUpTo && (name !== lastName || left > labelledUpTo + width);
      const top = isLabelled ? 2 : CHART_TOP;
      pen.globalAlpha = isLabelled ? 0.45 : 0.18;
      pen.fillRect(x, top, 1, this.floor - top);
      pen.globalAlpha = 1;
      if (!isLabelled) continue;
      lastName = name;
      pen.fillText(label, left, 8);
      labelledUpTo = left + width + 8;
    }
  }
}
