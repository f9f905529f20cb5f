// The worst case: a program that does nothing but allocate and free.
import { compile } from '../../tests/support/harness.mjs';
import { slowdown } from '../profilers.mjs';

export default async function churnSuite() {
  const churn = compile('tests/workloads/churn.c');

  // The profilers that record every block get fewer pairs, or this would take hours.
  /** @type {(measure: string, threads: number, millions: number, live: number, rounds: number) => object} */
  const row = (measure, threads, millions, live, rounds) => {
    const argv = (share = 1) => [churn, ...[threads, millions * share, Math.max(4096, live * share)].map(String)];
    return {
      measure,
      heapprof: slowdown('heapprof', argv(), rounds),
      target: threads <= 2 ? '1.06' : '',
      heaptrack: slowdown('heaptrack', argv(1 / 20), 1),
      gperftools: slowdown('gperftools', argv(1 / 500), 1),
      'jemalloc prof': slowdown('jemalloc prof', argv(), Math.min(rounds, 5)),
    };
  };
  return [
    row('time, 1 thread', 1, 20, 0, 31),
    row('time, 2 threads', 2, 20, 0, 31),
    row('time, 64 threads', 64, 0.6, 0, 21),
    row('time, 10 million live blocks', 1, 15, 1e7, 7),
  ];
}
