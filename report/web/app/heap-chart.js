// Draws the heap over time, stacked by site, with resident memory, limits, marks and collections.
import { TimeAxis, byteTicks } from './axes.js';
import { byId, freshCanvas } from './dom.js';
import { highestOf, sampleSignal, shownProcesses, traceSignal } from './signals.js';
import { formatBytes, formatDuration, formatPercent } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */

const CHART_TOP = 18;
const AXIS_HEIGHT = 22;
const COLLECTION_HEIGHT = 40;
const CHART_LINES = [
  { key: 'resident_bytes', label: 'Resident (RSS)', isLimit: false },
  { key: 'cgroup_limit_bytes', label: 'Memory limit', isLimit: true },
  { key: 'runtime_heap_limit_bytes', label: 'Runtime heap limit', isLimit: true },
];

export class HeapChart {
  canvas = byId('heap-chart');

  /** @param {Scene} scene @param {boolean} showsRate of allocation, in place of the memory in use */
  constructor(scene, showsRate) {
    this.scene = scene;
    this.showsRate = showsRate;
    this.axis = new TimeAxis(scene, this.canvas.clientWidth);
    this.bands = this.#stackedBands();
    this.totals = Float64Array.from(scene.scope.run.times, (_, at) => this.bands.reduce((sum, { values }) => sum + values[at], 0));
    this.collections = sampleSignal(scene, 'gc_time_ratio', this.axis);
    this.hasCollections = !Number.isNaN(highestOf(this.collections));
    this.canvas.classList.toggle('with-collections', this.hasCollections);
    this.floor = this.canvas.clientHeight - AXIS_HEIGHT - (this.hasCollections ? COLLECTION_HEIGHT : 0);

    // One process's limit says nothing of a sum, nor does the resident memory of only some.
    const shown = shownProcesses(scene).length;
    const isComplete = scene.process || shown === scene.scope.run.processes.length;
    this.lines = CHART_LINES.filter(({ isLimit }) => !showsRate && isComplete && (!isLimit || shown === 1))
      .map((line) => ({ ...line, values: sampleSignal(scene, line.key, this.axis) }))
      .map((line) => ({ ...line, highest: highestOf(line.values) }))
      .filter(({ highest }) => highest > 0);

    // A distant limit would flatten the heap, so it is left to the legend.
    const used = Math.max(1, ...this.totals, ...this.lines.map(({ isLimit, highest }) => (isLimit ? 0 : highest)));
    this.top = 1.04 * Math.max(used, ...this.lines.map(({ highest }) => (highest <= 2.5 * used ? highest : 0)));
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
        return { name, label: data.names[name] ?? 'other sites', colour: siteColour(name) ?? theme.other, values, highest, steadiness };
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
    this.#paintLines(pen);
    this.#paintMarks(pen);
    if (this.hasCollections) this.#paintCollections(pen);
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
      pen.fillText(this.format(value).replace(/\.0+ /, ' '), axis.left - 8, this.y(value), axis.left - 8);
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

  /** @param {CanvasRenderingContext2D} pen */
  #paintLines(pen) {
    const { theme } = this.scene;
    pen.lineJoin = 'round';
    for (const { values, highest, isLimit, label } of this.lines) {
      if (highest > this.top) continue;
      pen.strokeStyle = pen.fillStyle = isLimit ? theme.alarm : theme.ink;
      pen.lineWidth = 1.5;
      pen.setLineDash(isLimit ? [6, 4] : []);
      traceSignal(pen, values, this.axis, (value) => this.y(value));
      pen.textAlign = 'left';
      if (isLimit) pen.fillText(label, this.axis.left + 6, this.y(highest) + 10);
    }
    pen.setLineDash([]);
  }

  /** @param {CanvasRenderingContext2D} pen */
  #paintMarks(pen) {
    let labelledUpTo = 0;
    pen.textAlign = 'left';
    pen.fillStyle = this.scene.theme.ink;
    for (const { time, name } of this.scene.scope.run.marks) {
      const x = Math.round(this.axis.x(time));
      const label = name.length > 24 ? `${name.slice(0, 23)}…` : name;
      const { width } = pen.measureText(label);
      const left = x + width + 5 > this.axis.right ? x - width - 4 : x + 5;
      pen.globalAlpha = 0.45;
      pen.fillRect(x, 2, 1, this.floor - 2);
      pen.globalAlpha = 1;
      if (left < labelledUpTo) continue;
      pen.fillText(label, left, 8);
      labelledUpTo = left + width + 8;
    }
  }

  /** @param {CanvasRenderingContext2D} pen */
  #paintCollections(pen) {
    const { theme } = this.scene;
    const floor = this.floor + COLLECTION_HEIGHT;
    const top = Math.max(0.1, highestOf(this.collections));
    pen.fillStyle = theme.line;
    pen.fillRect(this.axis.left, floor, this.axis.columns, 1);
    pen.strokeStyle = theme.match;
    pen.lineWidth = 1.25;
    traceSignal(pen, this.collections, this.axis, (value) => floor - (value / top) * (COLLECTION_HEIGHT - 12), floor);
    pen.textAlign = 'right';
    pen.fillStyle = theme.faint;
    pen.fillText(`GC ${formatPercent(top, 1).replace(/\.\d/, '')}`, this.axis.left - 8, this.floor + 16);
  }
}
