// The style sheet's colours, for canvases.
import { recall, remember } from './state.js';

/** @typedef {ReturnType<typeof applyTheme>} Theme */

/** The reader's choice is the browser's and not the view's, so Back and links leave it alone. Links of version 1.0 have it. */
let chosenTheme = '';

export function loadTheme() {
  chosenTheme = new URLSearchParams(location.hash.slice(1)).get('theme') ?? recall('localStorage', 'theme');
}

export function prefersDark() {
  return chosenTheme ? chosenTheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
}

export function switchTheme() {
  chosenTheme = prefersDark() ? 'light' : 'dark';
  remember('localStorage', 'theme', chosenTheme);
}

/** @param {boolean} dark */
export function applyTheme(dark) {
  document.documentElement.dataset.theme = dark ? 'dark' : 'light';
  const style = getComputedStyle(document.documentElement);
  const read = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
  return {
    dark,
    card: read('card'),
    line: read('line'),
    ink: read('ink'),
    faint: read('faint'),
    accent: read('accent'),
    alarm: read('alarm'),
    frame: read('frame'),
    other: read('other'),
    growth: read('growth'),
    shrink: read('shrink'),
    match: read('match'),
    sites: read('sites').split(/\s+/),
    parts: read('parts').split(/\s+/),
    sans: read('sans'),
    mono: read('mono'),
  };
}

/** @param {string} colour as #rrggbb */
function channels(colour) {
  const bits = parseInt(colour.slice(1), 16);
  return [bits >> 16, (bits >> 8) & 255, bits & 255];
}

/** @param {string} colour @param {string} ground @param {number} strength from 0 to 1 */
export function blend(colour, ground, strength) {
  const under = channels(ground);
  const mixed = channels(colour).map((level, i) => Math.round(under[i] + (level - under[i]) * strength));
  return `#${((mixed[0] << 16) | (mixed[1] << 8) | mixed[2]).toString(16).padStart(6, '0')}`;
}

/** Whichever of black and white reads better on a colour. @param {string} colour */
export function inkOn(colour) {
  const [red, green, blue] = channels(colour).map((level) => (level / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.19 ? '#10131a' : '#ffffff';
}
