// Unpacks the data, and redraws what each choice changes.
import { openingRange } from './answer.js';
import { showBlocks } from './blocks.js';
import { showComparison } from './comparison.js';
import { showDetails } from './details.js';
import { byId, keepingFocus } from './dom.js';
import { findingsOf } from './findings-of.js';
import { showFindings } from './findings.js';
import { Flame } from './flame.js';
import { currentFunction, showFunctions } from './function-table.js';
import { heapChoices } from './heaps.js';
import { listenToKeys } from './keyboard.js';
import { firstView, isLive, showLive, startLive } from './live.js';
import { unpack } from './payload.js';
import { showProcessPicker } from './processes.js';
import { sceneOf, whenChanged } from './scene.js';
import { recall, remember, state, watchState } from './state.js';
import { showAbout, showMasthead, showWarnings } from './summary.js';
import { loadTheme } from './theme.js';
import { Timeline } from './timeline.js';
import { showToolbar } from './toolbar.js';

/** @param {import('./scene.js').Scene} scene */
function draw(scene) {
  const { scope, figures, theme, matches, routes, comparesRuns } = scene;
  const findings = findingsOf(scene);
  whenChanged('summary', [scope.run, comparesRuns, findings, isLive()], () => {
    showMasthead(scene);
    showWarnings(scene);
    showAbout(scene, findings);
  });
  whenChanged('findings', [findings, state.finding, state.findings], () => showFindings(scene, findings));
  showLive(scene);
  showProcessPicker(scene);
  showToolbar(scene);
  showComparison(scene);

  const current = currentFunction(scene);
  whenChanged('timeline part', [], () => new Timeline(scene)).show(scene, current?.name);
  whenChanged('flame part', [], () => new Flame(scene)).show(scene, current?.name);
  whenChanged('table', [figures, routes, theme, matches, state.sort, state.rows, current], () => showFunctions(scene, current));
  whenChanged('blocks', [figures, theme], () => showBlocks(scene));
  whenChanged('details', [figures, routes, theme, current, state.to], () => showDetails(scene, current));
}

/** The browser cannot restore a scroll into what is drawn only after it has loaded. */
function keepScrollAcrossReloads() {
  const scrollers = [document.documentElement, byId('flame-viewport'), byId('details')];
  const [url, ...tops] = recall('sessionStorage', 'scroll').split(' ');
  if (url === location.href) scrollers.forEach((scroller, i) => (scroller.scrollTop = Number(tops[i])));
  addEventListener('pagehide', () => remember('sessionStorage', 'scroll', [location.href, ...scrollers.map(({ scrollTop }) => scrollTop)].join(' ')));
}

async function start() {
  let data = await unpack(byId('data').textContent ?? '');
  const currentScene = () => sceneOf(data, state);
  const redraw = () => keepingFocus(() => draw(currentScene()));
  byId('fallback').hidden = true;
  byId('app').hidden = false;
  loadTheme();
  startLive(currentScene, (newer) => (data = newer));
  const unsaid = { metric: data.opening.metric, heap: heapChoices(data)[0].value, ...openingRange(data) };
  watchState(unsaid, () => firstView(data), redraw);
  keepScrollAcrossReloads();
  listenToKeys(currentScene, redraw);
  new ResizeObserver(() => requestAnimationFrame(redraw)).observe(byId('toolbar'));
  addEventListener('resize', redraw);
  matchMedia('(prefers-color-scheme: dark)').onchange = redraw;
}

start().catch((error) => {
  byId('app').hidden = true;
  byId('fallback').hidden = false;
  byId('fallback').className = 'failed';
  throw error;
});
