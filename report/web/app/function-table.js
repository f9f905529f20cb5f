// The table of functions, and which of them is the current one.
import { bar, button, byId, element, fill, swatch } from './dom.js';
import { errorText, figureColour, figureText, shownValue } from './figures.js';
import { ORIGIN } from './fold.js';
import { emptyRow } from './functions.js';
import { heapsIn, usualHeaps } from './heaps.js';
import { goesBy, heapLabel, unqualified } from './names.js';
import { whenChanged } from './scene.js';
import { adjust, navigate, state } from './state.js';
import { errorOf } from './statistics.js';
import { fillTable, offerMore } from './table.js';
import { formatCount, formatPercent, formatPlace } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./functions.js').FunctionRow} FunctionRow */
/** @typedef {import('./table.js').Column<FunctionRow>} Column */

const FUNCTIONS_AT_FIRST = 15;
const LEAST_FOREIGN_SHARE = 0.02;

/** @param {import('./payload.js').Data} data @param {number} name */
function isForeign({ holders, origins }, name) {
  return !holders && origins[name] !== ORIGIN.own && origins.includes(ORIGIN.own);
}

/** @param {Scene} scene @param {number} name @param {string} [list] tells it from the same function's button nearby */
export function functionButton({ data }, name, list = '') {
  if (name === data.names.length - 1) return element('span', 'name faint', data.labels[name]);
  const made = button(`plain name ${isForeign(data, name) ? 'faint' : ''}`, data.labels[name], () => navigate({ function: data.names[name] }), `${list} ${data.names[name]}`);
  made.title = data.names[name];
  // Set from the right, a name that is too long loses its start, which says the least.
  if (unqualified(data.labels[name])) {
    made.classList.add('qualified');
    fill(made, element('bdi', '', data.labels[name]));
  }
  return made;
}

/** None where malloc's is the only heap. @param {Scene} scene @param {FunctionRow} row */
export function heapTags({ data, heaps: shown }, { heaps }) {
  const isPlain = String(shown) === 'malloc' && usualHeaps(data, 'live') === 'malloc';
  return heapsIn(data, isPlain ? 0 : heaps).map((heap) => element('span', 'tag', heapLabel(heap)));
}

/** The figure that leads a function's row. With the libraries folded, what they allocate is their caller's. @param {Scene} scene @param {FunctionRow} row */
function leadingSum({ routes, compares, data }, row) {
  if (data.holders && !compares) return row.total;
  return routes.shown?.[row.name] && !compares ? row.owned : row.self;
}

/** @param {Scene} scene @returns {{label: string, help: string}} */
function leadingHead({ compares, routes, data }) {
  const owns = 'What the function asked for, itself or through libraries and wrappers';
  if (compares) return { label: 'Change', help: owns };
  if (data.holders) return { label: 'Retains', help: 'What would be freed with it' };
  return routes.shown ? { label: 'Owns', help: owns } : { label: 'Self', help: 'What the function asked for itself' };
}

/** @param {Scene} scene @returns {Column[]} */
function furtherColumns(scene) {
  const { data, total, format, compares, routes } = scene;
  const lead = (/** @type {FunctionRow} */ row) => leadingSum(scene, row);
  /** @type {(key: string, label: string, help: string, sum: (row: FunctionRow) => FunctionRow['self']) => Column} */
  const figure = (key, label, help, sum) => ({
    key,
    label,
    help,
    rank: (row) => shownValue(scene, sum(row)),
    cell: (row) => [isPresent(sum(row)) ? figureText(scene, sum(row)) : '-'],
  });
  const totals = figure('total', 'Total', 'With what its callees asked for', (row) => row.total);
  if (compares) {
    return [
      { key: 'before', label: 'Before', className: 'faint optional', rank: ({ self }) => self.before, cell: ({ self }) => [isPresent(self) && format(self.before)] },
      { key: 'after', label: 'After', className: 'faint optional', rank: ({ self }) => self.value, cell: ({ self }) => [isPresent(self) && format(self.value)] },
      totals,
    ];
  }
  /** @type {Column} */
  const share = { key: 'share', label: 'Share', className: 'optional', rank: (row) => lead(row).value, cell: (row) => [lead(row).value !== 0 && formatPercent(lead(row).value, total.value)] };
  if (data.holders) return [share, figure('direct', 'Directly', 'What it holds itself, and not through another holder', (row) => row.self)];
  return routes.shown ? [share, totals] : [share, figure('owned', 'Owns', 'What it asked for, itself or through libraries and wrappers', (row) => row.owned), totals];
}

/** @param {FunctionRow['self']} sum */
function isPresent({ value, before }) {
  return value !== 0 || before !== 0;
}

/** @param {Scene} scene @param {number} largest @returns {Column[]} */
function functionColumns(scene, largest) {
  const { data } = scene;
  const lead = (/** @type {FunctionRow} */ row) => leadingSum(scene, row);
  const colour = (/** @type {FunctionRow} */ row) => figureColour(scene, row.name, row.self);
  const place = (/** @type {FunctionRow} */ row) => formatPlace(data.texts[data.places.file[row.place]], data.places.line[row.place]);
  return [
    {
      key: 'name',
      label: data.holders ? 'Holder' : 'Function',
      rank: ({ name }) => data.labels[name].toLowerCase(),
      cell: (row) => [element('div', 'entry', swatch(colour(row)), functionButton(scene, row.name), element('small', '', place(row)), ...heapTags(scene, row))],
    },
    {
      key: 'self',
      ...leadingHead(scene),
      rank: (row) => shownValue(scene, lead(row)),
      cell: (row) => [element('span', shownValue(scene, lead(row)) ? '' : 'faint', isPresent(lead(row)) ? figureText(scene, lead(row)) : '-'), bar(shownValue(scene, lead(row)) / largest, colour(row))],
    },
    {
      key: 'error',
      label: '95% range',
      help: '19 times in 20, the truth is this close, or below this bound',
      className: 'faint',
      rank: (row) => errorOf(scene.figures, lead(row)),
      cell: (row) => [errorText(scene, lead(row))],
    },
    ...furtherColumns(scene),
  ];
}

/** A package's or the runtime's function that owns next to nothing is folded with its kind. @param {Scene} scene @param {FunctionRow} row */
function isNegligible({ data, routes, compares, total }, row) {
  return Boolean(routes.shown) && !compares && isForeign(data, row.name) && row.owned.value < LEAST_FOREIGN_SHARE * total.value;
}

/** Worst first. A comparison lists only what changed significantly, and a match among the folded frames lists its owner. @param {Scene} scene */
function listedFunctions(scene) {
  const { functions, routes, matches } = scene;
  const ranked = whenChanged('ranked', [functions, routes], () =>
    functions
      .map((row) => ({ row, lead: shownValue(scene, leadingSum(scene, row)), total: shownValue(scene, row.total) }))
      .filter(({ lead, total }) => lead || total)
      .sort((a, b) => b.lead - a.lead || b.row.owned.value - a.row.owned.value || b.total - a.total)
      .map(({ row }) => row),
  );
  return whenChanged('listed', [ranked, matches], () => {
    const owners = new Set(matches && routes.shown ? scene.paths.filter((path) => hasFoldedMatch(scene, path)).map((path) => scene.data.paths.site[path]) : []);
    return ranked.filter((row) => matches || !isNegligible(scene, row)).filter(({ name }) => routes.shown?.[name] !== 0 && (matches?.names[name] !== 0 || owners.has(name)));
  });
}

/** @param {Scene} scene @param {number} path */
function hasFoldedMatch({ data: { paths }, routes, matches }, path) {
  return matches?.paths[path] && paths.names.subarray(paths.first[path], paths.first[path + 1]).some((name) => matches.names[name] > 0 && !routes.shown?.[name]);
}

/** The function that the reader chose, or else the largest that is listed, or else a match that has no memory here. @param {Scene} scene @returns {FunctionRow | undefined} */
export function currentFunction(scene) {
  const { data, functions, compares, matches, routes } = scene;
  const listed = listedFunctions(scene);
  const rowOf = (/** @type {number} */ name) => {
    const place = data.places.name.indexOf(name);
    return functions[name] ?? (place >= 0 ? emptyRow(name, place) : undefined);
  };
  const largestOwner = () => listed.reduce((best, row) => (row.owned.value > best.owned.value ? row : best), listed[0]);
  // The list runs from the most growth down to the most shrinking.
  const largestChange = () => listed.find(({ self }) => shownValue(scene, self) > 0) ?? listed.findLast(({ self }) => shownValue(scene, self) < 0) ?? listed[0];
  const absentMatch = () => matches && [matches.names.findIndex((found, name) => found > 0 && routes.shown?.[name] === 1), matches.names.indexOf(1)].map(rowOf).find(Boolean);
  return whenChanged('current', [listed, state.function], () => rowOf(data.names.indexOf(state.function)) ?? listed.find(({ name }) => goesBy(data.names[name], state.function)) ?? (compares ? largestChange() : data.holders ? listed[0] : largestOwner()) ?? absentMatch() ?? undefined);
}

/** @param {Scene} scene */
function tableNote(scene) {
  if (scene.matches) return scene.routes.shown ? ' found, with the owners of folded frames that match' : ' found';
  const rest = scene.functions.reduce((sum, row) => sum + (isNegligible(scene, row) ? row.owned.value : 0), 0);
  return rest > 0 ? `, without small owners in packages and the runtime, which have ${scene.format(rest)} together` : '';
}

/** @param {Scene} scene @param {FunctionRow | undefined} current */
export function showFunctions(scene, current) {
  const rows = listedFunctions(scene);
  const limit = Number(state.rows) > 0 ? Number(state.rows) : FUNCTIONS_AT_FIRST;
  const largest = rows.reduce((most, row) => Math.max(most, Math.abs(shownValue(scene, leadingSum(scene, row)))), 0);
  byId('functions').hidden = rows.length === 0;
  fill(byId('functions-heading'), scene.data.holders ? 'Holders' : 'Functions');
  fill(byId('table-caption'), formatCount(rows.length) + tableNote(scene));
  fillTable(byId('function-table'), {
    columns: functionColumns(scene, largest).filter(({ key }) => key !== 'error' || scene.total.variance + scene.total.beforeVariance > 0),
    rows,
    limit,
    sort: state.sort,
    onSort: (sort) => adjust({ sort }),
    isCurrent: (row) => row === current,
    onChoose: ({ name }) => navigate({ function: scene.data.names[name] }),
  });
  offerMore(byId('more-functions'), rows.length - limit, () => adjust({ rows: String(limit + Math.min(4 * limit, 1000)) }));
}
