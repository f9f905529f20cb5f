// Where a function that has nothing in the chosen view does have memory.
import { button, element } from './dom.js';
import { heapLabel } from './names.js';
import { navigate } from './state.js';
import { formatBytes, formatDuration } from './units.js';

/** @typedef {import('./scene.js').Scene} Scene */

/** The most that some series held together, when, and all that they allocated. @param {import('./payload.js').Run} run @param {ArrayLike<number>} counted for each series */
function courseOf({ rows, times }, counted) {
  const course = { most: 0, time: 0, allocated: 0 };
  for (let boundary = 1, held = 0; boundary < times.length; boundary++) {
    for (let row = rows.first[boundary - 1]; row < rows.first[boundary]; row++) {
      if (!counted[rows.series[row]]) continue;
      held += rows.bytes.net[row];
      course.allocated += rows.bytes.allocated[row];
    }
    if (held > course.most) Object.assign(course, { most: held, time: times[boundary] });
  }
  return course;
}

/** @param {Scene} scene @param {number} name @returns {[sentence: string, view: Partial<import('./state.js').State>] | undefined} */
function betterView({ data, scope: { run, included } }, name) {
  const { first, names, heap } = data.paths;
  const passes = Uint8Array.from(run.seriesPath, (path) => Number(names.subarray(first[path], first[path + 1]).includes(name)));
  const { most, time, allocated } = courseOf(run, passes.map((own, series) => own & included[series]));
  const whole = { from: '', to: '', show: '', zoom: '', window: '' };
  if (most >= 1 && run.hasHistory) return [`It held ${formatBytes(most)} at ${formatDuration(time)}.`, { ...whole, metric: 'live', to: String(time) }];
  if (allocated >= 1 && data.metrics.includes('alloc')) return [`It allocated ${formatBytes(allocated)} in all.`, { ...whole, metric: 'alloc' }];
  const hidden = passes.findIndex((own, series) => own > 0 && !included[series]);
  const other = data.heaps[heap[run.seriesPath[hidden]]];
  return other ? [`It has some under “${heapLabel(other)}”, for all threads.`, { heap: other, thread: '', zoom: '' }] : undefined;
}

/** @param {Scene} scene @param {number} name */
export function elsewherePart(scene, name) {
  const [sentence = '', view] = (!scene.comparesRuns && betterView(scene, name)) || [];
  const go = view && button('', 'Show that', () => navigate({ ...view, function: scene.data.names[name] }));
  return element('p', 'elsewhere', `It has no memory in this view. ${sentence} `, go);
}
