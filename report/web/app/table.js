// Sortable tables.
import { button, element, fill } from './dom.js';
import { formatCount } from './units.js';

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
