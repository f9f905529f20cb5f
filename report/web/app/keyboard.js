// The keys that work anywhere, and the help that lists them.
import { byId, element, fill } from './dom.js';
import { adjust, navigate, state } from './state.js';
import { chooseMetric, chooseShow, clearRange, hasRange } from './toolbar.js';

/** @typedef {import('./scene.js').Scene} Scene */

const KEY_HELP = [
  ['/', 'Search. Write a|b for either; Enter zooms to the largest match'],
  ['1 … 6', 'Choose the metric'],
  ['f', 'Go to the flame graph. Arrows move, Enter zooms in, Backspace zooms out'],
  ['t', 'Go to the timeline. Arrows move, Shift and arrows choose a range'],
  ['b', 'Top-down or bottom-up'],
  ['c', 'Show what changed over the range'],
  ['d', 'Light or dark'],
  ['Esc', 'Clear the search, then the zoom, then the range'],
  ['?', 'This help'],
];

/** @param {Scene} scene */
function stepBack(scene) {
  if (state.search) navigate({ search: '' });
  else if (state.zoom) navigate({ zoom: '' });
  else if (hasRange(scene)) clearRange(scene);
}

/** @param {() => Scene} currentScene */
export function listenToKeys(currentScene) {
  const help = /** @type {HTMLDialogElement} */ (byId('help'));
  /** @type {Record<string, () => void>} */
  const actions = {
    '/': () => byId('search').focus(),
    '?': () => help.showModal(),
    f: () => byId('flame-viewport').focus(),
    t: () => byId('heap-chart').focus(),
    b: () => navigate({ direction: state.direction ? '' : 'up', zoom: '' }),
    c: () => chooseShow(currentScene(), state.show ? '' : 'change'),
    d: () => adjust({ theme: currentScene().theme.dark ? 'light' : 'dark' }),
    Escape: () => stepBack(currentScene()),
  };
  currentScene().data.metrics.forEach((metric, i) => (actions[i + 1] = () => chooseMetric(currentScene(), metric)));

  fill(byId('keys'), ...KEY_HELP.flatMap(([key, text]) => [element('dt', '', element('kbd', '', key)), element('dd', '', text)]));
  byId('show-help').onclick = actions['?'];
  byId('theme').onclick = actions.d;
  addEventListener('keydown', (event) => {
    const field = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement ? event.target : null;
    if (help.open || event.altKey || event.ctrlKey || event.metaKey || (field && event.key !== 'Escape')) return;
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    field?.blur();
    actions[event.key]();
  });
}
