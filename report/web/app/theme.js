// The style sheet's colours, for canvases.

/** @typedef {ReturnType<typeof applyTheme>} Theme */

/** @param {string} choice "light", "dark", or "" to follow the system */
export function applyTheme(choice) {
  const dark = choice ? choice === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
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
