// Instructions by callgrind, which a busy machine hardly changes.
import { compile } from '../../tests/support/harness.mjs';
import { baselineOf, instructions } from '../profilers.mjs';
import { workloads } from '../workloads.mjs';

export default async function instructionsSuite() {
  const churn = [compile('tests/workloads/churn.c'), '1', '10'];
  const added = (/** @type {string} */ name) => ((instructions(name, churn) - instructions(baselineOf(name), churn)) / 1e7).toFixed(1);
  const programs = Object.entries(workloads).map(([name, workload]) => {
    const argv = workload(1);
    return { measure: `${name}: ratio`, heapprof: (instructions('heapprof', argv) / instructions('plain', argv)).toFixed(3), target: '1.01' };
  });
  return [{ measure: 'added to a malloc/free pair', heapprof: added('heapprof'), target: '11.5', 'jemalloc prof': added('jemalloc prof') }, ...programs];
}
