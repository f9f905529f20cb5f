// `heapprof holders` on large heaps. The larger one needs 16 GiB of free memory.
import { readFileSync } from 'node:fs';
import { command, compile, mustRun } from '../../tests/support/harness.mjs';
import { assertKnown, ready } from '../../tests/support/holders.mjs';

const GIB = 2 ** 30;

/** @typedef {{ total: number, blocks: number, heap: string, pause: number, seconds: number, processor: number, memory: number }} Result */

// The best of a few runs on a heap of ten times `unit` MiB.
/** @param {string} program @param {number} unit @param {number} runs @param {Record<string, string>} [env] */
async function measure(program, unit, runs, env) {
  const child = await ready([program, String(unit)], { env }, 600);
  const results = Array.from({ length: runs }, () => {
    const { stdout, stderr } = mustRun(['time', '-f', '%e %U %S %M', command, 'holders', String(child.pid), '--json']);
    const [seconds, user, system, kibibytes] = stderr.trim().split('\n').at(-1).split(' ').map(Number);
    const result = JSON.parse(stdout);
    assertKnown(result, unit);
    return { ...result, seconds, processor: user + system, memory: kibibytes * 1024 };
  });
  child.kill('SIGKILL');
  await child.ended;
  return results.sort((a, b) => a.seconds - b.seconds)[0];
}

/** @param {Result} result @param {string} target */
const row = (result, target) => ({
  measure: `${(result.total / GIB).toFixed(1)} GiB in ${(result.blocks / 1e6).toFixed(1)} million blocks, on ${result.heap}`,
  time: `${result.seconds.toFixed(2)} s (${result.processor.toFixed(2)} s of processor time)`,
  memory: `${((100 * result.memory) / result.total).toFixed(0)}% of the heap`,
  pause: `${((1000 * result.pause * GIB) / result.total).toFixed(0)} ms a GiB`,
  target,
});

export default async function holders() {
  const program = compile('tests/programs/holders/known.c', ['-O1']);
  const target = '2 s, 50%, 100 ms';
  const rows = [row(await measure(program, 100, 3), target), row(await measure(program, 100, 3, { LD_PRELOAD: 'libjemalloc.so.2' }), target)];
  const available = 1024 * Number(readFileSync('/proc/meminfo', 'utf8').match(/MemAvailable:\s+(\d+)/)?.[1]);
  rows.push(available > 16 * GIB ? row(await measure(program, 1000, 1), 'linear') : { measure: '10 GiB: not run, for want of memory' });
  return rows;
}
