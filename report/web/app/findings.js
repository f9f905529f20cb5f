// The verdict: the findings, worst first, as `heapprof explain` words them. Details open on demand.
import { viewOfFinding } from './answer.js';
import { button, byId, element, fill } from './dom.js';
import { shortName } from './names.js';
import { adjust, navigate, state } from './state.js';
import { formatPlace } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./payload.js').Finding} Finding */

/** @type {Record<string, [label: string, tone: string]>} */
const SEVERITIES = { critical: ['Critical', 'alarm'], warning: ['Warning', 'caution'], note: ['Note', ''] };
const ROUTE_STEPS = 6;
const FINDINGS_AT_FIRST = 2;

/** @param {Scene} scene @param {string} name */
function labelOf({ data }, name) {
  return data.labels[data.names.indexOf(name)] ?? shortName(name);
}

/** Sets the commands that a sentence quotes as code, and folds its template names. @param {Scene} scene @param {string} sentence @param {string} [name] of its function */
function prose(scene, sentence, name = '') {
  const folded = (/** @type {string} */ text) => shortName(name ? text.split(name).join(labelOf(scene, name)) : text);
  return sentence.split(/`(heapprof [^`]*)`/).map((piece, i) => (i % 2 ? element('code', '', piece) : folded(piece)));
}

/** Sets the function's name as code. @param {Scene} scene @param {Finding} finding */
function headlineOf(scene, { bottleneck, function: name }) {
  const at = name ? bottleneck.search(new RegExp(`(?<!\\w)${name.replace(/\W/g, '\\$&')}(?!\\w)`)) : -1;
  if (at < 0) return element('h2', '', shortName(bottleneck));
  return element('h2', '', shortName(bottleneck.slice(0, at)), element('code', '', labelOf(scene, name)), shortName(bottleneck.slice(at + name.length)));
}

/** @param {Scene} scene @param {string[]} sentences @param {string} [name] */
function bullets(scene, sentences, name) {
  return element('ul', 'bullets', ...sentences.map((sentence) => element('li', '', ...prose(scene, sentence, name))));
}

/** @param {Scene} scene @param {Finding['paths'][number]} path */
function route(scene, { names, share }) {
  const steps = names.length > ROUTE_STEPS ? ['…', ...names.slice(-ROUTE_STEPS)] : names;
  return element('li', 'route', element('b', '', `${Math.round(100 * share)}%`), element('code', '', steps.map((name) => labelOf(scene, name)).join(' › ')));
}

/** @param {Scene} scene @param {Finding} finding */
function findingBody(scene, finding) {
  /** @type {(className: string, heading: string, content: Node) => HTMLElement} */
  const part = (className, heading, content) => element('div', className, element('h3', '', heading), content);
  const evidence = [...(finding.whose ? [`In ${finding.whose}.`] : []), ...finding.evidence];
  return element(
    'div',
    'body',
    part('', 'Why', element('p', '', ...prose(scene, finding.cause, finding.function))),
    part('', 'What to do', element('p', '', ...prose(scene, finding.fix, finding.function))),
    evidence.length > 0 && part('evidence', 'Evidence', bullets(scene, evidence, finding.function)),
    finding.paths.length > 0 && part('routes', 'Reached through', element('ul', '', ...finding.paths.map((path) => route(scene, path)))),
  );
}

/** @param {string} label @param {'finding' | 'findings'} key @param {string} value that opens it */
function opener(label, key, value) {
  const made = button('disclosure', label, () => adjust({ [key]: state[key] === value ? '' : value }), `${key} ${value}`);
  made.ariaExpanded = String(state[key] === value);
  return made;
}

/** @param {Scene} scene @param {Finding} finding */
function showFinding(scene, finding) {
  navigate(viewOfFinding(scene.data, finding));
  const { top } = byId('flame-viewport').getBoundingClientRect();
  if (finding.function && top > 0.75 * innerHeight) byId('flame').scrollIntoView();
}

/** @param {Scene} scene @param {Finding} finding @param {Node | false} more */
function findingItem(scene, finding, more) {
  const key = [finding.rule, finding.function, finding.heap, finding.process].join(' ').trim();
  const [severity, tone] = SEVERITIES[finding.severity];
  const where = [finding.file && !finding.bottleneck.includes(finding.function) && labelOf(scene, finding.function), formatPlace(finding.file, finding.line)].filter(Boolean).join(' · ');
  const place = where && element('code', 'place', where);
  if (place) place.title = finding.file;
  const tools = element('div', 'tools', more, button('', 'Show', () => showFinding(scene, finding), `show ${key}`), opener('Why, and the fix', 'finding', key));
  const headline = element('div', 'headline', element('span', `pill ${tone}`, severity), element('div', 'claim', headlineOf(scene, finding), place, finding.whose && element('span', 'place', ` in ${finding.whose.replace(/^most in /, 'several, most in ')}`)), tools);
  return element('div', `finding ${finding.severity}`, headline, state.finding === key && findingBody(scene, finding));
}

/** What was examined limits the verdict, so it stands beside it. @param {Scene} scene @param {import('./payload.js').Findings} findings */
function noFinding(scene, { remarks, headline }) {
  // The first remark gives totals, which the page shows anyway.
  const gist = element('p', 'gist', ...prose(scene, remarks.slice(remarks.length > 1 || headline ? 1 : 0).join(' ')));
  const claim = element('div', 'claim beside', element('h2', '', headline ?? 'Nothing stands out.'), gist);
  const tools = remarks.length > 0 && element('div', 'tools', opener('What was examined', 'finding', 'none'));
  const body = state.finding === 'none' && element('div', 'body', element('div', 'wide', bullets(scene, remarks)));
  return element('div', 'finding', element('div', 'headline', element('span', 'pill', scene.data.comparisons.length > 0 && headline ? 'Comparison' : 'No finding'), claim, tools), body);
}

/** @param {Scene} scene @param {import('./payload.js').Findings} findings */
export function showFindings(scene, findings) {
  const { list } = findings;
  if (list.length === 0) return fill(byId('findings'), noFinding(scene, findings));
  const listed = state.findings ? list : list.slice(0, FINDINGS_AT_FIRST);
  const more = list.length > FINDINGS_AT_FIRST && opener(`${list.length - FINDINGS_AT_FIRST} more`, 'findings', 'all');
  fill(byId('findings'), ...listed.map((finding, i) => findingItem(scene, finding, i === FINDINGS_AT_FIRST - 1 && more)));
}
