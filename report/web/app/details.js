// One function: its lines, when its memory was born, its blocks, callers and callees.
import { blockParts } from './blocks.js';
import { bar, byId, disclosure, element, fill, swatch } from './dom.js';
import { elsewherePart } from './elsewhere.js';
import { figureColour, figureText, fullText, shownValue } from './figures.js';
import { ORIGIN } from './fold.js';
import { functionButton, heapTags } from './function-table.js';
import { neighboursOf } from './functions.js';
import { isCount } from './measure.js';
import { distinctLabels, heapLabel, shortName } from './names.js';
import { state } from './state.js';
import { survivorsPart } from './survivors.js';
import { formatCount, formatPlace } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./functions.js').FunctionRow} FunctionRow */
/** @typedef {{key: number, sum: import('./measure.js').Sum}} Neighbour */

const MOST_NEIGHBOURS = 6;
const MOST_HIDDEN_NEIGHBOURS = 200;
const MOST_QUOTATIONS = 2;

/** @param {Scene} scene @param {number} place */
function quotation({ data }, place) {
  const source = data.sources[place];
  if (!source) return null;
  const indent = Math.min(...source.lines.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  const lines = source.lines.map((line, i) => {
    const number = source.first + i;
    return element('div', number === data.places.line[place] ? 'site' : '', element('span', '', String(number)), element('code', '', line.slice(indent)));
  });
  return element('pre', 'source', ...lines);
}

/** Java, for one, names a source file without its folder. @param {Scene} scene @param {FunctionRow} row @param {number} place */
function sourceHint({ data }, row, place) {
  const file = data.texts[data.places.file[place]];
  const isFindable = !data.sources[place] && data.origins[row.name] === ORIGIN.own && row.owned.value > 0 && /^\w/.test(file);
  return isFindable ? element('p', 'hint', `Source is quoted only if the report is made in the folder that has ${file}.`) : null;
}

/** @param {Scene} scene @param {FunctionRow} row */
function sumsOf(scene, row) {
  /** @type {[string, import('./measure.js').Sum][]} */
  const ofCode = scene.compares ? [['Change', row.self], ['Total', row.total]] : [['Owns', row.owned], ['Self', row.self], ['Total', row.total]];
  /** @type {typeof ofCode} */
  const sums = scene.data.holders ? [['Retains', row.total], ['Directly', row.self]] : ofCode;
  const telling = sums.filter(([, sum], i) => (sum.value || sum.before) && !sums.slice(0, i).some(([, earlier]) => fullText(scene, earlier) === fullText(scene, sum)));
  if (telling.length === 0) return elsewherePart(scene, row.name);
  return element('dl', 'sums', ...telling.flatMap(([label, sum]) => [element('dt', '', label), element('dd', '', fullText(scene, sum))]));
}

/** @param {string} name */
function foldedName(name, label = shortName(name)) {
  return Object.assign(element('span', 'name', label), { title: name });
}

/**
 * @template Entry
 * @param {string} heading @param {Entry[]} all
 * @param {(entry: Entry) => Node} item @param {(entry: Entry, index: number) => import('./dom.js').Child} [below]
 */
function listPart(heading, all, item, below) {
  const first = all.slice(0, MOST_NEIGHBOURS).flatMap((entry, index) => [item(entry), below?.(entry, index)]);
  const rest = all.slice(MOST_NEIGHBOURS, MOST_HIDDEN_NEIGHBOURS).map(item);
  const more = rest.length > 0 && disclosure(`more ${heading}`, [element('span', 'faint', `${formatCount(rest.length)} more`)], element('ul', '', ...rest));
  return all.length > 0 ? [element('h3', '', heading), element('ul', '', ...first), more] : [];
}

/**
 * @param {Scene} scene @param {FunctionRow} row @param {string} heading @param {Neighbour[]} all
 * @param {(key: number) => Node} label @param {(key: number, index: number) => Node | null} [below]
 */
function neighbourPart(scene, row, heading, all, label, below) {
  const whole = all.reduce((sum, neighbour) => sum + Math.abs(shownValue(scene, neighbour.sum)), 0);
  const item = (/** @type {Neighbour} */ { key, sum }) =>
    element('li', 'entry', label(key), element('b', '', whole > 0 || scene.compares ? figureText(scene, sum) : ''), whole > 0 && bar(shownValue(scene, sum) / whole, figureColour(scene, row.name, sum)));
  return listPart(heading, all, item, ({ key }, index) => below?.(key, index));
}

/** Of a holder. Those of one name in several threads add up. @param {Scene} scene @param {FunctionRow} row */
function allocatorsPart(scene, row) {
  const { allocators, names } = scene.data;
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const [holder, name, bytes] of allocators) if (holder === names[row.name]) sums.set(name, (sums.get(name) ?? 0) + bytes);
  if (sums.size === 0 || state.thread || isCount(scene.metric)) return [];
  const colour = figureColour(scene, row.name, row.self);
  const shares = [...sums].sort((a, b) => b[1] - a[1]);
  const labels = distinctLabels(shares.map(([name]) => name));
  return listPart('Allocated by', [...shares.entries()], ([i, [name, bytes]]) => element('li', 'entry', foldedName(name, labels[i]), element('b', '', scene.format(bytes)), bar(bytes / row.total.value, colour)));
}

/** @param {Scene} scene */
function whyNoFunction(scene) {
  if (scene.matches) return 'No function matches the search.';
  if (!scene.compares) return 'No function has memory in this view.';
  const isFoldedAway = scene.functions.some(({ total }) => shownValue(scene, total));
  return isFoldedAway ? 'Only folded frames changed beyond their error. “All frames” lists them.' : 'No function changed beyond its error.';
}

/** @param {Scene} scene @param {FunctionRow | undefined} row */
export function showDetails(scene, row) {
  if (!row) return fill(byId('details'), element('p', 'faint', whyNoFunction(scene)));
  const { data } = scene;
  const { callers, callees, libraries, lines, types, heaps } = neighboursOf(scene, row.name);
  const [name, label] = [data.names[row.name], data.labels[row.name]];
  const placeText = (/** @type {number} */ place) => element('span', 'name', formatPlace(data.texts[data.places.file[place]], data.places.line[place]));
  const link = (/** @type {string} */ list) => (/** @type {number} */ other) => functionButton(scene, other, list);
  fill(
    byId('details'),
    element('h2', '', swatch(figureColour(scene, row.name, row.self)), label),
    element('p', 'where', ...heapTags(scene, row), data.texts[data.places.file[row.place]]),
    name !== label && disclosure('name', [element('span', 'faint', 'Full name')], element('code', '', name)),
    sumsOf(scene, row),
    ...neighbourPart(scene, row, data.holders ? 'Declared at' : 'Lines', lines, placeText, (place, index) => (index < MOST_QUOTATIONS ? quotation(scene, place) : null)),
    lines.length > 0 && sourceHint(scene, row, lines[0].key),
    ...survivorsPart(scene, row),
    ...allocatorsPart(scene, row),
    ...neighbourPart(scene, row, data.holders ? 'Held by' : 'Called by', callers, link('callers')),
    ...neighbourPart(scene, row, data.holders ? 'Holds' : 'Calls', callees, link('callees')),
    ...neighbourPart(scene, row, 'Allocates through', libraries, link('libraries')),
    ...blockParts(scene, row),
    ...neighbourPart(scene, row, 'Heaps', heaps.length > 1 ? heaps : [], (heap) => element('span', '', heapLabel(data.heaps[heap]))),
    ...neighbourPart(scene, row, 'Types', types, (text) => foldedName(data.texts[text])),
  );
}
