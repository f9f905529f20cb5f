// The chosen stretch of time: its controls, and zooming the timeline into it.
import { button, byId, fill } from './dom.js';
import { endOf, isCount, isHeld } from './measure.js';
import { navigate, state } from './state.js';
import { formatDuration } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */

/** A change in what was ever allocated is the range itself, so comparing turns to what is in use. @param {Scene} scene */
export function toggleChange({ metric }) {
  navigate(state.show ? { show: '' } : { show: 'change', metric: isHeld(metric) ? metric : isCount(metric) ? 'live-count' : 'live' });
}

/** @param {Scene} scene */
export function hasRange({ to, times, metric, scope: { run }, comparesRuns, compares }) {
  const end = run.beforeTeardown ? endOf(run, metric) : run.times.length - 1;
  return !comparesRuns && (compares || times[0] > 0 || to !== end);
}

/** @param {Scene} scene */
export function clearRange({ scope: { run } }) {
  navigate({ from: '', to: run.beforeTeardown || run.at === run.times.length - 1 ? '' : String(run.times.at(-1)), show: '' });
}

/** @param {Scene} scene */
function canZoomIn(scene) {
  const [[from, to], [start, end]] = [scene.times, scene.window];
  return hasRange(scene) && Boolean(state.from) && to > from && to - from < 0.95 * (end - start);
}

/** Into the range, or else out. @param {Scene} scene */
export function zoomTimeline(scene) {
  navigate({ window: canZoomIn(scene) ? `${state.from},${state.to}` : '' });
}

/** @param {Scene} scene */
function rangeButtons(scene) {
  const [from, to] = scene.times.map((time) => formatDuration(time));
  const isMoment = !state.from && isHeld(scene.metric) && !scene.compares;
  const clear = button('', `${isMoment ? 'At' : `${from} to`} ${to} ×`, () => clearRange(scene), 'clear');
  clear.id = 'clear-range';
  clear.title = 'Back to the whole run (Esc)';
  const change = button('toggle', 'What changed', () => toggleChange(scene));
  change.ariaPressed = String(scene.compares);
  change.title = 'Compare the two ends of the range (c)';
  return [clear, change];
}

/** @param {Scene} scene */
export function showRange(scene) {
  fill(
    byId('range'),
    ...(hasRange(scene) ? rangeButtons(scene) : []),
    canZoomIn(scene) && button('', 'Zoom in', () => zoomTimeline(scene), 'zoom'),
    state.window && button('', 'Zoom out', () => navigate({ window: '' }), canZoomIn(scene) ? 'out' : 'zoom'),
  );
}
