// What was profiled: the masthead, the main figures, the processes and the facts.
import { bar, button, byId, element, fill } from './dom.js';
import { errorText, figureText, heldPhrase, shownValue } from './figures.js';
import { findingsOf } from './findings-of.js';
import { measure, pathsIn, peakBetween, sumOf } from './measure.js';
import { navigate } from './state.js';
import { errorOf } from './statistics.js';
import { fillTable, offerMore } from './table.js';
import { counted, formatBytes, formatCount, formatDate, formatDuration } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./payload.js').Process} Process */

const NOTABLE_EXCESS = 0.05;

/** The largest first, so that wrapper scripts do not lead. @param {import('./payload.js').Run} run */
function programsOf({ processes }) {
  const programs = [...new Set([...processes].sort((a, b) => b.peak - a.peak).map(({ program }) => program))];
  return programs.slice(0, 3).join(', ') + (programs.length > 3 ? ' and others' : '');
}

/** The process that is shown alone, if one is. @param {Scene} scene */
function soleProcess({ process, scope: { run } }) {
  return process ?? (run.processes.length === 1 ? run.processes[0] : undefined);
}

/** @param {Scene} scene */
export function showMasthead(scene) {
  const { data, comparesRuns } = scene;
  const { run } = scene.scope;
  const sole = soleProcess(scene);
  const title = [...new Set((comparesRuns ? data.runs : [run]).map(programsOf))].join(' → ');
  const hosts = new Set(run.processes.map(({ host }) => host).filter(Boolean));
  const facts = comparesRuns
    ? [data.runs.map(({ processes }) => (processes.length === 1 ? processes[0].file : counted(processes.length, 'process', 'processes'))).join(' → ')]
    : [
        sole ? sole.identity !== title && sole.identity : hosts.size > 1 ? counted(hosts.size, 'host') : [...hosts][0],
        run.origin > 0 && formatDate(run.origin),
        run.hasHistory && formatDuration(run.times[run.times.length - 1]),
      ];
  document.title = `${title} · heapprof`;
  fill(byId('title'), title);
  fill(byId('subtitle'), [...facts, data.selectors].filter(Boolean).join('  ·  '));
  fill(byId('status'), comparesRuns ? 'comparison' : (sole?.status ?? counted(run.processes.length, 'process', 'processes')));
  byId('status').className = `pill ${comparesRuns ? '' : (sole?.tone ?? '')}`;
  fill(byId('warnings'), ...[...new Set(data.runs.flatMap(({ warnings }) => warnings))].map((warning) => element('li', '', warning)));
}

/** @param {string} label @param {string} value @param {string} note */
function tile(label, value, note) {
  return element('div', '', element('dt', '', label), element('dd', '', value, element('small', '', note)));
}

/** @param {Scene} scene */
function runTiles(scene) {
  const { data, scope } = scene;
  const { times, hasHistory } = scope.run;
  const end = times.length - 1;
  /** @type {(metric: string, label: string, note?: string) => HTMLElement | false} */
  const metricTile = (metric, label, note = '') => {
    if (!data.metrics.includes(metric)) return false;
    const figures = measure(scope, metric, 0, metric === 'live' && heldPhrase(scene) ? scope.run.heldAt : end);
    const sum = sumOf(figures, pathsIn(figures));
    const format = data.unitless || metric.endsWith('-count') ? formatCount : formatBytes;
    const error = errorOf(figures, sum);
    const { excess = 0 } = figures;
    const notes = [error >= 0.5 && `± ${format(error)}`, note, excess > NOTABLE_EXCESS * sum.value && `may read ${format(excess)} high`];
    return tile(data.unitless ? 'Total' : label, format(sum.value), notes.filter(Boolean).join(', '));
  };
  const resident = soleProcess(scene)?.resident;
  return [
    metricTile('live', scope.run.sumsEnded && !scope.run.beforeTeardown && !scene.process ? 'Not freed as each ended' : hasHistory ? `In use ${heldPhrase(scene) || 'at the end'}` : 'In use'),
    hasHistory && metricTile('peak', 'Peak', `at ${formatDuration(times[peakBetween(scope, 0, end)])}`),
    metricTile('alloc', 'Allocated in all'),
    metricTile('alloc-count', 'Allocations'),
    resident ? tile('Resident (RSS)', formatBytes(resident), 'at its highest') : null,
  ];
}

/** @param {Scene} scene */
export function showFigures(scene) {
  const { total, format } = scene;
  if (!scene.comparesRuns) return fill(byId('figures'), ...runTiles(scene));
  const note = shownValue(scene, total) ? errorText(scene, total) : 'beyond the sampling error';
  fill(byId('figures'), tile('Before', format(total.before), ''), tile('After', format(total.value), ''), tile('Change in all', figureText(scene, total), note));
}

const processView = { limit: 8, sort: '' };

/** @param {Scene} scene */
export function showProcesses(scene) {
  const { data, theme } = scene;
  const { processes, findings } = scene.all;
  byId('processes').hidden = processes.length < 2 || scene.comparesRuns;
  const odd = new Set(findings.list.filter(({ rule }) => /odd|swap|disk/.test(rule)).map(({ process }) => process));
  const isOdd = (/** @type {Process} */ { id }) => odd.has(id);
  const choose = (/** @type {Process} */ process) => navigate({ process: process.id === scene.process?.id ? '' : process.id });
  /** @type {(key: 'peak' | 'live' | 'unfreed' | 'allocated' | 'resident', label: string, className?: string) => import('./table.js').Column<Process>[]} */
  const figure = (key, label, className) => {
    const largest = processes.reduce((most, process) => Math.max(most, process[key] ?? 0), 0);
    const text = (/** @type {number | null} */ value) => (value === null ? '' : (data.unitless ? formatCount : formatBytes)(value));
    const cell = (/** @type {Process} */ process) => [text(process[key]), bar((process[key] ?? 0) / largest, isOdd(process) ? theme.growth : theme.other)];
    return largest > 0 ? [{ key, label, className, rank: (process) => process[key] ?? 0, cell }] : [];
  };
  const name = (/** @type {Process} */ process) => [
    element(
      'div',
      'entry',
      button('plain', process.label, () => choose(process)),
      isOdd(process) && element('span', 'pill alarm', 'odd one out'),
      element('small', '', process.status),
    ),
  ];
  const redraw = (/** @type {Partial<typeof processView>} */ changes) => {
    Object.assign(processView, changes);
    showProcesses(scene);
  };
  fillTable(byId('process-table'), {
    columns: [
      { key: 'name', label: 'Process', rank: ({ label }) => label, cell: name },
      ...figure('peak', 'Peak'),
      ...figure('live', 'In use'),
      ...figure('unfreed', 'Not freed'),
      ...figure('allocated', 'Allocated', 'optional'),
      ...figure('resident', 'Resident', 'optional'),
    ],
    rows: processes,
    ...processView,
    onSort: (sort) => redraw({ sort }),
    isCurrent: ({ id }) => id === scene.process?.id,
    onChoose: choose,
  });
  offerMore(byId('more-processes'), processes.length - processView.limit, () => redraw({ limit: processView.limit * 5 }));
}

/** Of many processes, the facts that all share. @param {Scene} scene */
export function showAbout(scene) {
  const { data, comparesRuns } = scene;
  const sole = !comparesRuns && soleProcess(scene);
  const processes = sole ? [sole] : (comparesRuns ? data.runs : [scene.scope.run]).flatMap((run) => run.processes);
  const shared = (processes[0]?.facts ?? []).filter(([key, value]) => processes.every(({ facts }) => facts.some((fact) => fact[0] === key && fact[1] === value)));
  const rows = [...shared, ['Made by', `heapprof ${data.version}`]];
  fill(byId('remarks'), findingsOf(scene).list.length > 0 && findingsOf(scene).remarks.join(' '));
  fill(byId('about'), ...rows.flatMap(([key, value]) => [element('dt', '', key), element('dd', '', value)]));
}
