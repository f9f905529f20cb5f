// The verdict: the findings, worst first, as `heapprof explain` words them. Details open on demand.
import { viewOfFinding } from './answer.js';
import { button, byId, element, fill } from './dom.js';
import { shortName } from './names.js';
import { adjust, navigate, state } from './state.js';
import { counted, formatPlace } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./payload.js').Finding} Finding */

/** @type {Record<string, [label: string, tone: string]>} */
const SEVERITIES = { critical: ['Critical', 'alarm'], warning: ['Warning', 'caution'], note: ['Note', ''] };
const GROWTH_RULES = ['leak', 'undecided', 'out-of-memory'];
const ROUTE_STEPS = 6;
const FINDINGS_AT_FIRST = 2;

/** @param {Scene} scene @param {string} name */
function labelOf({ data }, name) {
  return data.labels[data.names.indexOf(name)] ?? shortName(name);
}

/** Sets what a sentence quotes as code, and folds its template names as the rest of the page does. @param {Scene} scene @param {string} sentence */
function prose({ data: { names, labels } }, sentence) {
  const templates = sentence.includes('<') ? [...names.keys()].filter((name) => labels[name] !== names[name] && sentence.includes(names[name])) : [];
  templates.sort((a, b) => names[b].length - names[a].length);
  const folded = (/** @type {string} */ text) => shortName(templates.reduce((rest, name) => rest.split(names[name]).join(labels[name]), text));
  return sentence.split(/`(heapprof [^`]*|\w+)`/).map((piece, i) => (i % 2 ? element('code', '', piece) : folded(piece)));
}

/** Sets the function's name as code. @param {Scene} scene @param {Finding} finding */
function headlineOf(scene, { bottleneck, function: name }) {
  const at = name ? bottleneck.search(new RegExp(`(?<!\\w)${name.replace(/\W/g, '\\$&')}(?!\\w)`)) : -1;
  if (at < 0) return element('h2', '', shortName(bottleneck));
  return element('h2', '', shortName(bottleneck.slice(0, at)), element('code', '', labelOf(scene, name)), shortName(bottleneck.slice(at + name.length)));
}

/** @param {Scene} scene @param {string[]} sentences */
function bullets(scene, sentences) {
  return element('ul', 'bullets', ...sentences.map((sentence) => element('li', '', ...prose(scene, sentence))));
}

/** With its recursion folded. @param {Scene} scene @param {Finding['paths'][number]} path */
function route(scene, { names, share }) {
  const calls = names.reduce((kept, name) => [...kept.slice(0, kept.includes(name) ? kept.indexOf(name) : undefined), name], /** @type {string[]} */ ([]));
  const steps = calls.length > ROUTE_STEPS ? [calls[0], '…', ...calls.slice(1 - ROUTE_STEPS)] : calls;
  return element('li', 'route', element('b', '', `${Math.round(100 * share)}%`), element('code', '', steps.map((name) => labelOf(scene, name)).join(' › ')));
}

/** @param {Scene} scene @param {Finding} finding */
function findingBody(scene, finding) {
  /** @type {(className: string, heading: string, content: Node) => HTMLElement} */
  const part = (className, heading, content) => element('div', className, element('h3', '', heading), content);
  const { evidence } = finding;
  return element(
    'div',
    'body',
    part('', 'Why', element('p', '', ...prose(scene, finding.cause))),
    part('', 'What to do', element('p', '', ...prose(scene, finding.fix))),
    evidence.length > 0 && part('evidence', 'Evidence', bullets(scene, evidence)),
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
  const whose = finding.whose.replace(/^most in /, 'several, most in ') || (scene.scope.run.processes.length > 1 && scene.all.processes.find(({ id }) => id === finding.process)?.identity);
  if (place) place.title = finding.file;
  const tools = element('div', 'tools', more, button('', 'Show', () => showFinding(scene, finding), `show ${key}`), opener('Why, and the fix', 'finding', key));
  const headline = element('div', 'headline', element('span', `pill ${tone}`, severity), element('div', 'claim', headlineOf(scene, finding), place, whose && element('span', 'place', `in ${whose}`)), tools);
  return element('div', `finding ${finding.severity}`, headline, state.finding === key && findingBody(scene, finding));
}

/** Its first sentence. @param {string} remark */
function gistOf(remark) {
  return remark.replace(/(?<=\.) [A-Z].*/, '');
}

/** What was examined limits a verdict, so the gist of the `telling` remarks stands beside it. @param {Scene} scene @param {string} label @param {string} headline @param {string[]} remarks @param {string[]} telling */
function remarksItem(scene, label, headline, remarks, telling) {
  const gist = element('p', 'gist', ...prose(scene, telling.map(gistOf).join(' ')));
  const claim = element('div', 'claim beside', headline && element('h2', '', headline), gist);
  const tools = remarks.length > 0 && element('div', 'tools', opener('What was examined', 'finding', 'none'));
  const body = state.finding === 'none' && element('div', 'body', element('div', 'wide', bullets(scene, remarks)));
  return element('div', 'finding', element('div', 'headline', element('span', 'pill', label), claim, tools), body);
}

/** @param {Scene} scene @param {import('./payload.js').Findings} findings */
export function showFindings(scene, { list, remarks, headline }) {
  // Whether memory grows is the first question, so its answer always shows.
  const ofGrowth = remarks.filter((remark) => /keeps growing\.$|^Leaks were not looked for/.test(gistOf(remark)));
  // The first remark gives totals, which the page shows anyway.
  const telling = ofGrowth.length > 0 ? ofGrowth : remarks.slice(remarks.length > 1 || headline ? 1 : 0);
  if (list.length === 0) return fill(byId('findings'), remarksItem(scene, scene.data.comparisons.length > 0 && headline ? 'Comparison' : 'No finding', headline ?? 'Nothing stands out.', remarks, telling));

  const growth = list.find(({ rule }) => GROWTH_RULES.includes(rule));
  const first = list.filter((finding, i) => i < FINDINGS_AT_FIRST || finding === growth);
  const more = list.length > first.length && opener(counted(list.length - first.length, 'more finding'), 'findings', 'all');
  const items = (state.findings ? list : first).map((finding) => findingItem(scene, finding, finding === first.at(-1) && more));
  const isUnanswered = !growth && scene.data.comparisons.length === 0 && ofGrowth.length > 0;
  fill(byId('findings'), ...items, isUnanswered && remarksItem(scene, 'Growth', '', remarks, telling));
}
