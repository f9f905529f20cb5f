// The list of a run's processes, from which one can be shown alone.
import { viewOfFinding } from './answer.js';
import { button, byId, element, fill, menu, segments } from './dom.js';
import { findingsOfProcess } from './findings-of.js';
import { isLive, statusOf } from './live.js';
import { sceneOf, whenChanged } from './scene.js';
import { navigate, state } from './state.js';
import { fillTable, offerMore } from './table.js';
import { counted, formatBytes, formatCount, formatDate, formatDuration } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./payload.js').Process} Process */
/** @typedef {import('./table.js').Column<Process>} ProcessColumn */

const PROCESSES_AT_FIRST = 50;
const STATE_CHOICES = [
  { value: '', label: 'All' },
  { value: 'running', label: 'Running' },
  { value: 'ended', label: 'Ended' },
];

const listing = { text: '', state: '', tag: '', sort: 'finding', limit: PROCESSES_AT_FIRST };

/** @type {Scene} */
let listedScene;

const rowButton = (/** @type {number} */ row) => /** @type {HTMLElement | undefined} */ (document.querySelectorAll('#process-table tbody button')[row]);
const processDialog = () => /** @type {HTMLDialogElement} */ (byId('processes'));

/** @param {Process} process */
const tagsOf = ({ tags }) => tags.map((tag) => tag.join('='));

/** Each word must be somewhere in what is known of it. @param {Process} process */
function isListed(process) {
  const command = process.facts.find(([label]) => label === 'Command')?.[1];
  const known = [process.program, process.identity, process.role, process.status, process.file, command, ...tagsOf(process)].join(' ').toLowerCase();
  return (
    (!listing.state || process.running === (listing.state === 'running')) &&
    (!listing.tag || tagsOf(process).includes(listing.tag)) &&
    listing.text.toLowerCase().split(/\s+/).every((word) => known.includes(word))
  );
}

/** The view of its leading finding, or else the present metric unless it has nothing under that. @param {Scene} scene @param {Process} process */
function viewOfProcess({ data, all, metric }, process) {
  const [finding] = findingsOfProcess(all, process).list;
  if (finding && !data.opening.isChosen) return viewOfFinding(data, { ...finding, process: process.id });
  const view = { process: process.id, thread: '', function: '', zoom: '', from: '', to: '', show: '' };
  const isFilled = (/** @type {string} */ own) => data.metrics.includes(own) && sceneOf(data, { ...state, ...view, metric: own }).paths.length > 0;
  return { ...view, metric: [metric, 'peak', 'alloc'].find(isFilled) ?? metric };
}

/** Each has its own clock, so only a stretch that counts from the end carries over. @param {Scene} scene @param {Process} [process] */
function chooseProcess(scene, process) {
  processDialog().close();
  const { from, window } = state.window.startsWith('-') ? state : { from: '', window: '' };
  const view = process ? viewOfProcess(scene, process) : { process: '' };
  if (view.process !== state.process) navigate({ ...view, from, to: '', window, show: '', finding: '' });
}

/** @param {Scene} scene @returns {ProcessColumn[]} */
function figureColumns({ data, all }) {
  const format = data.unitless ? formatCount : formatBytes;
  /** @type {['live' | 'peak' | 'resident' | 'allocated', string, string][]} */
  const figures = [['live', 'In use', 'Now, or when it ended'], ['peak', 'Peak', ''], ['resident', 'RSS', 'At its highest'], ['allocated', 'Allocated', '']];
  return figures
    .filter(([key]) => all.processes.some((process) => process[key]))
    .map(([key, label, help]) => ({
      key,
      label,
      help,
      className: `figure ${key}`,
      rank: (process) => process[key] ?? 0,
      cell: (process) => (process[key] === null ? [] : [element('small', '', `${label} `), format(process[key])]),
    }));
}

/** @param {Scene} scene @returns {ProcessColumn[]} */
function processColumns(scene) {
  const worstOf = (/** @type {Process} */ process) => findingsOfProcess(scene.all, process).list.find(({ severity }) => severity !== 'note');
  /** @type {(key: string, label: string, text: (process: Process) => string, rank?: ProcessColumn['rank']) => ProcessColumn | false} */
  const words = (key, label, text, rank = text) => scene.all.processes.some(text) && { key, label, className: `words ${key}`, rank, cell: (process) => [text(process)] };
  /** @type {(ProcessColumn | false)[]} */
  const columns = [
    {
      key: 'name',
      label: 'Program',
      rank: ({ program }) => program,
      cell: (process) => {
        const { id, program, identity } = process;
        const name = button('plain', program, () => chooseProcess(scene, process), id);
        name.append(identity === program ? '' : element('span', 'faint', ` ${identity}`));
        return [name];
      },
    },
    words('role', 'Role', ({ role }) => role),
    words('start', 'Started (UTC)', ({ start }) => (start ? formatDate(start).replace(' UTC', '') : ''), ({ start }) => start),
    words('state', 'State', (process) => statusOf(process).status + (process.duration ? `, ${process.running ? 'for' : 'after'} ${formatDuration(process.duration)}` : '')),
    {
      key: 'finding',
      label: 'Finding',
      className: 'words finding-mark',
      // The worst first, and among equals the largest.
      rank: (process) => ['warning', 'critical'].indexOf(worstOf(process)?.severity ?? '') - 1 / Math.log(3 + (process.peak || process.allocated)),
      cell: (process) => {
        const worst = worstOf(process);
        return [worst && Object.assign(element('span', `pill ${worst.severity === 'critical' ? 'alarm' : 'caution'}`, worst.rule.replaceAll('-', ' ')), { title: worst.bottleneck })];
      },
    },
    ...figureColumns(scene),
  ];
  return columns.flatMap((column) => (column ? [column] : []));
}

/** @param {Scene} scene */
function showProcessList(scene) {
  const { processes } = scene.all;
  listedScene = scene;
  const search = /** @type {HTMLInputElement} */ (byId('process-search'));
  search.oninput = () => changeListing({ text: search.value });
  search.onkeydown = (event) => {
    if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
    event.preventDefault();
    rowButton(0)?.[event.key === 'Enter' ? 'click' : 'focus']();
  };

  const tags = [...new Set([listing.tag, ...processes.flatMap(tagsOf)])].filter(Boolean).sort(new Intl.Collator('en', { numeric: true }).compare);
  const tagChoices = [{ value: '', label: 'Any' }, ...tags.map((value) => ({ value, label: value }))];
  // A menu that is made anew closes, so new data alone does not do that.
  whenChanged('process filters', [String(tags), listing.state], () =>
    fill(
      byId('process-filters'),
      segments('State', STATE_CHOICES, listing.state, (chosen) => changeListing({ state: chosen })),
      tags.length > 0 && menu('Tag', tagChoices, listing.tag, (tag) => changeListing({ tag })),
    ),
  );

  const rows = processes.filter(isListed);
  const all = counted(processes.length, 'process', 'processes');
  fill(byId('processes-heading'), rows.length < processes.length ? `${formatCount(rows.length)} of ${all}` : all);
  fillTable(byId('process-table'), {
    columns: processColumns(scene),
    rows,
    limit: listing.limit,
    sort: listing.sort,
    onSort: (sort) => changeListing({ sort }),
    isCurrent: ({ id }) => id === scene.process?.id,
    onChoose: (process) => chooseProcess(scene, process),
  });
  fill(byId('no-process'), rows.length === 0 && 'No process passes these filters.');
  offerMore(byId('more-processes'), rows.length - listing.limit, () => {
    const shown = listing.limit;
    changeListing({ limit: shown + Math.min(3 * shown, 1000) });
    rowButton(shown)?.focus();
  });
}

/** @param {Partial<typeof listing>} changes */
function changeListing(changes) {
  Object.assign(listing, { limit: PROCESSES_AT_FIRST }, changes);
  showProcessList(listedScene);
}

/** @param {Scene} scene */
export function showProcessPicker(scene) {
  const { all, process, comparesRuns } = scene;
  whenChanged('process picker', [all, state.process, comparesRuns, isLive()], () => {
    const { processes } = all;
    const running = processes.filter((own) => own.running).length;
    const label = process ? `1 of ${formatCount(processes.length)} processes` : `All ${formatCount(processes.length)} processes${running && isLive() ? `, ${formatCount(running)} running` : ''}`;
    const open = () => {
      showProcessList(scene);
      processDialog().showModal();
    };
    const opener = button('disclosure', label, open, 'processes');
    opener.ariaHasPopup = 'dialog';
    const offers = processes.length > 1 && !comparesRuns;
    fill(byId('process-picker'), offers && opener, offers && process && button('', 'Show all', () => chooseProcess(scene)));

    const isMissing = state.process && !comparesRuns && !processes.some(({ id }) => id === state.process);
    const notice = `The process ${state.process} is not among these inputs, so this is ${processes.length > 1 ? 'all the others' : 'another one'}. `;
    fill(byId('missing-process'), isMissing && notice, isMissing && button('', 'Dismiss', () => chooseProcess(scene)));
    if (processDialog().open) showProcessList(scene);
  });
}
