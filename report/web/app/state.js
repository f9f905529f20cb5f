// What the reader has chosen. It lives in the URL's fragment, so a link brings back the same view.

const BLANK = {
  metric: '',
  heap: '', // names, with commas between them
  thread: '',
  process: '', // a slot
  side: '', // of a comparison: "before" or "after"; else their difference
  from: '', // these two in seconds
  to: '',
  show: '', // "change" compares the two ends of the range
  chart: '', // "rate" draws allocation, not the memory in use
  machine: '',
  direction: '', // "up" puts the allocating functions first
  zoom: '',
  search: '',
  function: '',
  sort: '', // a column; a leading "-" reverses it
  theme: '',
};

/** @typedef {typeof BLANK} State */

/** @type {State} */
export const state = { ...BLANK };

let opening = BLANK;
let onChange = () => {};
let pendingUrl = 0;

function readUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(BLANK))) state[key] = given.get(key) ?? opening[key];
}

function currentUrl() {
  const changed = Object.entries(state).filter(([key, value]) => value !== opening[/** @type {keyof State} */ (key)]);
  return `#${new URLSearchParams(changed)}`;
}

/** @param {Partial<State>} first what a URL without a fragment shows @param {() => void} listener */
export function watchState(first, listener) {
  opening = { ...BLANK, ...first };
  onChange = listener;
  addEventListener('hashchange', () => {
    readUrl();
    onChange();
  });
  readUrl();
  onChange();
}

/** A change that Back undoes. @param {Partial<State>} changes */
export function navigate(changes) {
  clearTimeout(pendingUrl);
  const previous = currentUrl();
  Object.assign(state, changes);
  if (currentUrl() !== previous) {
    writeUrl('replaceState', previous);
    writeUrl('pushState', currentUrl());
  }
  onChange();
}

/** A small change, such as a typed letter. Browsers limit how often a URL may be set. @param {Partial<State>} changes */
export function adjust(changes) {
  Object.assign(state, changes);
  clearTimeout(pendingUrl);
  pendingUrl = setTimeout(() => writeUrl('replaceState', currentUrl()), 150);
  onChange();
}

/** Picks a function out everywhere, or stops doing so. @param {string} name */
export function toggleSearch(name) {
  navigate({ search: state.search === name ? '' : name, function: name });
}

/** @param {'pushState' | 'replaceState'} method @param {string} url */
function writeUrl(method, url) {
  try {
    history[method](null, '', url);
  } catch {
    // A sandboxed preview may not change its URL. The page works all the same.
  }
}
