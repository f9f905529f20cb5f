// What a profiler costs besides run time.
import { join } from 'node:path';
import { KIB, command, compile, library, mustRun, root, scratch } from '../../tests/support/harness.mjs';
import { PROFILERS, baselineOf, median, timed, usage } from '../profilers.mjs';
import { workloads } from '../workloads.mjs';

/** @type {(measure: string, target: string, value: (name: string) => string) => object} */
const row = (measure, target, value) => ({ measure, heapprof: '', target, ...Object.fromEntries(PROFILERS.map((name) => [name, value(name)])) });

/** @param {string} name */
function addedStartUp(name) {
  const rounds = name === 'heaptrack' ? 3 : 41;
  const differences = Array.from({ length: rounds }, () => timed(name, ['/bin/true']).seconds - timed(baselineOf(name), ['/bin/true']).seconds);
  return `${(median(differences) * 1000).toFixed(1)} ms`;
}

/** @type {(name: string, program: string[]) => string} */
const addedResident = (name, program) => `${(usage(name, program).residentMb - usage(baselineOf(name), program).residentMb).toFixed(1)} MB`;

/** @type {Record<string, (program: string, file: string) => string[]>} */
const reporters = {
  heapprof: (_, file) => [command, 'top', file],
  heaptrack: (_, file) => ['heaptrack_print', file],
  gperftools: (program, file) => ['google-pprof', '--text', '--alloc_space', program, file],
  'jemalloc prof': (program, file) => ['jeprof', '--text', '--alloc_space', program, file],
};

/** The median of three runs, because the machine has pauses of its own. @type {(env: object) => string} */
function worstPause(env) {
  const pauses = compile('bench/programs/pauses.c');
  const runs = [1, 2, 3].map(() => Number(mustRun([pauses, '17', '3'], { env: { HEAPPROF_OUT: scratch(), ...env } }).stdout));
  return `${(median(runs) / 1000).toFixed(1)} ms`;
}

export default async function footprintSuite() {
  const argv = workloads.sqlite3(0.3);
  const program = mustRun(['sh', '-c', 'command -v sqlite3']).stdout.trim();
  const profiles = Object.fromEntries(PROFILERS.map((name) => [name, timed(name, argv)]));
  const reportTime = (/** @type {string} */ name) => timed('plain', reporters[name](program, profiles[name].files.sort().at(-1))).seconds;
  const [ours, theirs, ourMemory, theirMemory] = mustRun([join(root, 'build/bench/unwinders')]).stdout.trim().split(' ');
  return [
    row('added start-up time', '5 ms', addedStartUp),
    row('added resident memory, sqlite3', '8 MB', (name) => addedResident(name, argv)),
    { measure: 'added resident memory, 10 million live blocks', heapprof: addedResident('heapprof', [compile('tests/workloads/churn.c'), '1', '15', '10000000']), target: '8 MB' },
    row('size of the recording, sqlite3', '', (name) => `${Math.round(profiles[name].bytes / KIB)} KiB`),
    row('time to list its top functions', '', (name) => `${reportTime(name).toFixed(2)} s`),
    { measure: 'worst pause in one malloc, 131,072 stacks, at the size cap', heapprof: worstPause({ LD_PRELOAD: library, HEAPPROF_MAX_SIZE: '16M' }), target: '5 ms' },
    { measure: 'the same loop with no profiler', heapprof: worstPause({}) },
    { measure: 'a stack of 20 frames', heapprof: `${ours} ns (libunwind: ${theirs} ns)` },
    { measure: "the unwinder's memory for each thread", heapprof: `${ourMemory} KiB (libunwind: ${theirMemory} KiB)` },
  ];
}
