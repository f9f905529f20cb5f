// Figures, written as the command writes them.

const COUNT_FORMAT = new Intl.NumberFormat('en-US');

/** @param {number} bytes */
export function formatBytes(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
  let unit = 0;
  for (; Math.abs(bytes) >= 1023.5 && unit + 1 < units.length; unit++) bytes /= 1024;
  const size = Math.abs(bytes);
  const decimals = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  // printf rounds a tie to the even digit.
  const roundsDown = (size * 10 ** decimals) % 2 === 0.5;
  return `${(size <= 0.5 ? 0 : roundsDown ? bytes * (1 - 1e-9) : bytes).toFixed(decimals)} ${units[unit]}`;
}

/** @param {number} count */
export function formatCount(count) {
  return COUNT_FORMAT.format(Math.round(count) || 0);
}

/** @param {number} count @param {string} one @param {string} [many] */
export function counted(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** @param {number} change @param {(value: number) => string} format */
export function formatSigned(change, format) {
  return (change > 0.5 ? '+' : '') + format(change);
}

/** No amount is below zero, so an error that would reach there becomes a bound. @param {number} value @param {number} error @param {(value: number) => string} format */
export function formatError(value, error, format) {
  if (error < 0.5) return '';
  return value >= 0 && error > value ? `≤ ${format(value + error)}` : `± ${format(error)}`;
}

/** @param {number} part @param {number} whole */
export function formatPercent(part, whole) {
  return whole === 0 ? '-' : `${((100 * part) / whole).toFixed(1)}%`;
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  /** @type {(count: number, perLarge: number, large: string, small: string) => string} */
  const inTwoUnits = (count, perLarge, large, small) =>
    `${Math.floor(count / perLarge)} ${large}${count % perLarge ? ` ${count % perLarge} ${small}` : ''}`;
  if (seconds === 0) return '0 s';
  if (seconds < 0.00095) return `${Math.round(seconds * 1e6)} µs`;
  if (seconds < 0.9995) return `${Math.round(seconds * 1e3)} ms`;
  if (seconds < 59.95) return `${Number(seconds.toFixed(seconds < 10 ? 2 : 1))} s`;
  if (seconds < 3599.5) return inTwoUnits(Math.round(seconds), 60, 'min', 's');
  if (seconds < 86370) return inTwoUnits(Math.round(seconds / 60), 60, 'h', 'min');
  return inTwoUnits(Math.round(seconds / 3600), 24, 'd', 'h');
}

/** @param {number} seconds since 1970 */
export function formatDate(seconds) {
  const date = new Date(seconds * 1000);
  return Number.isNaN(date.getTime()) ? '?' : `${date.toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}

/** @param {number} value @param {string} unit as signal_unit_name() gives it */
export function formatSignal(value, unit) {
  if (Number.isNaN(value)) return 'no reading';
  if (unit === 'bytes') return formatBytes(value);
  if (unit === 'bytes/s') return `${formatBytes(value)}/s`;
  if (unit === 'ratio') return formatPercent(value, 1);
  if (unit === 'seconds') return formatDuration(value);
  return (value < 10 ? String(Number(value.toFixed(1))) : formatCount(value)) + (unit === '1/s' ? '/s' : '');
}

/** For a package's file, its path from there. @param {string} path */
export function fileName(path) {
  return /.*\/(?:node_modules|site-packages|dist-packages)\/(.*)/.exec(path)?.[1] ?? path.slice(path.lastIndexOf('/') + 1);
}

/** @param {string} file @param {number} line */
export function formatPlace(file, line) {
  return fileName(file) + (line ? `:${line}` : '');
}
