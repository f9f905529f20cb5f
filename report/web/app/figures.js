// How a sum is put in words and colours, the same way all over the page.
import { errorOf } from './statistics.js';
import { formatError, formatPercent, formatSigned } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./measure.js').Sum} Sum */

/** The value, or in a comparison the significant change. @param {Scene} scene @param {Sum} sum */
export function shownValue(scene, sum) {
  if (!scene.compares) return sum.value;
  return scene.isSignificant(sum) ? sum.change : 0;
}

/** @param {number} difference between two estimates, and not significant */
export function unchangedText(difference) {
  return Math.abs(difference) < 0.5 ? 'no change' : 'within the error';
}

/** @param {Scene} scene @param {Sum} sum */
export function figureText(scene, sum) {
  const value = shownValue(scene, sum);
  if (!scene.compares) return scene.format(value);
  return value ? formatSigned(value, scene.format) : unchangedText(sum.change);
}

/** @param {Scene} scene @param {Sum} sum */
export function errorText(scene, sum) {
  const error = errorOf(scene.figures, sum);
  if (scene.compares) return error >= 0.5 ? `± ${scene.format(error)}` : '';
  return formatError(sum.value, error, scene.format);
}

/** @param {Scene} scene @param {Sum} sum */
export function fullText(scene, sum) {
  if (scene.compares && !shownValue(scene, sum)) return 'no significant change';
  const share = scene.compares ? '' : `(${formatPercent(sum.value, scene.total.value)})`;
  return [figureText(scene, sum), errorText(scene, sum), share].filter(Boolean).join(' ');
}

/** @param {Scene} scene @param {number} name @param {Sum} sum */
export function figureColour(scene, name, sum) {
  const { theme } = scene;
  if (!scene.compares) return scene.siteColour(name) ?? theme.other;
  const change = shownValue(scene, sum);
  return change > 0 ? theme.growth : change < 0 ? theme.shrink : theme.other;
}

/** When the memory in use is judged, if that is not simply a time. @param {Scene} scene */
export function heldPhrase({ scope: { run }, process }) {
  if (run.sumsEnded && !process) return run.beforeTeardown ? 'before each cleaned up' : 'as each ended';
  if (process && !process.counted) return 'before it ended';
  return run.beforeTeardown ? 'before the clean-up' : '';
}
