// The keys that work anywhere, and the help that lists them.
import { byId, element, fill } from './dom.js';
import { togglePause } from './live.js';
import { clearRange, hasRange, toggleChange, zoomTimeline } from './range.js';
import { navigate, state } from './state.js';
import { switchTheme } from './theme.js';
import { chooseMetric, metricChoices } from './toolbar.js';

/** @typedef {import('./scene.js').Scene} Scene */

const KEY_HELP = [
  ['/', 'Search functions and files. Write a|b for either; Enter zooms to the largest match'],
  ['1 … 7', 'Choose the metric'],
  ['f', 'Go to the flame graph. Arrows move, Enter zooms in, Backspace zooms out'],
  ['t', 'Go to the timeline. Arrows move, Enter chooses a moment, Shift and arrows a range'],
  ['a', 'Your own code, or all frames'],
  ['b', 'Top-down or bottom-up'],
  ['c', 'Show what changed over the range'],
  ['z', 'Zoom the timeline into the range, or out'],
  ['p', 'Pause a served page, or resume it'],
  ['d', 'Light or dark'],
  ['Esc', 'Clear the search, then the zoom, then the range'],
  ['?', 'This help'],
];

/** @param {Scene} scene */
function stepBack(scene) {
  if (state.search) navigate({ search: '' });
  else if (document.activeElement === byId('search')) byId('flame').focus({ preventScroll: true });
  else if (state.zoom) navigate({ zoom: '' });
  else if (hasRange(scene)) clearRange(scene);
  else if (state.window) navigate({ window: '' });
}

/** @param {() => Scene} currentScene @param {() => void} redraw */
export function listenToKeys(currentScene, redraw) {
  const help = /** @type {HTMLDialogElement} */ (byId('help'));
  const search = /** @type {HTMLInputElement} */ (byId('search'));
  /** @type {Record<string, () => void>} */
  const actions = {
    '/': () => {
      search.focus();
      search.select();
    },
    '?': () => help.showModal(),
    f: () => byId('flame-viewport').focus(),
    t: () => byId('heap-chart').focus(),
    a: () => navigate({ frames: state.frames ? '' : 'all', zoom: '' }),
    b: () => navigate({ direction: state.direction ? '' : 'up', zoom: '' }),
    c: () => toggleChange(currentScene()),
    z: () => zoomTimeline(currentScene()),
    p: togglePause,
    d: () => {
      switchTheme();
      redraw();
    },
    Escape: () => stepBack(currentScene()),
  };

  fill(byId('keys'), ...KEY_HELP.flatMap(([key, text]) => [element('dt', '', element('kbd', '', key)), element('dd', '', text)]));
  byId('show-help').onclick = actions['?'];
  byId('theme').onclick = actions.d;
  addEventListener('keydown', (event) => {
    const isTyped = (event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement) && event.key !== 'Escape';
    if (document.querySelector('dialog[open], :popover-open') || event.altKey || event.ctrlKey || event.metaKey || isTyped) return;
    const metric = metricChoices(currentScene().data)[Number(event.key) - 1];
    if (!metric && !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    if (metric) chooseMetric(currentScene(), metric.value);
    else actions[event.key]();
  });
}
