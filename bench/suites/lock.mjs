// How long a sample holds the lock that all threads share, and how many threads would saturate it.
import { join } from 'node:path';
import { compile, mustRun, root, scratch } from '../../tests/support/harness.mjs';
import { median } from '../profilers.mjs';
import { workloads } from '../workloads.mjs';

const ROUNDS = 5;

/**
 * One thread's share of its time under the lock is what each further one would need of it.
 * @param {string} measure
 * @param {string[]} argv
 */
function row(measure, argv, interval = 'auto') {
  const runs = Array.from({ length: ROUNDS }, () => {
    const env = { LD_PRELOAD: join(root, 'build/bench/timed_lock.so'), HEAPPROF_OUT: scratch(), HEAPPROF_INTERVAL: interval };
    const before = performance.now();
    const [holds, held, longest] = mustRun(argv, { env }).stderr.trim().split(' ').map(Number);
    return { each: held / holds, longest, threads: ((performance.now() - before) * 1e6) / held };
  });
  return {
    measure,
    'held for a sample or its free': `${median(runs.map((run) => run.each)).toFixed(0)} ns`,
    'at the most': `${(median(runs.map((run) => run.longest)) / 1000).toFixed(0)} µs`,
    'saturated by': `${median(runs.map((run) => run.threads)).toFixed(0)} threads`,
  };
}

export default async function lockSuite() {
  const churn = compile('tests/workloads/churn.c');
  return [
    row('churn', [churn, '1', '100']),
    row('churn, every block', [churn, '1', '3'], '1'),
    ...Object.entries(workloads).map(([name, workload]) => row(name, workload(1))),
  ];
}
