// How far a figure can be trusted. The command's own rules, from report/profile/metric.c and peak.c
// and report/analysis/ranking/diff.c, for the ranges that a reader picks, which the command cannot know.
// tests/web/statistics.test.mjs holds the two to the same answers.

/** @typedef {import('./measure.js').Sum} Sum */
/** @typedef {import('./measure.js').Figures} Figures */

const Z_95 = 1.96;
const ADDED_SAMPLES = 2;
const FALSE_ALARMS = 0.005;
const HOPELESS_Z = 2.5;
const PLATEAU_DEPTH = 6;

/** Blocks that are alive at both of two moments cancel. Two runs share nothing. @param {Figures} figures @param {Sum} sum */
function changeVariance({ blocks }, { value, variance, before, beforeVariance, died, bytes, objects }) {
  if (!blocks) {
    const gone = Math.max(Math.min(died, beforeVariance), beforeVariance - variance);
    return Math.max(0, variance - beforeVariance + 2 * gone);
  }
  // A side with few samples understates its noise, so also take the variance if nothing had changed.
  /** @type {(figure: number, own: number, interval: number) => number} */
  const noise = (figure, own, interval) => {
    if (figure > 0) return own / figure;
    return interval > 1 && objects > 0 ? (blocks.counts ? 1 : bytes / objects) / Math.expm1(bytes / objects / interval) : 0;
  };
  const pooled = before * noise(value, variance, blocks.intervals[1]) + value * noise(before, beforeVariance, blocks.intervals[0]);
  return Math.max(pooled, beforeVariance + variance);
}

/** Half the 95% interval of a value, or in a comparison of the change. @param {Figures} figures @param {Sum} sum */
export function errorOf(figures, sum) {
  if (figures.before) return Z_95 * Math.sqrt(changeVariance(figures, sum));
  if (!(sum.variance > 0)) return 0;
  const samples = Math.max(1, sum.value ** 2 / sum.variance);
  return Z_95 * Math.sqrt(sum.variance * (1 + ADDED_SAMPLES / samples));
}

/** A sum of too few samples could never stand out, so it is not a try. @param {Figures} figures @param {Sum} sum */
export function couldStandOut(figures, sum) {
  return Math.max(Math.abs(sum.before), Math.abs(sum.value)) > HOPELESS_Z * Math.sqrt(changeVariance(figures, sum));
}

/** The z that a standard normal exceeds with a small chance. @param {number} tail */
function normalQuantile(tail) {
  let z = 3;
  for (let round = 0; round < 20; round++) {
    // Laplace's continued fraction gives the density over the tail.
    let ratio = z;
    for (let term = 60; term > 0; term--) ratio = z + term / ratio;
    z = Math.sqrt(-2 * Math.log(tail * ratio * Math.sqrt(2 * Math.PI)));
  }
  return z;
}

/** The more tries there are, the further a change must stand out. @param {Figures} figures @param {number} tries */
export function changeJudge(figures, tries) {
  const z = figures.threshold ?? normalQuantile(FALSE_ALARMS / 2 / tries);
  // An owner's change may be spread over boxes of which none would stand out alone.
  const isPartOfChange = (/** @type {Sum} */ sum) => sum.isOfBox && Math.abs(sum.change) > Math.max(0.5, sum.movement - 0.5);
  return (/** @type {Sum} */ sum) => isPartOfChange(sum) || Math.abs(sum.change) > Math.max(0.5, z * Math.sqrt(changeVariance(figures, sum)));
}

/** The level above which a heap is near its peak. @param {number} peak @param {number} variance */
export function plateauOf(peak, variance) {
  return peak - PLATEAU_DEPTH * Math.sqrt(variance);
}

/**
 * The maximum of a noisy estimate reads high, the more so the more often its samples were replaced.
 * Returns by how many bytes at most, and each path's variance widened to cover that.
 * @param {Float64Array} variances at the peak @param {Float64Array} freed the variance of what was freed near the peak
 */
export function allowForPeak(variances, freed) {
  const churning = variances.map((own, path) => Math.min(own, freed[path]));
  const [churn, replaced] = [churning, freed].map((items) => items.reduce((sum, own) => sum + own, 0));
  const errors = churn > 0 ? Math.sqrt(2 * Math.log(Math.max(1, replaced / churn))) : 0;
  const added = Math.max(1, (errors + 1) / 2) ** 2 - 1;
  return { excess: errors * Math.sqrt(churn), variance: variances.map((own, path) => own + added * churning[path]) };
}
