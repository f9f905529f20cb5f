// A hog has its site's full colour, and the calls that lead mostly to it a pale one.
import { shownValue } from './figures.js';
import { blend, inkOn } from './theme.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./tree.js').Box} Box */
/** @typedef {{fill: string, ink: string, bold: boolean, matchedShare: number}} Look */

const HOG_SHARE = 0.05;

/** The site of more than half of a box, found by Boyer and Moore's vote; or -1. @param {Scene} scene @param {Box} box */
function mainSite(scene, box) {
  const { site } = scene.data.paths;
  let leader = -1;
  let lead = 0;
  for (const path of box.paths) {
    lead += site[path] === leader ? box.widthOf(path) : -box.widthOf(path);
    if (lead < 0) [leader, lead] = [site[path], -lead];
  }
  return shareWhere(box, (path) => site[path] === leader) > 0.5 ? leader : -1;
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
  const site = box.parent ? mainSite(scene, box) : -1;
  const isHog = site >= 0 && Math.abs(functions[site].asSite) >= HOG_SHARE * Math.abs(total.value);
  const colour = scene.siteColour(site) ?? (isHog ? theme.faint : undefined);
  if (!colour) return { fill: theme.frame, bold: false };
  if (site === box.name) return { fill: colour, bold: isHog };
  return { fill: blend(colour, theme.card, theme.dark ? 0.34 : 0.26), bold: false };
}

/** @param {Scene} scene @param {Box} box */
function changeFill(scene, box) {
  const { theme } = scene;
  const change = shownValue(scene, box.sum);
  if (!change) return { fill: theme.frame, bold: false };
  const strength = 0.25 + 0.75 * Math.min(1, Math.abs(change) / box.width);
  return { fill: blend(change > 0 ? theme.growth : theme.shrink, theme.card, strength), bold: strength > 0.6 };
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
