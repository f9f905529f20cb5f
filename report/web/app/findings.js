// The findings, worst first, as `heapprof explain` words them.
import { button, byId, element, fill } from './dom.js';
import { navigate, state } from './state.js';
import { heapChoices } from './toolbar.js';
import { formatPercent } from './units.js';

/** @typedef {import('./payload.js').Data} Data */
/** @typedef {import('./payload.js').Finding} Finding */

/** @type {Record<string, string>} */
const SEVERITY_TONES = { critical: 'alarm', warning: 'accent', note: '' };
const ROUTE_STEPS = 6;

/** Sets what stands in backquotes as code. @param {string} sentence */
function prose(sentence) {
  return sentence.split(/`([^`]+)`/).map((part, i) => (i % 2 ? element('code', '', part) : part));
}

/** @param {string[]} sentences */
function bullets(sentences) {
  return element('ul', 'bullets', ...sentences.map((sentence) => element('li', '', ...prose(sentence))));
}

/** @param {Finding['paths'][number]} path */
function route({ names, share }) {
  const steps = names.length > ROUTE_STEPS ? ['…', ...names.slice(-ROUTE_STEPS)] : names;
  return element('li', 'route', element('b', '', formatPercent(share, 1)), element('code', '', steps.join(' › ')));
}

/** @param {Data} data @param {Finding} finding */
function showInFlame(data, finding) {
  const isDiff = data.runs.length > 1 || data.opening.from !== null;
  const heap = state.heap.split(',').includes(finding.heap) ? state.heap : heapChoices(data).find(({ value }) => value === finding.heap)?.value;
  navigate({
    ...(isDiff ? { side: '' } : { from: '', to: '', show: '' }),
    metric: finding.metric,
    heap: heap ?? state.heap,
    process: finding.process < 0 ? '' : String(finding.process),
    thread: '',
    zoom: '',
    search: finding.function,
    function: finding.function,
  });
  byId(finding.function ? 'flame' : 'timeline').scrollIntoView();
}

/** @param {Data} data @param {Finding} finding @param {boolean} open */
function findingItem(data, finding, open) {
  /** @type {(heading: string, ...children: import('./dom.js').Child[]) => HTMLElement} */
  const part = (heading, ...children) => element('div', '', element('h3', '', heading), ...children);
  const action = finding.function ? 'Show in the flame graph' : finding.process >= 0 ? 'Show this process' : '';
  const body = element(
    'div',
    'body',
    part('Why', element('p', '', ...prose(finding.cause))),
    part('What to do', element('p', '', ...prose(finding.fix)), action && button('', action, () => showInFlame(data, finding))),
    finding.evidence.length > 0 && part('Evidence', bullets(finding.evidence)),
    finding.paths.length > 0 && element('div', 'wide', part('Reached through', element('ul', '', ...finding.paths.map(route)))),
  );
  const pill = element('span', `pill ${SEVERITY_TONES[finding.severity]}`, finding.severity);
  const item = element('details', 'finding', element('summary', '', pill, element('h2', '', ...prose(finding.bottleneck))), body);
  item.open = open;
  return item;
}

/** @param {Data} data */
export function showFindings(data) {
  const { list, remarks } = data.findings;
  if (list.length > 0) {
    fill(byId('findings'), ...list.map((finding, i) => findingItem(data, finding, i === 0)));
    return;
  }
  const headline = element('div', 'headline', element('span', 'pill calm', 'findings'), element('h2', '', 'Nothing stands out.'));
  const body = remarks.length > 0 && element('div', 'body', element('div', 'wide faint', bullets(remarks)));
  fill(byId('findings'), element('div', 'finding', headline, body));
}
