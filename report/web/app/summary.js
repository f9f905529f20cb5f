// What was profiled: the masthead, the warnings and the facts.
import { byId, disclosure, element, fill } from './dom.js';
import { statusOf } from './live.js';
import { counted, formatDate, formatDuration } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */

/** The largest first, so that wrapper scripts do not lead. @param {import('./payload.js').Run} run */
function programsOf({ processes }) {
  const programs = [...new Set([...processes].sort((a, b) => b.peak - a.peak).map(({ program }) => program))];
  return programs.slice(0, 3).join(', ') + (programs.length > 3 ? ' and others' : '');
}

/** The process that is shown alone, if one is. @param {Scene} scene */
function soleProcess({ scope: { run }, comparesRuns }) {
  return run.processes.length === 1 && !comparesRuns ? run.processes[0] : undefined;
}

/** @param {Scene} scene */
function shownRuns({ data, comparesRuns, scope }) {
  return comparesRuns ? data.runs : [scope.run];
}

/** @param {Scene} scene */
export function showMasthead(scene) {
  const { data, comparesRuns } = scene;
  const { run } = scene.scope;
  const sole = soleProcess(scene);
  const title = [...new Set(shownRuns(scene).map(programsOf))].join(' → ');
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
  fill(byId('status'), comparesRuns ? 'comparison' : data.holders ? 'who holds its memory' : sole && statusOf(sole).status);
  byId('status').hidden = !byId('status').textContent;
  byId('status').className = `pill ${sole ? statusOf(sole).tone : ''}`;
}

/** One line, until it is opened. @param {Scene} scene */
export function showWarnings(scene) {
  const warnings = [...new Set([...(scene.comparison?.details().warnings ?? []), ...shownRuns(scene).flatMap((run) => run.warnings)])];
  const summary = [element('b', '', counted(warnings.length, 'warning')), element('span', '', warnings[0])];
  fill(byId('warnings'), warnings.length > 0 && disclosure('warnings', summary, element('ul', 'bullets', ...warnings.map((warning) => element('li', '', warning)))));
}

/** @param {string[][]} facts @param {string} key @param {string} value */
function hasFact(facts, key, value) {
  return facts.some((fact) => fact[0] === key && fact[1] === value);
}

/** @param {import('./payload.js').Run} run */
function sharedFacts({ processes }) {
  return (processes[0]?.facts ?? []).filter(([key, value]) => processes.every(({ facts }) => hasFact(facts, key, value)));
}

/** Of many processes, the facts that all share. Of two runs, first those in which they differ. @param {Scene} scene @param {import('./payload.js').Findings} findings */
export function showAbout(scene, { list, remarks }) {
  const [first, second = first] = shownRuns(scene).map(sharedFacts);
  /** @type {(facts: string[][], others: string[][], side: string) => string[][]} */
  const ownTo = (facts, others, side) => facts.flatMap(([key, value]) => (hasFact(others, key, value) ? [] : [[`${key}, ${side}`, value]]));
  const differing = [...ownTo(first, second, 'before'), ...ownTo(second, first, 'after')].sort(([a], [b]) => a.split(',')[0].localeCompare(b.split(',')[0]));
  const rows = [...differing, ...first.filter(([key, value]) => hasFact(second, key, value)), ['Made by', `heapprof ${scene.data.version}`]];
  fill(byId('remarks'), list.length > 0 && remarks.join(' '));
  fill(byId('about'), ...rows.flatMap(([key, value]) => [element('dt', '', key), element('dd', '', value)]));
}
