// The profilers that are compared, and how to time them fairly.
import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { KIB, library, mustRun, scratch } from '../tests/support/harness.mjs';

/**
 * How to start a program under a profiler that writes into `folder`.
 * @typedef {(argv: string[], folder: string) => { argv: string[], env: Record<string, string> }} Launcher
 */

/** @type {(env: (folder: string) => Record<string, string>) => Launcher} */
const byVariables = (env) => (argv, folder) => ({ argv, env: env(folder) });

/** @type {Record<string, Launcher>} */
export const launchers = {
  plain: byVariables(() => ({})),
  heapprof: byVariables((folder) => ({ LD_PRELOAD: library, HEAPPROF_OUT: folder })),
  exact: byVariables((folder) => ({ LD_PRELOAD: library, HEAPPROF_OUT: folder, HEAPPROF_INTERVAL: '1' })),
  heaptrack: (argv, folder) => ({ argv: ['heaptrack', '-o', join(folder, 'profile'), ...argv], env: {} }),
  gperftools: byVariables((folder) => ({ LD_PRELOAD: 'libtcmalloc.so.4', HEAPPROFILE: join(folder, 'profile') })),
  jemalloc: byVariables(() => ({ LD_PRELOAD: 'libjemalloc.so.2' })),
  'jemalloc prof': byVariables((folder) => ({
    LD_PRELOAD: 'libjemalloc.so.2',
    MALLOC_CONF: `prof:true,prof_accum:true,prof_final:true,prof_prefix:${join(folder, 'profile')}`,
  })),
};

export const PROFILERS = ['heapprof', 'heaptrack', 'gperftools', 'jemalloc prof'];

/** jemalloc's profiler is set against jemalloc alone, so that a faster allocator hides nothing. */
export const baselineOf = (/** @type {string} */ name) => (name === 'jemalloc prof' ? 'jemalloc' : 'plain');

/** @param {number[]} values */
export const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

/**
 * The median, and given six values or more its 95% interval. That is the sign test's, which assumes
 * nothing about the shape of the machine's noise.
 * @param {number[]} values
 */
export function withInterval(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const shown = (/** @type {number} */ value) => value.toFixed(median(values) < 10 ? 2 : 0);
  let outside = 0;
  for (let chance = 2 ** -values.length, tail = chance; tail <= 0.025; tail += chance) {
    chance *= (values.length - outside) / (outside + 1);
    outside++;
  }
  return shown(median(values)) + (outside > 0 ? ` (${shown(sorted[outside - 1])} to ${shown(sorted[values.length - outside])})` : '');
}

/**
 * Runs a program under a profiler. Returns the seconds, the folder, and the bytes written there.
 * @param {string} name
 * @param {string[]} program
 */
export function timed(name, program, folder = scratch()) {
  const { argv, env } = launchers[name](program, folder);
  const before = performance.now();
  const { stdout } = mustRun(argv, { env, timeout: 600_000 });
  const seconds = (performance.now() - before) / 1000;
  const files = readdirSync(folder).map((file) => join(folder, file));
  return { seconds, stdout, folder, files, bytes: files.reduce((sum, file) => sum + statSync(file).size, 0) };
}

/**
 * A run that another tool starts. It goes through env, so that the tool itself is not profiled.
 * @type {(name: string, program: string[], folder: string) => string[]}
 */
function behindEnv(name, program, folder) {
  const { argv, env } = launchers[name](program, folder);
  return ['env', 'PERL_HASH_SEED=1', ...Object.entries(env).map((pair) => pair.join('=')), ...argv];
}

/**
 * The processor time of all the run's processes, and the largest resident size among them.
 * @param {string} name
 * @param {string[]} program
 */
export function usage(name, program) {
  const folder = scratch();
  const figures = join(folder, 'usage');
  mustRun(['/usr/bin/time', '-f', '%U %S %M', '-o', figures, ...behindEnv(name, program, folder)], { timeout: 600_000 });
  const [user, system, kib] = readFileSync(figures, 'utf8').split(' ').map(Number);
  return { seconds: user + system, residentMb: (kib * KIB) / 1e6 };
}

/**
 * The median of `rounds` ratios, each from two runs side by side, in alternating order.
 * @param {string} name
 * @param {string[]} program
 * @param {number} rounds
 * @param {(name: string, program: string[]) => { seconds: number }} measure
 */
export function slowdown(name, program, rounds, measure = timed) {
  const ratios = Array.from({ length: rounds }, (_, round) => {
    const order = round % 2 ? [name, baselineOf(name)] : [baselineOf(name), name];
    const seconds = Object.fromEntries(order.map((each) => [each, measure(each, program).seconds]));
    return seconds[name] / seconds[baselineOf(name)];
  });
  return withInterval(ratios);
}

/**
 * Counts with callgrind.
 * @param {string} name
 * @param {string[]} program
 */
export function instructions(name, program) {
  const folder = scratch();
  const counts = join(folder, 'counts');
  const valgrind = ['valgrind', '--tool=callgrind', '--trace-children=yes', `--callgrind-out-file=${counts}`];
  mustRun([...valgrind, ...behindEnv(name, program, folder)], { timeout: 600_000 });
  const total = Number(readFileSync(counts, 'utf8').match(/^(?:summary|totals): (\d+)/m)?.[1]);
  rmSync(counts);
  return total;
}
