// `heapprof holders` on heap dumps of small objects, which are the slowest kind for their size.
import assert from 'node:assert/strict';
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { command, MIB, mustRun, scratch, start, until } from '../../tests/support/harness.mjs';
import { javaCommand, systemJdk as jdk } from '../../tests/support/java.mjs';

const CUSTOMERS_PER_GIB = 2_750_000;

/** @param {number} customers */
async function dump(customers) {
  const child = start(javaCommand(jdk, '-Xms2g', '-Xmx2g', '-XX:+UseParallelGC', 'Crowd', `${customers}`));
  await until('the heap to fill', () => child.output.stdout.includes('ready'), 600);
  const file = join(scratch(), 'crowd.hprof');
  const began = performance.now();
  mustRun([join(jdk.home, 'bin/jcmd'), `${child.pid}`, 'GC.heap_dump', file]);
  const pause = (performance.now() - began) / 1000;
  child.kill('SIGKILL');
  await child.ended;
  return { file, pause };
}

/** @param {number} customers @param {string} target */
async function row(customers, target) {
  const { file, pause } = await dump(customers);
  const { size } = statSync(file);
  const { stdout, stderr } = mustRun(['time', '-f', '%e %U %S %M', command, 'holders', file, '--json']);
  rmSync(file);
  const [seconds, user, system, kibibytes] = stderr.trim().split(' ').map(Number);
  const { total, blocks, holders } = JSON.parse(stdout);
  assert.deepEqual([holders[0].path, blocks > 8 * customers], [['Crowd.BY_ID'], true]);
  return {
    measure: `a dump of ${(size / MIB).toFixed(0)} MiB: ${(blocks / 1e6).toFixed(1)} million objects, ${(total / MIB).toFixed(0)} MiB of heap`,
    time: `${seconds.toFixed(2)} s (${(user + system).toFixed(2)} s of processor time)`,
    memory: `${((100 * kibibytes * 1024) / size).toFixed(0)}% of the dump`,
    pause: `${pause.toFixed(1)} s, with jcmd's start`,
    target,
  };
}

export default async function javaHolders() {
  return [await row(CUSTOMERS_PER_GIB / 10, 'a tenth of the next'), await row(CUSTOMERS_PER_GIB, '10 s, 100%')];
}
