// What the tests and the benchmark of `heapprof holders` share.
import assert from 'node:assert/strict';
import { MIB, assertNear, heapprofJson, mustRun, start, until } from './harness.mjs';

// Starts a program of tests/programs/holders/, and waits until it has built its heap.
export async function ready(argv, options, seconds) {
  const child = start(argv, options);
  await until(`${argv[0]} to be ready`, () => child.output.stdout.includes('ready\n'), seconds);
  return child;
}

export const holdersOf = (target, ...args) => heapprofJson(['holders', String(target.pid ?? target), ...args]);

// The holder with this path, whose names are joined by " > ".
export function holder(result, path) {
  const found = result.holders.find((entry) => entry.path.join(' > ') === path);
  assert.ok(found, `no ${path} among:\n${result.holders.map((entry) => entry.path.join(' > ')).join('\n')}`);
  return found;
}

export const bytesOf = (shares, name) => shares.find((share) => share.name === name)?.bytes ?? 0;

// The answers that known.c states. glibc adds up to 8 bytes to a block of 128.
export function assertKnown(result, mebibytes, tolerance = 0.06) {
  const unit = mebibytes * MIB;
  assertNear(holder(result, 'sessions').retained, 5 * unit, tolerance, 'sessions');
  assertNear(holder(result, 'sessions > payload').retained, 3 * unit, tolerance, 'payloads');
  assertNear(holder(result, 'cache').retained, 2 * unit, tolerance, 'cache');
  assertNear(holder(result, 'scratch, a local of worker').retained, unit, tolerance, 'scratch');
  assertNear(result.lost, 2 * unit, tolerance, 'lost');
  assertNear(result.lost_in_cycles, unit, tolerance, 'cycles');
  assert.deepEqual([result.rough, result.partial], [false, false]);
}

// The bytes that valgrind calls definitely or indirectly lost.
export function valgrindLost(argv, options) {
  const { stderr } = mustRun(['valgrind', '--leak-check=summary', '--run-libc-freeres=no', ...argv], options);
  assert.match(stderr, /HEAP SUMMARY/);
  return [...stderr.matchAll(/(?:definitely|indirectly) lost: ([\d,]+)/g)].reduce((sum, [, bytes]) => sum + Number(bytes.replaceAll(',', '')), 0);
}
