// The timeline: its legend, pointing, and choosing a moment or a range, by pointer or with keys.
import { button, byId, element, fill, hideTooltip, showTooltip, swatch, tooltipRow } from './dom.js';
import { HeapChart } from './heap-chart.js';
import { isCumulative, isHeld, peakBetween } from './measure.js';
import { showRange } from './range.js';
import { momentAt, whenChanged } from './scene.js';
import { makeLanes } from './signals.js';
import { adjust, endGesture, navigate, state } from './state.js';
import { formatBytes, formatDate, formatDuration, formatSignal } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */

const SHORTEST_DRAG = 4;
const LEAST_LISTED_SHARE = 0.005;

/** @type {Record<string, string>} */
const CHART_TITLES = { alloc: 'Allocation rate', temporary: 'Temporary blocks a second', 'alloc-count': 'Allocations a second', 'live-count': 'Objects in use', resident: 'Resident heap' };

/** @param {{isLimit: boolean, style: string}} line */
function lineKey({ isLimit, style }) {
  const key = element('span', 'swatch line');
  key.style.borderTop = `2px ${isLimit ? 'dashed' : 'solid'} var(--${style})`;
  return key;
}

/** @param {HeapChart} chart */
function chartTitle({ scene: { metric }, areParts }) {
  if (areParts) return 'Resident memory';
  return CHART_TITLES[metric] ?? 'In use';
}

/** The heap is known only at the ends of each bucket's changes. @param {HeapChart} chart */
function timelineNote({ scene, axis, areParts }) {
  const { times, starts } = scene.scope.run;
  const longest = starts.reduce((most, start, i) => (start < axis.end && times[i + 1] > axis.start ? Math.max(most, times[i + 1] - start) : most), 0);
  const caveat = areParts ? 'Between readings it may have been higher.' : !isCumulative(scene.metric) && longest > 0 && `A spike under ${formatDuration(longest)} may not show.`;
  return ['Click for a moment, drag for a range.', caveat].filter(Boolean).join(' ');
}

/** @param {boolean} isResident */
function spikeKey(isResident) {
  return element('span', `swatch spike ${isResident ? '' : 'of-heap'}`);
}

/** @param {boolean} isResident */
function spikeLabel(isResident) {
  return isResident ? 'RSS, between readings' : 'Too brief to draw, at least';
}

/** @param {HeapChart} chart @param {number | undefined} current @param {number | null} shown the flame graph's moment */
function legendOf(chart, current, shown) {
  const { axis } = chart;
  const moment = shown !== null && shown >= axis.start && shown <= axis.end ? shown : null;
  /** @type {(key: Node, label: Node, highest: string, at?: (time: number) => string) => Node} */
  const item = (key, label, highest, at) => element('li', '', key, label, moment !== null && element('b', '', at?.(moment)), element('span', moment === null ? '' : 'faint', highest));
  /** @type {(value: number, format: (value: number) => string) => string} */
  const ifRead = (value, format) => (Number.isNaN(value) ? '-' : format(value));
  const spikes = [true, false].flatMap((isResident) => {
    const heights = chart.spikes.filter((spike) => spike.isResident === isResident).map(({ bytes }) => bytes);
    return heights.length > 0 ? [item(spikeKey(isResident), element('span', '', spikeLabel(isResident)), formatBytes(Math.max(...heights)))] : [];
  });
  // A steady layer can be a great part of the whole, and still be low beside a burst.
  const areaOf = (/** @type {Float64Array} */ columns) => columns.reduce((sum, value) => sum + (value || 0), 0);
  const leastArea = LEAST_LISTED_SHARE * areaOf(chart.totals);
  const layers = chart.layers
    .filter(({ name, highest, columns }) => name === current || highest >= LEAST_LISTED_SHARE * chart.top || areaOf(columns) > leastArea)
    .reverse();
  return [
    element('li', 'faint', element('span', ''), element('span', ''), moment !== null && element('span', '', `at ${formatDuration(moment)}`), element('span', '', 'highest')),
    ...chart.lines.map((line) => {
      const format = (/** @type {number} */ value) => formatSignal(value, line.unit);
      const label = element('span', '', line.label + (line.isDrawn ? '' : ' (far above)'));
      return item(lineKey(line), label, format(line.highest), (time) => ifRead(line.at(time), format));
    }),
    ...spikes,
    ...layers.map(({ name, label, colour, highest, at }) => {
      const whole = chart.scene.data.names[name] ?? label;
      const text = name < 0 ? element('span', '', label) : button('plain name', label, () => navigate({ function: whole }), whole);
      text.title = whole;
      text.ariaCurrent = String(name === current);
      return item(swatch(colour), text, chart.format(highest), (time) => ifRead(at(time), (value) => chart.format(value)));
    }),
  ];
}

/** @param {HeapChart} chart @param {number} time */
function momentTooltip(chart, time) {
  const { axis, layers } = chart;
  const { origin, marks } = chart.scene.scope.run;
  const isNear = (/** @type {number} */ from, /** @type {number} */ to) => axis.x(time) >= axis.x(from) - SHORTEST_DRAG && axis.x(time) <= axis.x(to) + SHORTEST_DRAG;
  const total = layers.reduce((sum, { at }) => sum + at(time), 0);
  return [
    element('div', '', element('b', '', formatDuration(time)), origin > 0 && element('span', 'faint', ` · ${formatDate(origin + time)}`)),
    ...marks.filter((mark) => isNear(mark.time, mark.time)).slice(0, 4).map(({ name }) => tooltipRow('Mark', name)),
    !chart.areParts && tooltipRow(chartTitle(chart), chart.format(total)),
    ...[...layers].reverse().map(({ label, colour, at }) => at(time) > 0 && tooltipRow(label, chart.format(at(time)), swatch(colour))),
    ...chart.spikes.filter((spike) => isNear(spike.since, spike.time)).slice(0, 2).map(({ bytes, isResident }) => tooltipRow(spikeLabel(isResident), formatBytes(bytes), spikeKey(isResident))),
    ...chart.lines.map((line) => tooltipRow(line.label, formatSignal(line.at(time), line.unit), lineKey(line))),
  ];
}

export class Timeline {
  /** @type {ReturnType<typeof makeLanes>} */
  #lanes = [];
  /** @type {HeapChart | null} */
  #chart = null;
  /** @type {number | null} these two are times */
  #cursor = null;
  /** @type {number | null} where the range that is being chosen began */
  #anchor = null;

  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    const canvas = byId('heap-chart');
    this.#listen(canvas);
    canvas.onkeydown = (event) => this.#press(event);
    canvas.onblur = () => this.#leave();
    byId('machine').onclick = () => adjust({ machine: state.machine ? '' : 'open' });
  }

  /** @param {Scene} scene @param {number | undefined} current the name of the selected function */
  show(scene, current) {
    this.scene = scene;
    const hidden = scene.comparesRuns || !scene.scope.run.hasHistory;
    byId('timeline').hidden = hidden;
    if (hidden) return;
    byId('signals').hidden = !state.machine;
    byId('machine').ariaExpanded = String(Boolean(state.machine));
    const chart = whenChanged('timeline', [scene.scope, scene.theme, scene.metric, ...scene.window, byId('heap-chart').clientWidth], () => {
      const made = new HeapChart(scene);
      fill(byId('timeline-heading'), chartTitle(made));
      fill(byId('timeline-note'), timelineNote(made));
      this.#lanes = makeLanes(scene);
      for (const lane of this.#lanes) this.#listen(lane.canvas);
      return made;
    });
    this.#chart = chart;
    const moment = this.#shownMoment();
    whenChanged('legend', [chart, current, moment], () => fill(byId('legend'), ...legendOf(chart, current, moment)));
    whenChanged('timeline range', [chart, ...scene.times, scene.compares, state.from, state.window, state.machine], () => {
      showRange(scene);
      this.#paint();
    });
  }

  /** The one moment that the flame graph shows, if it is of one. */
  #shownMoment() {
    const { metric, scope, from, to, times, compares } = this.scene;
    const isAtEachOnesEnd = scope.run.sumsEnded && isHeld(metric) && to === scope.run.heldAt;
    if (compares || isCumulative(metric) || isAtEachOnesEnd) return null;
    return metric === 'peak' ? scope.run.times[peakBetween(scope, from, to)] : times[1];
  }

  #paint() {
    if (!this.#chart) return;
    const { theme, metric, compares } = this.scene;
    const cursor = this.#cursor;
    const isStretch = state.from || compares || (state.to && !isHeld(metric));
    const range = this.#chosenRange() ?? (isStretch ? this.scene.times : null);
    const moment = this.#shownMoment();
    const lanes = state.machine ? this.#lanes : [];
    for (const { pen, axis, height } of [this.#chart.paint(), ...lanes.map((lane) => lane.paint(cursor))]) {
      const isInView = (/** @type {number} */ time) => time >= axis.start && time <= axis.end;
      if (range) {
        const [left, right] = range.map((time) => Math.min(axis.right, Math.max(axis.left, axis.x(time))));
        pen.fillStyle = `${theme.card}b0`;
        pen.fillRect(axis.left, 0, left - axis.left, height);
        pen.fillRect(right, 0, axis.right + 1 - right, height);
      }
      pen.fillStyle = theme.accent;
      for (const time of (range ?? []).filter(isInView)) pen.fillRect(axis.x(time) - 0.5, 0, 1, height);
      if (moment !== null && isInView(moment)) pen.fill(new Path2D(`M${axis.x(moment) - 5} 0h10l-4 6V${height}h-2V6z`));
      pen.fillStyle = theme.ink;
      if (cursor !== null) pen.fillRect(Math.round(axis.x(cursor)), 0, 1, height);
    }
  }

  #chosenRange() {
    if (this.#anchor === null || this.#cursor === null || this.#anchor === this.#cursor) return null;
    return [Math.min(this.#anchor, this.#cursor), Math.max(this.#anchor, this.#cursor)];
  }

  /** @param {string} [gesture] */
  #chooseRange(gesture) {
    const [from, to] = this.#chosenRange()?.map(String) ?? [];
    if (from) navigate({ from, to }, gesture);
  }

  /** A peak would be some earlier moment's. @param {number} time */
  #chooseMoment(time) {
    navigate({ from: '', to: String(time), ...(this.scene.metric === 'peak' && { metric: 'live' }) });
  }

  #leave() {
    endGesture();
    this.#cursor = this.#anchor = null;
    hideTooltip();
    this.#paint();
  }

  /** @param {HTMLElement} canvas */
  #listen(canvas) {
    let pressedX = 0;
    const point = (/** @type {PointerEvent} */ event) => {
      if (!this.#chart) return;
      this.#cursor = momentAt(this.scene.scope.run, this.#chart.axis.time(event.offsetX)).time;
      showTooltip(event, ...momentTooltip(this.#chart, this.#cursor));
      this.#paint();
    };
    canvas.onpointermove = (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) this.#anchor = null;
      point(event);
    };
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      point(event);
      this.#anchor = this.#cursor;
      pressedX = event.clientX;
    };
    canvas.onpointerup = (event) => {
      if (this.#anchor === null) return;
      if (Math.abs(event.clientX - pressedX) >= SHORTEST_DRAG) this.#chooseRange();
      else this.#chooseMoment(this.#anchor);
      this.#leave();
    };
    canvas.onpointerleave = canvas.onpointercancel = () => this.#leave();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { run } = this.scene.scope;
    const [first, last] = this.scene.window;
    const current = this.#cursor ?? Math.max(first, this.scene.times[0]);
    const stride = (last - first) / 50;
    const moved = { ArrowLeft: current - stride, ArrowRight: current + stride, Home: first, End: last }[event.key];
    if (event.key === 'Enter') this.#chooseMoment(current);
    if (moved === undefined || !this.#chart || event.altKey) return;
    event.preventDefault();
    this.#anchor = event.shiftKey ? (this.#anchor ?? current) : null;
    // A bucket's changes may be wider than a step.
    let reach = moved;
    while (reach !== current && reach > first && reach < last && momentAt(run, reach).time === current) reach += moved - current;
    this.#cursor = momentAt(run, Math.min(last, Math.max(first, reach))).time;
    if (!event.shiftKey) endGesture();
    this.#chooseRange('range');
    this.#paint();
    const { left, top } = this.#chart.canvas.getBoundingClientRect();
    showTooltip({ clientX: left + this.#chart.axis.x(this.#cursor), clientY: top }, ...momentTooltip(this.#chart, this.#cursor));
  }
}
