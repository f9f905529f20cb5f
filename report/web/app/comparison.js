// A diff: the change in all, and each owner's before and after. The command has compared under
// every metric and choice of heaps. Only a thread, a process or another range is left to the page.
import { bar, byId, element, fill, keepingFocus } from './dom.js';
import { shownValue, unchangedText } from './figures.js';
import { functionButton, heapTags } from './function-table.js';
import { presentHeaps } from './heaps.js';
import { whenChanged } from './scene.js';
import { navigate, state } from './state.js';
import { errorOf } from './statistics.js';
import { fillTable, offerMore } from './table.js';
import { counted, formatBytes, formatPlace, formatSigned } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./payload.js').Change} Change */
/** @typedef {Change & {name: number, group: string, origin: string}} OwnerRow a group's own has the name -1 */

const OWNERS_AT_FIRST = 7;

const ownerTable = { sort: '', more: 0 };

/** @param {import('./payload.js').Data} data @param {string} metric @param {string[]} heaps */
export function comparisonFor(data, metric, heaps) {
  const bits = [...presentHeaps(data), 'chunks'].reduce((sum, heap) => sum + (heaps.includes(heap) ? 1 << data.heaps.indexOf(heap) : 0), 0);
  return data.comparisons.find((comparison) => comparison.metric === metric && comparison.heaps === bits);
}

/** The command's, if the choices are some that it has made. @param {import('./payload.js').Data} data @param {import('./state.js').State} choices @param {string} metric */
export function chosenComparison(data, { side, show, from, to, thread, process, heap }, metric) {
  const isAsAsked = data.runs.length === 2 ? !side : show === 'change' && from === String(data.opening.from) && !to && !process;
  return isAsAsked && !thread ? comparisonFor(data, metric, heap.split(',')) : undefined;
}

/** @param {Scene} scene @param {import('./measure.js').Sum} sum @returns {Change} */
function changeOf(scene, sum) {
  return { before: sum.before, after: sum.value, change: shownValue(scene, sum), error: errorOf(scene.figures, sum) };
}

/** @param {Scene} scene @returns {OwnerRow[]} */
function ownerRows(scene) {
  const { data, comparison, functions } = scene;
  const { groups = [], owners = [] } = comparison?.details() ?? {};
  const judged = [...groups, ...owners].map((row) => ({ ...row, name: row.path < 0 ? -1 : data.paths.site[row.path] }));
  const isJudged = new Set(judged.map(({ name }) => name));
  const others = functions.filter(({ name, self }) => !isJudged.has(name) && (self.value || self.before));
  const origin = (/** @type {number} */ place) => formatPlace(data.texts[data.places.file[place]], data.places.line[place]);
  return [...judged, ...others.map(({ name, self, place }) => ({ ...changeOf(scene, self), ...(comparison && { change: 0 }), name, group: '', origin: origin(place) }))];
}

/** @param {Scene} scene @param {number} largest @returns {import('./table.js').Column<OwnerRow>[]} */
function ownerColumns(scene, largest) {
  const { data, format, theme } = scene;
  return [
    {
      key: 'name',
      label: 'Owner',
      rank: ({ name, group }) => `${group} ${data.labels[name] ?? ''}`.toLowerCase(),
      cell: ({ name, group, origin }) => [element('div', 'entry', group && element('span', 'tag', group), name < 0 ? 'in all' : functionButton(scene, name, group), element('small', '', origin), ...(scene.functions[name] ? heapTags(scene, scene.functions[name]) : []))],
    },
    {
      key: 'change',
      label: 'Change',
      help: 'Ordered by its size, up or down',
      rank: ({ change, before, after }) => Math.abs(change) || -1 / Math.max(before, after, 1),
      cell: ({ change, before, after }) => [
        change ? element('b', '', formatSigned(change, format)) : element('span', 'faint', unchangedText(after - before)),
        bar(change / largest, change > 0 ? theme.growth : theme.shrink),
      ],
    },
    { key: 'error', label: 'Error', help: '19 times in 20, the truth is this close', className: 'faint optional', rank: ({ error }) => error, cell: ({ error }) => [error >= 0.5 && `± ${format(error)}`] },
    { key: 'before', label: 'Before', rank: ({ before }) => before, cell: ({ before }) => [format(before)] },
    { key: 'after', label: 'After', rank: ({ after }) => after, cell: ({ after }) => [format(after)] },
  ];
}

/** @param {Scene} scene @param {OwnerRow[]} rows */
function showOwners(scene, rows) {
  const limit = OWNERS_AT_FIRST + ownerTable.more;
  const redraw = (/** @type {Partial<typeof ownerTable>} */ changes) => {
    Object.assign(ownerTable, changes);
    keepingFocus(() => showOwners(scene, rows));
  };
  const { names } = scene.data;
  byId('owner-table').hidden = rows.length === 0;
  fillTable(byId('owner-table'), {
    columns: ownerColumns(scene, rows.reduce((most, { change }) => Math.max(most, Math.abs(change)), 0)),
    rows,
    limit,
    sort: ownerTable.sort,
    onSort: (sort) => redraw({ sort }),
    isCurrent: ({ name }) => names[name] === state.function,
    onChoose: ({ name }) => name >= 0 && navigate({ function: names[name] }),
  });
  offerMore(byId('more-owners'), rows.length - limit, () => redraw({ more: Math.min(4 * limit + 10, limit + 1000) }));
}

/** @param {Scene} scene @param {OwnerRow[]} rows */
function showTotal(scene, rows) {
  const { format, comparison } = scene;
  const { before, after, change, error } = comparison?.total ?? changeOf(scene, scene.total);
  const details = comparison?.details();
  const [grown, shrunk] = [1, -1].map((sign) => rows.filter((row) => row.name >= 0 && sign * row.change > 0).length);
  const notes = [
    [grown && `${counted(grown, 'owner')} grew`, shrunk && `${counted(shrunk, 'owner')} shrank`].filter(Boolean).join(', '),
    details?.smallest && `changes under ${formatBytes(details.smallest)} may be missed`,
    details?.omitsEnded && 'of the processes that have ended, only those count that lived side by side and held the most',
  ];
  const figure = element('b', change > 0 ? 'grew' : change < 0 ? 'shrank' : '', change ? formatSigned(change, format) : 'No significant change');
  fill(
    byId('change-in-all'),
    element('p', 'total', figure, change !== 0 && error >= 0.5 && ` ± ${format(error)}`, ' in all'),
    element('p', '', `${format(before)} → ${format(after)}`),
    element('p', 'faint', notes.filter(Boolean).join('; ')),
  );
}

/** @param {Scene} scene */
export function showComparison(scene) {
  const hidden = (byId('comparison').hidden = scene.data.comparisons.length === 0 || !scene.compares);
  const rows = whenChanged('owners', [scene.figures, hidden], () => (hidden ? [] : ownerRows(scene)));
  byId('owners').hidden = hidden;
  // The table of functions would repeat this one, unless it has a search to answer or only callers changed.
  byId('functions').classList.toggle('needless', !scene.matches && rows.some(({ change }) => change));
  if (hidden) return;
  // Above a timeline there is room for one line.
  byId('comparison').classList.toggle('brief', !scene.comparesRuns);
  if (!scene.comparesRuns && byId('comparison').contains(byId('owners'))) byId('flame').after(byId('owners'));
  whenChanged('comparison', [rows, scene.theme, state.function], () => {
    showOwners(scene, rows);
    showTotal(scene, rows);
  });
}
