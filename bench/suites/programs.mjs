// Time on real programs, as a ratio to the plain run.
import { slowdown, usage } from '../profilers.mjs';
import { workloads } from '../workloads.mjs';

export default async function programsSuite() {
  return Object.entries(workloads).flatMap(([name, workload]) => {
    const argv = workload(1);
    const heaptrack = slowdown('heaptrack', argv, 15);
    return [
      {
        measure: `${name}: time`,
        heapprof: slowdown('heapprof', argv, 41),
        target: '1.01',
        heaptrack,
        gperftools: slowdown('gperftools', workload(0.1), 1),
        'jemalloc prof': slowdown('jemalloc prof', argv, 3),
      },
      { measure: `${name}: time, recording every block`, heapprof: slowdown('exact', argv, 15), target: 'two thirds of heaptrack', heaptrack },
      { measure: `${name}: the same in processor time`, heapprof: slowdown('exact', argv, 3, usage), heaptrack: slowdown('heaptrack', argv, 3, usage) },
    ];
  });
}
