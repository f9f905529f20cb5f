// Sortable tables, and the one of functions.
import { bar, button, byId, element, fill, swatch } from './dom.js';
import { errorText, figureColour, figureText, shownValue } from './figures.js';
import { whenChanged } from './scene.js';
import { adjust, navigate, state } from './state.js';
import { errorOf } from './statistics.js';
import { counted, formatCount, formatPercent, formatPlace, shortName } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./functions.js').FunctionRow} FunctionRow */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} key
 * @property {string} label
 * @property {string} [help]
 * @property {string} [className]
 * @property {(row: Row) => number | string} rank numbers go from the largest, and text from A
 * @property {(row: Row) => import('./dom.js').Child[]} cell
 */

/** @template Row @param {Row[]} rows @param {Column<Row>} column @param {boolean} reversed */
function sortedBy(rows, column, reversed) {
  const sign = reversed ? -1 : 1;
  const ranked = rows.map((row) => ({ row, rank: column.rank(row) }));
  ranked.sort(({ rank: a }, { rank: b }) => (a === b ? 0 : a < b === (typeof a === 'string') ? -sign : sign));
  return ranked.map(({ row }) => row);
}

/**
 * The first column is text and the others figures. The second sorts the rows unless `sort` names another.
 * @template Row
 * @param {HTMLElement} table
 * @param {{columns: Column<Row>[], rows: Row[], limit: number, sort: string, onSort: (sort: string) => void,
 *          isCurrent: (row: Row) => boolean, onChoose: (row: Row) => void}} spec
 */
export function fillTable(table, { columns, rows, limit, sort, onSort, isCurrent, onChoose }) {
  const sorter = columns.find(({ key }) => key === sort.replace('-', '')) ?? columns[1] ?? columns[0];
  const reversed = sort === `-${sorter.key}`;
  const heads = columns.map((column) => {
    const next = column === sorter && !reversed ? `-${column.key}` : column.key;
    const head = element('th', column.className ?? '', button('plain', column.label, () => onSort(next)));
    head.title = column.help ?? '';
    if (column === sorter) head.ariaSort = reversed === (column === columns[0]) ? 'descending' : 'ascending';
    return head;
  });
  const lines = sortedBy(rows, sorter, reversed).slice(0, limit).map((row) => {
    const line = element('tr', '', ...columns.map(({ className, cell }) => element('td', className ?? '', ...cell(row))));
    line.ariaCurrent = String(isCurrent(row));
    line.onclick = () => onChoose(row);
    return line;
  });
  fill(table, element('thead', '', element('tr', '', ...heads)), element('tbody', '', ...lines));
}

/** @param {HTMLElement} control @param {number} hidden how many rows @param {() => void} showMore */
export function offerMore(control, hidden, showMore) {
  control.hidden = hidden <= 0;
  control.textContent = `Show more (${formatCount(hidden)} left)`;
  control.onclick = showMore;
}

/** @param {Scene} scene @param {number} name */
export function functionButton({ data }, name) {
  const made = button('plain name', shortName(data.names[name]), () => navigate({ function: data.names[name] }));
  made.dataset.key = String(name);
  made.title = data.names[name];
  return made;
}

/** @param {Scene} scene @param {number} largest @returns {Column<FunctionRow>[]} */
function functionColumns(scene, largest) {
  const { data, total, format, compares } = scene;
  const colour = (/** @type {FunctionRow} */ row) => figureColour(scene, row.name, row.self);
  const place = (/** @type {FunctionRow} */ row) => formatPlace(data.texts[data.places.file[row.place]], data.places.line[row.place]);
  const isPresent = (/** @type {FunctionRow['self']} */ sum) => sum.value !== 0 || sum.before !== 0;
  /** @type {Column<FunctionRow>[]} */
  const extra = compares
    ? [
        { key: 'before', label: 'Before', className: 'faint optional', rank: ({ self }) => self.before, cell: ({ self }) => [isPresent(self) && format(self.before)] },
        { key: 'after', label: 'After', className: 'faint optional', rank: ({ self }) => self.value, cell: ({ self }) => [isPresent(self) && format(self.value)] },
      ]
    : [{ key: 'share', label: 'Share', className: 'optional', rank: ({ self }) => self.value, cell: ({ self }) => [self.value !== 0 && formatPercent(self.value, total.value)] }];
  /** @type {Column<FunctionRow>[]} */
  const owned = compares
    ? []
    : [{ key: 'owned', label: 'Owns', help: 'What it asked for, itself or through libraries and wrappers', rank: ({ asSite }) => asSite, cell: ({ asSite }) => [asSite ? format(asSite) : '-'] }];
  return [
    {
      key: 'name',
      label: 'Function',
      rank: ({ name }) => data.names[name].toLowerCase(),
      cell: (row) => [element('div', 'entry', swatch(colour(row)), functionButton(scene, row.name), element('small', '', place(row)))],
    },
    {
      key: 'self',
      label: compares ? 'Change' : 'Self',
      help: compares ? 'What the function asked for, itself or through libraries' : 'What the function asked for itself',
      rank: ({ self }) => shownValue(scene, self),
      cell: (row) => [element('span', shownValue(scene, row.self) ? '' : 'faint', isPresent(row.self) ? figureText(scene, row.self) : '-'), bar(shownValue(scene, row.self) / largest, colour(row))],
    },
    {
      key: 'error',
      label: 'Error',
      help: '19 times in 20, the truth is this close',
      className: 'faint',
      rank: ({ self }) => errorOf(scene.figures, self),
      cell: ({ self }) => [errorText(scene, self)],
    },
    ...extra,
    ...owned,
    {
      key: 'total',
      label: 'Total',
      help: 'With what its callees asked for',
      rank: (row) => shownValue(scene, row.total),
      cell: (row) => [figureText(scene, row.total)],
    },
  ];
}

/** Worst first. A comparison lists only what changed significantly. @param {Scene} scene */
function listedFunctions(scene) {
  return whenChanged('listed', [scene.functions], () =>
    scene.functions
      .map((row) => ({ row, self: shownValue(scene, row.self), total: shownValue(scene, row.total) }))
      .filter(({ self, total }) => self || total)
      .sort((a, b) => b.self - a.self || b.row.asSite - a.row.asSite || b.total - a.total)
      .map(({ row }) => row),
  );
}

/** The function that the reader chose, or else the largest site. @param {Scene} scene */
export function currentFunction(scene) {
  const { data, functions, compares } = scene;
  const exact = functions[data.names.indexOf(state.function)];
  // A finding gives a shared name without the place that tells its functions apart here.
  const chosen = exact ?? listedFunctions(scene).find(({ name }) => data.names[name].startsWith(`${state.function} (`));
  const listed = listedFunctions(scene).filter(({ name }) => scene.matches?.names[name] ?? true);
  return chosen ?? (compares ? listed[0] : listed.reduce((best, row) => (row.asSite > best.asSite ? row : best), listed[0]));
}

let functionLimit = 15;

/** @param {Scene} scene @param {FunctionRow | undefined} current */
export function showFunctions(scene, current) {
  const listed = listedFunctions(scene);
  const rows = listed.filter(({ name }) => scene.matches?.names[name] ?? true);
  const largest = listed.reduce((most, { self }) => Math.max(most, Math.abs(shownValue(scene, self))), 0);
  byId('functions').hidden = listed.length === 0 && !current;
  fill(byId('table-caption'), scene.matches ? `${formatCount(rows.length)} of ${formatCount(listed.length)} match the search` : counted(listed.length, 'function'));
  fillTable(byId('function-table'), {
    columns: functionColumns(scene, largest).filter(({ key }) => key !== 'error' || scene.total.variance + scene.total.beforeVariance > 0),
    rows,
    limit: functionLimit,
    sort: state.sort || 'owned',
    onSort: (sort) => adjust({ sort }),
    isCurrent: (row) => row === current,
    onChoose: ({ name }) => navigate({ function: scene.data.names[name] }),
  });
  offerMore(byId('more-functions'), rows.length - functionLimit, () => {
    functionLimit += Math.min(4 * functionLimit, 1000);
    showFunctions(scene, current);
  });
}
