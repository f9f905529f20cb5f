// A hog has its site's full colour, and the calls that lead mostly to it a pale one.
import { shownValue } from './figures.js';
import { blend, inkOn } from './theme.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./tree.js').Box} Box */
/** @typedef {{fill: string, ink: string, bold: boolean, matchedShare: number}} Look */

const HOG_SHARE = 0.05;
const OWN_SHARE = 0.25;

/** The coloured site that has most of a box. @param {Scene} scene @param {Box} box */
function leadingSite({ data, sites: names }, box) {
  const widths = names.map(() => 0);
  for (const path of box.paths) {
    const band = names.indexOf(data.paths.site[path]);
    if (band >= 0) widths[band] += box.widthOf(path);
  }
  const widest = Math.max(...widths);
  return { name: names[widths.indexOf(widest)], share: widest / box.width };
}

/** @param {Box} box @param {(path: number) => unknown} holds */
function shareWhere(box, holds) {
  let width = 0;
  for (const path of box.paths) if (holds(path)) width += box.widthOf(path);
  return width / box.width;
}

/** @param {Scene} scene @param {Box} box */
function siteFill(scene, box) {
  const { theme, functions, total } = scene;
  if (shareWhere(box, (path) => scene.data.paths.site[path] === box.name) >= OWN_SHARE) {
    const isHog = functions[box.name].owned.value >= HOG_SHARE * Math.abs(total.value);
    const colour = scene.siteColour(box.name) ?? (isHog && theme.faint);
    if (colour) return { fill: colour, bold: isHog };
  }
  const { name, share } = leadingSite(scene, box);
  const colour = box.parent && share >= OWN_SHARE && scene.siteColour(name);
  if (colour) return { fill: blend(colour, theme.card, 0.14 + 0.2 * share), bold: false };
  // A slight difference in shade keeps neighbours apart.
  return { fill: blend(theme.other, theme.frame, ((box.name + 1) * 0.618 % 1) * 0.3), bold: false };
}

/** @param {Scene} scene @param {Box} box */
function changeFill(scene, box) {
  const { theme } = scene;
  const change = shownValue(scene, box.sum);
  if (!change) return { fill: theme.frame, bold: false };
  const strength = 0.25 + 0.75 * Math.min(1, Math.abs(change) / box.width);
  return { fill: blend(change > 0 ? theme.growth : theme.shrink, theme.card, strength), bold: false };
}

/** @param {Scene} scene @param {Box} box @returns {Look} */
export function lookOf(scene, box) {
  const { theme, matches } = scene;
  if (matches?.names[box.name]) return { fill: theme.match, ink: inkOn(theme.match), bold: true, matchedShare: 0 };
  const { fill, bold } = (scene.compares ? changeFill : siteFill)(scene, box);
  if (!matches) return { fill, ink: inkOn(fill), bold, matchedShare: 0 };
  const matchedShare = shareWhere(box, (path) => matches.paths[path]);
  return { fill: blend(fill, theme.card, 0.4), ink: matchedShare ? theme.ink : theme.faint, bold: false, matchedShare };
}
