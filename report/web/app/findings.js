// The findings, worst first, as `heapprof explain` words them.
import { button, byId, element, fill } from './dom.js';
import { findingsOf } from './findings-of.js';
import { navigate, state } from './state.js';
import { heapChoices } from './toolbar.js';
import { shortName } from './units.js';

/** @typedef {import('./payload.js').Data} Data */
/** @typedef {import('./payload.js').Finding} Finding */

/** @type {Record<string, string>} */
const SEVERITY_TONES = { critical: 'alarm', warning: 'caution', note: '' };
const ROUTE_STEPS = 6;

/** Sets the function's name as code. @param {Finding} finding */
function headlineOf({ bottleneck, function: name }) {
  const at = name ? bottleneck.indexOf(name) : -1;
  return element('h2', '', ...(at < 0 ? [bottleneck] : [bottleneck.slice(0, at), element('code', '', name), bottleneck.slice(at + name.length)]));
}

/** Sets the commands that a sentence quotes as code. @param {string} sentence */
function withCommands(sentence) {
  return sentence.split(/`(heapprof [^`]*)`/).map((piece, i) => (i % 2 ? element('code', '', piece) : piece));
}

/** @param {string[]} sentences */
function bullets(sentences) {
  return element('ul', 'bullets', ...sentences.map((sentence) => element('li', '', ...withCommands(sentence))));
}

/** @param {Finding['paths'][number]} path */
function route({ names, share }) {
  const steps = names.length > ROUTE_STEPS ? ['…', ...names.slice(-ROUTE_STEPS)] : names;
  return element('li', 'route', element('b', '', `${Math.round(100 * share)}%`), element('code', '', steps.map(shortName).join(' › ')));
}

/** @param {Data} data */
function isDiff({ runs, opening }) {
  return runs.length > 1 || opening.from !== null;
}

/** @param {Data} data @param {Finding} finding */
function showInFlame(data, finding) {
  const heap = state.heap.split(',').includes(finding.heap) ? state.heap : heapChoices(data).find(({ value }) => value === finding.heap)?.value;
  navigate({
    ...(isDiff(data) ? { side: '' } : { from: '', to: '', show: '' }),
    metric: finding.metric,
    heap: heap ?? state.heap,
    process: finding.process,
    thread: '',
    zoom: '',
    search: finding.function,
    function: finding.function,
  });
  byId(finding.function || finding.heap === 'mmap' ? 'flame' : 'timeline').scrollIntoView();
}

/** @param {Data} data @param {Finding} finding @param {boolean} open */
function findingItem(data, finding, open) {
  /** @type {(className: string, heading: string | false, content: Node) => HTMLElement} */
  const part = (className, heading, content) => element('div', className, heading && element('h3', '', heading), content);
  const label = finding.function || finding.heap === 'mmap' ? 'Show in the flame graph' : finding.process ? 'Show this process' : '';
  const routes = element('ul', '', ...finding.paths.map(route));
  const action = label && button('', label, () => showInFlame(data, finding));
  const evidence = [...(finding.whose ? [`In ${finding.whose}.`] : []), ...finding.evidence];
  const body = element(
    'div',
    'body',
    part('', 'Why', element('p', '', ...withCommands(finding.cause))),
    part('', 'What to do', element('p', '', ...withCommands(finding.fix))),
    evidence.length > 0 && part('evidence', 'Evidence', bullets(evidence)),
    part('routes', finding.paths.length > 0 && 'Reached through', element('div', '', routes, action)),
  );
  const pill = element('span', `pill ${SEVERITY_TONES[finding.severity]}`, finding.severity);
  const item = element('details', 'finding', element('summary', '', pill, headlineOf(finding)), body);
  item.open = open;
  return item;
}

/** @param {import('./scene.js').Scene} scene */
export function showFindings(scene) {
  const { data } = scene;
  const { list, remarks } = findingsOf(scene);
  if (list.length > 0) {
    fill(byId('findings'), ...list.map((finding, i) => findingItem(data, finding, i === 0)));
    return;
  }
  const headline = element('div', 'headline', element('span', 'pill calm', 'findings'), element('h2', '', isDiff(data) ? 'No significant growth.' : 'Nothing stands out.'));
  const body = remarks.length > 0 && element('div', 'body', element('div', 'wide faint', bullets(remarks)));
  fill(byId('findings'), element('div', 'finding', headline, body));
}
