// The timeline's card: the legend, pointing, and choosing a range by dragging or with keys.
import { button, byId, element, fill, hideTooltip, segments, showTooltip, swatch, tooltipRow } from './dom.js';
import { HeapChart } from './heap-chart.js';
import { momentAt, whenChanged } from './scene.js';
import { makeLanes, sampleAt } from './signals.js';
import { adjust, navigate, state, toggleSearch } from './state.js';
import { formatDate, formatDuration, formatSignal } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */

const SHORTEST_DRAG = 4;

/** @param {{isLimit: boolean, style: string}} line */
function lineKey({ isLimit, style }) {
  const key = element('span', 'swatch line');
  key.style.borderTop = `2px ${isLimit ? 'dashed' : 'solid'} var(--${style})`;
  return key;
}

/** @param {HeapChart} chart */
function legendOf(chart) {
  /** @type {(key: Node, label: Node, value: string) => Node} */
  const item = (key, label, value) => element('li', '', key, label, element('b', '', value));
  return [
    element('li', 'faint', element('span', ''), element('span', ''), 'highest'),
    ...chart.lines.map((line) => item(lineKey(line), element('span', '', line.label + (line.isDrawn ? '' : ' (far above)')), formatSignal(line.highest, line.unit))),
    ...[...chart.bands].reverse().map(({ name, label, colour, highest }) => {
      const whole = chart.scene.data.names[name] ?? label;
      const text = name < 0 ? element('span', 'faint', label) : button('plain name', label, () => toggleSearch(whole));
      text.title = whole;
      return item(swatch(colour), text, chart.format(highest));
    }),
  ];
}

/** @param {HeapChart} chart @param {number} time */
function momentTooltip(chart, time) {
  const { run } = chart.scene.scope;
  const { origin, marks } = run;
  const { boundary } = momentAt(run, time);
  const at = (/** @type {Float64Array} */ values) => sampleAt(values, chart.axis, time);
  return [
    element('div', '', element('b', '', formatDuration(time)), origin > 0 && element('span', 'faint', ` · ${formatDate(origin + time)}`)),
    ...marks.filter((mark) => Math.abs(chart.axis.x(mark.time) - chart.axis.x(time)) <= SHORTEST_DRAG).slice(0, 4).map(({ name }) => tooltipRow('Mark', name)),
    tooltipRow(chart.showsRate ? 'Allocating' : 'In use', chart.format(chart.totals[boundary])),
    ...[...chart.bands].reverse().map(({ label, colour, values }) => values[boundary] > 0 && tooltipRow(label, chart.format(values[boundary]), swatch(colour))),
    ...chart.lines.map((line) => tooltipRow(line.label, formatSignal(at(line.values), line.unit), lineKey(line))),
  ];
}

export class Timeline {
  #machine = /** @type {HTMLDetailsElement} */ (byId('machine'));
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
    this.#machine.ontoggle = () => adjust({ machine: this.#machine.open ? 'open' : '' });
  }

  /** @param {Scene} scene */
  show(scene) {
    this.scene = scene;
    const hidden = scene.comparesRuns || !scene.scope.run.hasHistory;
    byId('timeline').hidden = hidden;
    if (hidden) return;
    this.#machine.open = Boolean(state.machine);
    whenChanged('timeline', [scene.scope, scene.theme, state.chart, byId('timeline').clientWidth], () => {
      const choices = [
        { value: '', label: 'In use' },
        { value: 'rate', label: 'Allocation rate' },
      ];
      fill(byId('timeline-switch'), segments('What the timeline shows', choices, state.chart, (chart) => navigate({ chart })));
      this.#chart = new HeapChart(scene, state.chart === 'rate');
      fill(byId('legend'), ...legendOf(this.#chart));
      this.#lanes = makeLanes(scene);
      for (const lane of this.#lanes) this.#listen(lane.canvas);
      this.#cursor = this.#anchor = null;
    });
    whenChanged('timeline range', [this.#chart, ...scene.times, state.machine], () => this.#paint());
  }

  #paint() {
    if (!this.#chart) return;
    const { theme } = this.scene;
    const cursor = this.#cursor;
    const [from, to] = this.#chosenRange() ?? this.scene.times;
    const lanes = this.#machine.open ? this.#lanes : [];
    for (const { pen, axis, height } of [this.#chart.paint(), ...lanes.map((lane) => lane.paint(cursor))]) {
      const [left, right] = [axis.x(from), axis.x(to)];
      if (from > 0 || right < axis.right - 0.5) {
        pen.fillStyle = `${theme.card}b0`;
        pen.fillRect(axis.left, 0, left - axis.left, height);
        pen.fillRect(right, 0, axis.right + 1 - right, height);
        pen.fillStyle = theme.accent;
        for (const x of [left, right]) pen.fillRect(x - 1, 0, 2, height);
      }
      pen.fillStyle = theme.ink;
      if (cursor !== null) pen.fillRect(Math.round(axis.x(cursor)), 0, 1, height);
    }
  }

  #chosenRange() {
    if (this.#anchor === null || this.#cursor === null || this.#anchor === this.#cursor) return null;
    return [Math.min(this.#anchor, this.#cursor), Math.max(this.#anchor, this.#cursor)];
  }

  /** @param {(range: {from: string, to: string}) => void} apply */
  #commit(apply) {
    const [from, to] = this.#chosenRange()?.map(String) ?? [];
    if (from) apply({ from, to });
  }

  #leave() {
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
      if (Math.abs(event.clientX - pressedX) >= SHORTEST_DRAG) this.#commit(navigate);
      else navigate({ from: '', to: String(this.#anchor) });
      this.#leave();
    };
    canvas.onpointerleave = canvas.onpointercancel = () => this.#leave();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { run } = this.scene.scope;
    const last = run.times[run.times.length - 1];
    const current = this.#cursor ?? this.scene.times[0];
    const stride = last / 50;
    const moved = { ArrowLeft: current - stride, ArrowRight: current + stride, Home: 0, End: last }[event.key];
    if (event.key === 'Enter') navigate({ from: '', to: String(current) });
    if (moved === undefined || !this.#chart || event.altKey) return;
    event.preventDefault();
    this.#anchor = event.shiftKey ? (this.#anchor ?? current) : null;
    // A bucket's changes may be wider than a step.
    let reach = moved;
    while (reach !== current && reach > 0 && reach < last && momentAt(run, reach).time === current) reach += moved - current;
    this.#cursor = momentAt(run, reach).time;
    this.#commit(adjust);
    this.#paint();
    const { left, top } = this.#chart.canvas.getBoundingClientRect();
    showTooltip({ clientX: left + this.#chart.axis.x(this.#cursor), clientY: top }, ...momentTooltip(this.#chart, this.#cursor));
  }
}
