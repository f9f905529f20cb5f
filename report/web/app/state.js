// What the reader has chosen. It lives in the URL's fragment, so a link brings back the same view.
// It names things by their text and time, which still hold in a later report of the same program.

const BLANK = {
  metric: '',
  heap: '', // names, with commas between them
  thread: '',
  process: '', // its id
  side: '', // of a comparison: "before" or "after"; else their difference
  from: '', // these two in seconds; below zero, before the end
  to: '',
  window: '', // the timeline's zoom: two such times, with a comma between them
  show: '', // "change" compares the two ends of the range
  machine: '',
  direction: '', // "up" puts the allocating functions first
  frames: '', // "all" unfolds packages, runtimes and recursion
  zoom: '',
  search: '',
  function: '',
  finding: '', // the one whose details are open
  findings: '', // "all" lists more than the first two
  sort: '', // a column; a leading "-" reverses it
  rows: '', // how many the table lists
};

/** @typedef {typeof BLANK} State */

/** @type {State} */
export const state = { ...BLANK };

const URL_PAUSE_MILLISECONDS = 150;

let defaults = BLANK;
let onChange = () => {};
let pendingUrl = 0;
let gestureInHand = '';

function readUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(BLANK))) state[key] = given.get(key) ?? defaults[key];
}

/** Never empty, since that asks for the opening view. */
function currentUrl() {
  const changed = Object.entries(state).filter(([key, value]) => key === 'metric' || value !== defaults[/** @type {keyof State} */ (key)]);
  return `#${new URLSearchParams(changed)}`;
}

/**
 * @param {Partial<State>} unsaid what a fragment leaves out
 * @param {() => Partial<State>} opening what a URL without one shows
 * @param {() => void} listener
 */
export function watchState(unsaid, opening, listener) {
  defaults = { ...BLANK, ...unsaid };
  onChange = listener;
  const follow = () => {
    clearTimeout(pendingUrl);
    endGesture();
    readUrl();
    if (!location.hash) {
      Object.assign(state, opening());
      writeUrl('replaceState', currentUrl());
    }
    onChange();
  };
  addEventListener('hashchange', follow);
  follow();
}

/**
 * A change that Back undoes. Those of one gesture, such as the letters of a search, are one step.
 * @param {Partial<State>} changes @param {string} [gesture]
 */
export function navigate(changes, gesture = '') {
  if (gesture && gesture === gestureInHand) return adjust(changes);
  clearTimeout(pendingUrl);
  const previous = currentUrl();
  Object.assign(state, changes);
  if (currentUrl() !== previous) {
    gestureInHand = gesture;
    writeUrl('replaceState', previous);
    writeUrl('pushState', currentUrl());
  }
  onChange();
}

export function endGesture() {
  gestureInHand = '';
}

/** A change that is no step of its own. Browsers limit how often a URL may be set. @param {Partial<State>} changes */
export function adjust(changes) {
  Object.assign(state, changes);
  clearTimeout(pendingUrl);
  const write = () => writeUrl('replaceState', currentUrl());
  if (gestureInHand) pendingUrl = setTimeout(write, URL_PAUSE_MILLISECONDS);
  else write();
  onChange();
}

/** A sandboxed preview has no storage, and may not change its URL. The page works all the same. @template T @param {() => T} work */
function ifAllowed(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** @param {'pushState' | 'replaceState'} method @param {string} url */
function writeUrl(method, url) {
  ifAllowed(() => history[method](null, '', url));
}

/** @param {'localStorage' | 'sessionStorage'} storage @param {string} key @param {string} value */
export function remember(storage, key, value) {
  ifAllowed(() => window[storage].setItem(`heapprof ${key}`, value));
}

/** @param {'localStorage' | 'sessionStorage'} storage @param {string} key */
export function recall(storage, key) {
  return ifAllowed(() => window[storage].getItem(`heapprof ${key}`)) ?? '';
}
