// Unpacks the data, and redraws what each choice changes.
import { showDetails } from './details.js';
import { byId } from './dom.js';
import { showFindings } from './findings.js';
import { findingsOf } from './findings-of.js';
import { Flame } from './flame.js';
import { listenToKeys } from './keyboard.js';
import { unpack } from './payload.js';
import { sceneOf, whenChanged } from './scene.js';
import { state, watchState } from './state.js';
import { showAbout, showFigures, showMasthead, showProcesses } from './summary.js';
import { currentFunction, showFunctions } from './table.js';
import { Timeline } from './timeline.js';
import { heapChoices, showToolbar } from './toolbar.js';

/** @param {import('./payload.js').Data} data */
function redraw(data) {
  const scene = sceneOf(data, state);
  const { scope, figures, theme, matches, comparesRuns } = scene;
  whenChanged('summary', [scope, theme, comparesRuns && figures], () => {
    for (const show of [showMasthead, showFigures, showProcesses, showAbout]) show(scene);
  });
  whenChanged('findings', [findingsOf(scene)], () => showFindings(scene));
  whenChanged('toolbar', [figures], () => showToolbar(scene));
  whenChanged('timeline card', [], () => new Timeline(scene)).show(scene);
  whenChanged('flame card', [], () => new Flame(scene)).show(scene);

  const current = currentFunction(scene);
  whenChanged('table', [figures, theme, matches, state.sort, current], () => showFunctions(scene, current));
  whenChanged('details', [figures, theme, current], () => showDetails(scene, current));
}

async function start() {
  const data = await unpack(byId('data').textContent ?? '');
  const { metric, from } = data.opening;
  const range = from === null ? {} : { from: String(from), show: 'change' };
  byId('fallback').hidden = true;
  byId('app').hidden = false;
  watchState({ metric, heap: heapChoices(data)[0].value, ...range }, () => redraw(data));
  listenToKeys(() => sceneOf(data, state));
  addEventListener('resize', () => redraw(data));
  matchMedia('(prefers-color-scheme: dark)').onchange = () => redraw(data);
}

start().catch((error) => {
  byId('app').hidden = true;
  byId('fallback').hidden = false;
  byId('fallback').className = 'failed';
  throw error;
});
