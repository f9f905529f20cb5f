// The flame graph's card: zooming, pointing, the keyboard and searching.
import { button, byId, element, fill, hideTooltip, segments, showTooltip, swatch, tooltipRow } from './dom.js';
import { fullText, heldPhrase, shownValue } from './figures.js';
import { FlamePainter, ROW_HEIGHT, placeBoxes } from './flame-canvas.js';
import { hogsOf } from './flame-colours.js';
import { isHeld, peakBetween, sumOf } from './measure.js';
import { whenChanged } from './scene.js';
import { adjust, navigate, state, toggleSearch } from './state.js';
import { counted, formatDuration, formatPercent, formatPlace, shortName } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./tree.js').Box} Box */

const ZOOM_MILLISECONDS = 200;
const FRAME_MILLISECONDS = 16;
const ROWS_BELOW_ZOOM = 6;
const MOST_CHIPS = 6;

/** @param {Scene} scene */
function flameCaption(scene) {
  const { data, scope, metric, from, to, times: chosen, compares, comparesRuns } = scene;
  const { times, hasHistory } = scope.run;
  const what = metric.endsWith('-count') ? 'Objects' : data.unitless ? 'Counts' : 'Memory';
  const [start, end] = chosen.map((time) => formatDuration(time));
  const subject = `${what} ${metric.startsWith('alloc') ? 'allocated' : metric === 'resident' ? 'resident' : 'in use'}`;
  if (comparesRuns) return `${subject}${metric === 'peak' ? ' at the peak' : ''}: what changed between the two`;
  if (!hasHistory) return data.unitless ? what : subject;
  if (compares) return `${subject}: what changed from ${start} to ${end}`;
  if (metric === 'peak') return `${subject} at the peak, at ${formatDuration(times[peakBetween(scope, from, to)])}`;
  const toTheEnd = to === times.length - 1;
  if (isHeld(metric) && to === scope.run.heldAt && heldPhrase(scene)) return `${subject} ${heldPhrase(scene)}`;
  if (isHeld(metric)) return `${subject} at ${toTheEnd ? 'the end' : end}`;
  return chosen[0] === 0 && toTheEnd ? `${subject} over the whole run` : `${subject} from ${start} to ${end}`;
}

/** @param {Scene} scene */
function flameVerdict(scene) {
  if (scene.paths.length === 0) return 'Nothing was sampled here. Try another metric, heap or stretch of time.';
  if (!scene.compares) return '';
  const changes = scene.functions.map((row) => shownValue(scene, row.self)).filter(Boolean);
  if (changes.length === 0 && !shownValue(scene, scene.total)) return 'No significant change: the differences are within the sampling error.';
  const grown = changes.filter((change) => change > 0).length;
  const shrunk = changes.length - grown;
  const parts = [grown && `${counted(grown, 'function')} grew.`, shrunk && `${counted(shrunk, 'function')} shrank.`];
  return [...parts, `In all: ${fullText(scene, scene.total)}.`].filter(Boolean).join(' ');
}

/** @param {Scene} scene */
function matchSummary(scene) {
  const { matches, functions, figures, paths } = scene;
  if (!matches) return '';
  const count = functions.filter((row) => matches.names[row.name]).length;
  if (count === 0) return 'No match';
  return `${counted(count, 'match', 'matches')}: ${fullText(scene, sumOf(figures, paths.filter((path) => matches.paths[path])))}`;
}

/** @param {Scene} scene */
function flameKey({ theme, compares }) {
  if (compares) return [swatch(theme.growth), 'grew', swatch(theme.shrink), 'shrank', swatch(theme.frame), 'within the error'];
  return ['A pale box leads to the hog of its colour. Click a box to zoom.'];
}

/** Names the hogs above the graph, since their boxes may be scattered or far down. @param {Scene} scene */
function hogChips(scene) {
  const chips = (scene.compares ? [] : hogsOf(scene)).slice(0, MOST_CHIPS).map(({ name, asSite }) => {
    const label = scene.data.names[name];
    const chip = button('', label, () => toggleSearch(label));
    fill(chip, swatch(scene.siteColour(name) ?? scene.theme.faint), element('span', 'name', shortName(label)), element('b', '', formatPercent(asSite, scene.total.value)));
    chip.title = `${label}: ${scene.format(asSite)}`;
    chip.ariaPressed = String(state.search === label);
    return chip;
  });
  return chips.length > 0 ? [element('h3', '', 'Hogs'), ...chips] : [];
}

/** @param {Scene} scene @param {Box} box */
function boxTooltip(scene, box) {
  const { places, texts, paths } = scene.data;
  const heaviest = box.paths.reduce((best, path) => (box.widthOf(path) > box.widthOf(best) ? path : best));
  const place = paths.places[box.stepOf(heaviest, box.depth)];
  const endsHere = (/** @type {number} */ path) => box.stepOf(path, box.depth) === paths.first[path + 1] - 1;
  const own = box.paths.filter(endsHere);
  return [
    element('b', 'name', box.label.slice(0, 600)),
    place !== undefined && element('div', 'faint', formatPlace(texts[places.file[place]], places.line[place])),
    tooltipRow(scene.compares ? 'Change' : 'Total', fullText(scene, box.sum)),
    own.length > 0 && tooltipRow('Self', fullText(scene, sumOf(scene.figures, own))),
    scene.compares && tooltipRow('Estimates', `${scene.format(box.sum.before)} → ${scene.format(box.sum.value)}`),
  ];
}

export class Flame {
  #viewport = byId('flame-viewport');
  #canvas = byId('flame-chart');
  #search = /** @type {HTMLInputElement} */ (byId('search'));
  /** @type {import('./flame-canvas.js').Placed[]} */
  #placed = [];
  /** @type {Box | null} */
  #hovered = null;
  #animation = 0;

  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.painter = new FlamePainter(scene);
    this.zoomed = this.cursor = scene.tree.find(state.zoom);
    /** @type {import('./flame-canvas.js').Span} */
    this.span = this.zoomed;

    this.#canvas.onpointermove = (event) => this.#point(event);
    this.#canvas.onpointerleave = () => this.#point(null);
    this.#canvas.onclick = (event) => this.#zoomTo(this.#boxAt(event));
    this.#viewport.onscroll = this.#viewport.onfocus = this.#viewport.onblur = () => this.#paint();
    this.#viewport.onkeydown = (event) => this.#press(event);
    this.#search.oninput = () => adjust({ search: this.#search.value });
    this.#search.onkeydown = (event) => {
      if (event.key === 'Enter') this.#zoomToMatch();
    };
    byId('deeper').onclick = () => this.#viewport.scrollBy({ top: 0.8 * this.#viewport.clientHeight, behavior: 'smooth' });
    byId('reset-zoom').onclick = () => navigate({ zoom: '' });
  }

  /** @param {Scene} scene */
  show(scene) {
    const sameTree = scene.tree === this.scene.tree;
    this.scene = scene;
    this.painter = whenChanged('painter', [scene.tree, scene.theme, scene.matches], () => new FlamePainter(scene));
    whenChanged('flame text', [scene.tree, scene.theme, scene.matches], () => this.#showText());
    if (this.#search.value !== state.search) this.#search.value = state.search;

    const zoomed = scene.tree.find(state.zoom);
    const moved = zoomed !== this.zoomed;
    this.zoomed = zoomed;
    if (moved) this.cursor = zoomed;
    byId('reset-zoom').hidden = !zoomed.parent;
    this.#viewport.hidden = scene.paths.length === 0;
    whenChanged('flame', [zoomed, this.painter, innerWidth, innerHeight], () => {
      const animated = moved && sameTree && !matchMedia('(prefers-reduced-motion)').matches;
      this.#glide(animated, () => moved && this.#reveal(zoomed, ROWS_BELOW_ZOOM));
    });
  }

  #showText() {
    const choices = [
      { value: '', label: 'Top-down', help: 'Callers above the functions that they call (b)' },
      { value: 'up', label: 'Bottom-up', help: 'The functions that allocate first, then their callers (b)' },
    ];
    fill(byId('direction'), segments('Direction', choices, state.direction, (direction) => navigate({ direction, zoom: '' })));
    fill(byId('flame-caption'), flameCaption(this.scene));
    fill(byId('verdict'), flameVerdict(this.scene));
    fill(byId('hogs'), ...hogChips(this.scene));
    fill(byId('matched'), matchSummary(this.scene));
    fill(byId('flame-key'), ...(this.scene.paths.length > 0 ? flameKey(this.scene) : []));
  }

  #fitHeight() {
    const rows = this.#placed.reduce((most, { box }) => Math.max(most, box.depth + 1), 1);
    byId('flame-extent').style.height = `${rows * ROW_HEIGHT}px`;
    this.#canvas.style.height = `${this.#viewport.clientHeight}px`;
  }

  /** @param {boolean} animated @param {() => void} arrive */
  #glide(animated, arrive) {
    cancelAnimationFrame(this.#animation);
    const [origin, goal] = [this.span, this.zoomed];
    let began = 0;
    const step = (/** @type {number} */ now) => {
      // The clock starts with the first frame, so that the click's other work does not use it up.
      began ||= now - FRAME_MILLISECONDS;
      const rest = animated ? Math.max(0, 1 - (now - began) / ZOOM_MILLISECONDS) ** 3 : 0;
      const between = (/** @type {'start' | 'width'} */ key) => goal[key] + (origin[key] - goal[key]) * rest;
      this.span = { start: between('start'), width: between('width') };
      this.#placed = placeBoxes(this.scene.tree, this.span, this.#canvas.clientWidth, rest > 0);
      if (rest === 0) {
        this.#fitHeight();
        arrive();
      }
      this.#paint();
      this.#viewport.ariaBusy = String(rest > 0);
      if (rest > 0) this.#animation = requestAnimationFrame(step);
    };
    this.#hovered = null;
    this.#viewport.ariaBusy = 'true';
    if (animated) this.#animation = requestAnimationFrame(step);
    else step(0);
  }

  #paint() {
    const focused = this.#viewport.matches(':focus-visible');
    this.painter.paint(this.#placed, this.zoomed, [this.#hovered, focused ? this.cursor : null]);
    const { scrollHeight, scrollTop, clientHeight } = this.#viewport;
    const rowsBelow = Math.floor((scrollHeight - scrollTop - clientHeight) / ROW_HEIGHT);
    byId('deeper').hidden = rowsBelow < 1;
    byId('deeper').textContent = `${counted(rowsBelow, 'more row')} ↓`;
    const status = `${this.cursor.label}: ${fullText(this.scene, this.cursor.sum)}`;
    const output = byId('flame-status');
    if (output.textContent !== status) output.textContent = status;
  }

  /** @param {MouseEvent} event */
  #boxAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.#viewport.scrollTop) / ROW_HEIGHT);
    return this.#placed.find(({ box, x, width }) => box.depth === depth && offsetX >= x && offsetX < x + width)?.box ?? null;
  }

  /** @param {PointerEvent | null} event */
  #point(event) {
    const box = event && this.#boxAt(event);
    if (event && box) showTooltip(event, ...whenChanged('box tooltip', [box], () => boxTooltip(this.scene, box)));
    else hideTooltip();
    if (box === this.#hovered) return;
    this.#hovered = box;
    this.#canvas.style.cursor = box ? 'pointer' : '';
    this.#paint();
  }

  /** @param {Box | null} box */
  #zoomTo(box) {
    hideTooltip();
    if (box) navigate({ zoom: box.address, function: box.parent ? box.label : '' });
  }

  /** Zooms to the first match on the heaviest path that has one. */
  #zoomToMatch() {
    const { matches, tree, data } = this.scene;
    const found = tree.paths.filter((path) => matches?.paths[path]);
    if (!matches || found.length === 0) return;
    const path = found.reduce((best, other) => (tree.widthOf(other) > tree.widthOf(best) ? other : best));
    let box = tree;
    while (!matches.names[box.name]) {
      const name = data.paths.names[box.stepOf(path, box.depth + 1)];
      box = /** @type {Box} */ (box.children.find((child) => child.name === name));
    }
    this.#zoomTo(box);
    this.#viewport.focus();
  }

  /** Scrolls until a box and some rows below it show. @param {Box} box @param {number} below */
  #reveal(box, below) {
    const viewport = this.#viewport;
    const lowest = (box.depth + 1 + below) * ROW_HEIGHT - viewport.clientHeight;
    viewport.scrollTop = Math.min(Math.max(viewport.scrollTop, lowest), (box.depth - 1) * ROW_HEIGHT);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { cursor } = this;
    const row = this.#placed.filter(({ box }) => box.depth === cursor.depth).sort((a, b) => a.x - b.x).map(({ box }) => box);
    /** @type {Record<string, Box | null | undefined>} */
    const moves = {
      ArrowUp: cursor.parent,
      ArrowDown: cursor.children.find((child) => this.#placed.some(({ box }) => box === child)),
      ArrowLeft: row[row.indexOf(cursor) - 1],
      ArrowRight: row[row.indexOf(cursor) + 1],
    };
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === 'Enter') this.#zoomTo(cursor);
    else if (event.key === 'Backspace') this.#zoomTo(this.zoomed.parent);
    else if (event.key in moves) this.cursor = moves[event.key] ?? cursor;
    else return;
    event.preventDefault();
    this.#reveal(this.cursor, 1);
    this.#paint();
  }
}
