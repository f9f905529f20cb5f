// One function: its lines, callers and callees.
import { bar, byId, element, fill } from './dom.js';
import { figureColour, figureText, fullText, shownValue } from './figures.js';
import { neighboursOf } from './functions.js';
import { functionButton } from './table.js';
import { formatCount, formatPlace } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {{key: number, sum: import('./measure.js').Sum}} Neighbour */

const MOST_NEIGHBOURS = 8;
const MOST_QUOTATIONS = 3;

/** @param {Scene} scene @param {number} place */
function quotation({ data }, place) {
  const source = data.sources[place];
  if (!source) return null;
  const indent = Math.min(...source.lines.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  const lines = source.lines.map((line, i) => {
    const number = source.first + i;
    return element('div', number === data.places.line[place] ? 'site' : '', element('span', '', String(number)), line.slice(indent));
  });
  return element('pre', 'source', ...lines);
}

/** @param {Scene} scene @param {import('./functions.js').FunctionRow | undefined} row */
export function showDetails(scene, row) {
  const panel = byId('details');
  panel.hidden = !row;
  if (!row) return;
  const { data } = scene;
  const { callers, callees, lines, types } = neighboursOf(scene, row.name);

  /** @type {(heading: string, all: Neighbour[], label: (key: number) => Node, below?: (key: number, index: number) => Node | null) => Node[]} */
  const part = (heading, all, label, below) => {
    const whole = all.reduce((sum, neighbour) => sum + Math.abs(shownValue(scene, neighbour.sum)), 0);
    const items = all.map(({ key, sum }, index) => () => [
      element('li', 'entry', label(key), element('b', '', figureText(scene, sum)), bar(shownValue(scene, sum) / whole, figureColour(scene, row.name, sum))),
      below?.(key, index),
    ]);
    const list = (/** @type {number} */ start, /** @type {number} */ end) => element('ul', '', ...items.slice(start, end).flatMap((make) => make()));
    const shown = [element('h3', '', heading), list(0, MOST_NEIGHBOURS)];
    if (all.length <= MOST_NEIGHBOURS) return all.length > 0 ? shown : [];
    const rest = element('details', '', element('summary', 'faint', `${formatCount(all.length - MOST_NEIGHBOURS)} more`));
    rest.addEventListener('toggle', () => rest.append(list(MOST_NEIGHBOURS, 1000)), { once: true });
    return [...shown, rest];
  };
  const placeText = (/** @type {number} */ place) => formatPlace(data.texts[data.places.file[place]], data.places.line[place]);

  fill(
    panel,
    element('h2', '', data.names[row.name]),
    element('p', 'faint', data.texts[data.places.file[row.place]]),
    element('p', '', element('b', '', 'Self '), fullText(scene, row.self)),
    element('p', '', element('b', '', 'Total '), fullText(scene, row.total)),
    ...part('Lines', lines, (place) => element('span', 'name', placeText(place)), (place, index) => (index < MOST_QUOTATIONS ? quotation(scene, place) : null)),
    ...part('Called by', callers, (name) => functionButton(scene, name)),
    ...part('Calls', callees, (name) => functionButton(scene, name)),
    ...part('Classes allocated', types, (text) => element('span', 'name', data.texts[text])),
  );
}
