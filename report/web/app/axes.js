// The time axis that every chart shares, and round numbers for axes.

/** @typedef {import('./scene.js').Scene} Scene */

const GUTTER = 62;
const RIGHT_MARGIN = 6;

export class TimeAxis {
  /** @param {Scene} scene @param {number} canvasWidth */
  constructor(scene, canvasWidth) {
    this.start = scene.window[0];
    this.end = scene.window[1];
    this.duration = this.end - this.start || 1e-6;
    this.left = GUTTER;
    this.right = Math.max(GUTTER + 1, canvasWidth - RIGHT_MARGIN);
    this.columns = Math.round(this.right - this.left);
  }

  /** @param {number} time */
  x(time) {
    return this.left + ((time - this.start) / this.duration) * (this.right - this.left);
  }

  /** @param {number} x */
  time(x) {
    return this.start + Math.min(1, Math.max(0, (x - this.left) / (this.right - this.left))) * this.duration;
  }

  ticks() {
    const least = (this.duration * 84) / this.columns;
    const clockSteps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
    const step = least < 1 ? roundAbove(least) : (clockSteps.find((own) => own >= least) ?? 86400 * Math.ceil(least / 86400));
    const first = Math.ceil(this.start / step);
    return Array.from({ length: Math.floor(this.end / step) + 1 - first }, (_, i) => (first + i) * step);
  }
}

/** The next of 1, 2, 5, 10 and so on. @param {number} value */
function roundAbove(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/** Round numbers from 0 up to `highest`. @param {number} highest @param {number} base of its units */
export function valueTicks(highest, base) {
  const least = Math.max(1, highest / 5);
  const unit = base ** Math.floor(Math.log(least) / Math.log(base));
  const step = base === 1024 && highest / unit >= 1000 ? 2 ** Math.ceil(Math.log2(least)) : unit * roundAbove(least / unit);
  return Array.from({ length: Math.floor(highest / step) + 1 }, (_, i) => i * step);
}
