// Heights that memory is known to have reached between two of the timeline's points.

/** @typedef {{since: number, time: number, bytes: number, isResident: boolean}} Spike */

const LEAST_SPIKE_SHARE = 0.15;

/**
 * A block that came and went within a bucket lay on top of all that outlasted the bucket.
 * @param {import('./measure.js').Scope} scope @returns {Spike[]}
 */
export function passingBlocks({ run: { rows, times, starts, seriesPath }, included, live }) {
  const { allocated, net } = rows.bytes;
  const least = LEAST_SPIKE_SHARE * Math.max(...live);
  const held = new Float64Array(seriesPath.length);
  const spikes = [];
  for (let boundary = 1; boundary < times.length; boundary++) {
    let [lasting, largest] = [live[boundary - 1], 0];
    for (let row = rows.first[boundary - 1]; row < rows.first[boundary]; row++) {
      const series = rows.series[row];
      if (!included[series]) continue;
      const freed = Math.min(held[series], allocated[row] - net[row]);
      lasting -= freed;
      if (rows.objects.allocated[row] >= 1) largest = Math.max(largest, allocated[row] / rows.objects.allocated[row]);
      held[series] += net[row];
    }
    const bytes = lasting + largest;
    if (bytes > Math.max(live[boundary - 1], live[boundary]) + Math.max(least, 2 ** 20)) spikes.push({ since: starts[boundary - 1], time: times[boundary], bytes, isResident: false });
  }
  return spikes;
}

/** The kernel keeps a high-water mark, which tells of highs between its readings. @param {import('./payload.js').Run} run @returns {Spike[]} */
export function unreadHighs(run) {
  return run.unreadHighs.map(([since, time, bytes]) => ({ since, time, bytes, isResident: true }));
}
