// The flame graph: zooming, pointing, the keyboard and searching.
import { byId, element, fill, hideTooltip, segments, showTooltip, swatch, tooltipRow } from './dom.js';
import { fullText, heldPhrase, shownValue } from './figures.js';
import { FlamePainter, ROW_HEIGHT, placeBoxes } from './flame-canvas.js';
import { ORIGIN } from './fold.js';
import { isCollected } from './heaps.js';
import { isCount, isCumulative, isHeld, peakBetween, sumOf } from './measure.js';
import { heapLabel } from './names.js';
import { whenChanged } from './scene.js';
import { endGesture, navigate, state } from './state.js';
import { counted, formatDuration, formatPlace } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./tree.js').Box} Box */

const ZOOM_MILLISECONDS = 200;
const FRAME_MILLISECONDS = 16;
const ROWS_BELOW_ZOOM = 6;
const NOTABLE_EXCESS = 0.05;
const FRAME_CHOICES = [
  { value: '', label: 'Own code', help: 'Fold the frames of packages and runtimes, and recursion (a)' },
  { value: 'all', label: 'All frames' },
];
const DIRECTION_CHOICES = [
  { value: '', label: 'Top-down', help: 'Callers above the functions that they call (b)' },
  { value: 'up', label: 'Bottom-up', help: 'The functions that allocate first, then their callers (b)' },
];

/** @param {Scene} scene */
function flameCaption(scene) {
  const { data, scope, metric, from, to, times: chosen, compares, comparesRuns } = scene;
  const { times, hasHistory } = scope.run;
  const what = isCount(metric) ? 'Objects' : data.unitless ? 'Counts' : 'Memory';
  const [start, end] = chosen.map((time) => formatDuration(time));
  const verb = isCumulative(metric) ? 'allocated' : metric === 'resident' ? 'in use and resident, by the samples,' : 'in use';
  const subject = data.holders ? `${what} by what holds it` : metric === 'temporary' ? 'Temporary blocks' : `${what} ${verb}`;
  if (comparesRuns) return `${subject}${metric === 'peak' ? ' at the peak' : ''}: what changed between the two`;
  if (!hasHistory) return data.unitless ? what : subject;
  if (compares) return `${subject}: what changed from ${start} to ${end}`;
  if (metric === 'peak') return `${subject} at the peak, at ${formatDuration(times[peakBetween(scope, from, to)])}`;
  const toTheEnd = to === times.length - 1;
  if (isHeld(metric) && to === scope.run.heldAt && heldPhrase(scene)) return `${subject} ${heldPhrase(scene)}`;
  if (isHeld(metric) && toTheEnd) return `${subject} ${scope.run.processes.some(({ running }) => running) ? 'at the latest reading' : 'at the end'}`;
  if (isHeld(metric)) return `${subject} at ${end}`;
  return chosen[0] === 0 && toTheEnd ? `${subject} over the whole run` : `${subject} from ${start} to ${end}`;
}

/** @param {Scene} scene */
function flameCaveat({ figures: { excess = 0 }, total, format, metric, heaps }) {
  if (excess > NOTABLE_EXCESS * total.value) return `The highest of many sampled figures reads high: the true peak may be as low as ${format(Math.max(0, total.value - excess))}.`;
  const uncounted = heaps.filter((heap) => metric === 'temporary' && (isCollected(heap) || heap === 'mmap'));
  if (uncounted.length > 0) return `Temporary blocks cannot be told among ${uncounted.map(heapLabel).join(' or ')}${uncounted.includes('mmap') ? '' : ' objects'}. See their lifetimes below.`;
  return heaps.includes('pool') && heaps.length > 1 ? 'The chunks that pools are carved from are not counted. To see them, choose a heap without the pools.' : '';
}

/** @param {Scene} scene */
function flameVerdict(scene) {
  if (scene.paths.length === 0) return flameCaveat(scene) || 'Nothing was sampled here. Try another metric, heap or stretch of time.';
  if (!scene.compares) return flameCaveat(scene);
  if (scene.data.comparisons.length > 0) return '';
  const changes = scene.functions.map((row) => shownValue(scene, row.self)).filter(Boolean);
  if (changes.length === 0 && !shownValue(scene, scene.total)) return 'No significant change: the differences are within the sampling error.';
  const grown = changes.filter((change) => change > 0).length;
  const shrunk = changes.length - grown;
  const parts = [grown && `${counted(grown, 'function')} grew.`, shrunk && `${counted(shrunk, 'function')} shrank.`];
  return [...parts, shownValue(scene, scene.total) ? `In all: ${fullText(scene, scene.total)}.` : 'The total has a larger error, and stayed within it.'].filter(Boolean).join(' ');
}

/** @param {Scene} scene */
function matchSummary(scene) {
  const { matches, functions, figures, paths, routes } = scene;
  if (!matches) return '';
  const found = functions.filter((row) => matches.names[row.name]);
  if (found.length === 0) return matches.names.includes(1) ? 'No match has memory in this view' : 'No match';
  const folded = found.filter(({ name }) => routes.shown?.[name] === 0).length;
  const where = folded === found.length ? ' in folded frames' : folded ? `, ${folded} of them folded` : '';
  return `${counted(found.length, 'match', 'matches')}${where}: ${fullText(scene, sumOf(figures, paths.filter((path) => matches.paths[path])))}`;
}

/** The command folds these before the page gets them. @param {Scene} scene */
function runtimeNote({ data, routes }) {
  const isFolded = !routes.shown && data.names.some((name, i) => data.origins[i] === ORIGIN.madeUp && /^\[(Node|V8|JVM|Python)/.test(name));
  return isFolded && '--all-frames also unfolds the runtime’s native frames';
}

/** @param {Scene} scene */
function changeKey({ theme }) {
  return [swatch(theme.growth), 'grew', swatch(theme.shrink), 'shrank', swatch(theme.frame), 'within the error'];
}

/** @param {Scene} scene @param {Box} box */
function boxTooltip(scene, box) {
  const { places, texts } = scene.data;
  const { routes } = scene;
  const heaviest = box.paths.reduce((best, path) => (box.widthOf(path) > box.widthOf(best) ? path : best));
  const place = routes.places[box.stepOf(heaviest, box.depth)];
  const endsHere = (/** @type {number} */ path) => box.stepOf(path, box.depth) === routes.first[path + 1] - 1;
  const own = box.paths.filter(endsHere);
  return [
    element('b', 'name', box.label.slice(0, 600)),
    scene.functions[box.name] && element('div', 'faint', formatPlace(texts[places.file[place]], places.line[place])),
    tooltipRow(scene.compares ? 'Change' : 'Total', fullText(scene, box.sum)),
    own.length > 0 && tooltipRow(scene.data.holders ? 'Directly' : routes.shown ? 'Owns' : 'Self', fullText(scene, sumOf(scene.figures, own))),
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
  /** @type {number | undefined} */
  #current;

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
    this.#search.oninput = () => {
      const search = this.#search.value;
      // Text that starts anew is another search, and so another step of Back.
      if (search && search[0] !== state.search[0]) endGesture();
      navigate({ search, function: '' }, 'search');
    };
    this.#search.onblur = endGesture;
    this.#search.onkeydown = (event) => {
      if (event.key === 'Enter') this.#zoomToMatch();
    };
    byId('deeper').onclick = () => this.#viewport.scrollBy({ top: 0.8 * this.#viewport.clientHeight, behavior: 'smooth' });
    byId('reset-zoom').onclick = () => navigate({ zoom: '' });
  }

  /** @param {Scene} scene @param {number | undefined} current the name of the selected function */
  show(scene, current) {
    const previous = this.scene;
    const isFirst = this.#placed.length === 0;
    const chosen = scene.data.names[current ?? -1] !== previous.data.names[this.#current ?? -1];
    this.scene = scene;
    this.#current = current;
    this.painter = whenChanged('painter', [scene.tree, scene.theme, scene.matches], () => new FlamePainter(scene));
    whenChanged('flame text', [this.painter, ...scene.times, state.frames], () => this.#showText());
    if (this.#search.value !== state.search) this.#search.value = state.search;

    const zoomed = scene.tree.find(state.zoom);
    const moved = zoomed.address !== this.zoomed.address;
    if (moved) this.cursor = zoomed;
    else if (zoomed !== this.zoomed) this.cursor = scene.tree.find(this.cursor.address);
    this.zoomed = zoomed;
    byId('reset-zoom').hidden = !zoomed.parent;
    this.#viewport.hidden = scene.paths.length === 0;
    whenChanged('flame', [zoomed, this.painter, this.#viewport.offsetWidth, innerHeight], () => {
      const animated = moved && scene.tree === previous.tree && !matchMedia('(prefers-reduced-motion)').matches;
      this.#glide(animated, () => moved && this.#reveal(zoomed, ROWS_BELOW_ZOOM));
    });
    if (state.function && (isFirst || chosen) && current !== zoomed.name) this.#revealCurrent();
    if (chosen) this.#paint();
  }

  #revealCurrent() {
    const boxes = this.#placed.filter(({ box }) => box.name === this.#current).sort((a, b) => b.width - a.width);
    if (boxes.length > 0) this.#reveal(boxes[0].box, 1);
  }

  #showText() {
    const { scene } = this;
    const switches = [
      segments('Frames', FRAME_CHOICES, state.frames, (frames) => navigate({ frames, zoom: '' })),
      segments('Direction', DIRECTION_CHOICES, state.direction, (direction) => navigate({ direction, zoom: '' })),
    ];
    fill(byId('flame-switches'), ...(scene.data.holders ? [] : switches));
    this.#search.placeholder = `Search ${scene.data.holders ? 'holders' : 'functions'} and files  /`;
    fill(byId('flame-caption'), flameCaption(scene));
    fill(byId('verdict'), flameVerdict(scene));
    fill(byId('matched'), matchSummary(scene));
    fill(byId('flame-key'), ...(scene.compares && scene.paths.length > 0 ? changeKey(scene) : [runtimeNote(scene)]));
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
    this.painter.paint(this.#placed, this.zoomed, (box) => box === this.#hovered || (focused ? box === this.cursor : Boolean(state.function) && box.name === this.#current));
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
    if (box) navigate({ zoom: box.address, function: this.scene.functions[box.name] ? box.fullName : '' });
  }

  /** A match among the folded frames unfolds them. */
  #zoomToMatch() {
    endGesture();
    const match = () => this.scene.tree.widestNamed((name) => this.scene.matches?.names[name]);
    if (!match() && this.scene.paths.some((path) => this.scene.matches?.paths[path])) navigate({ frames: 'all', zoom: '' });
    const box = match();
    if (!box) return;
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
