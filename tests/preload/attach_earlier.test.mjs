// Memory that a process obtained before it was attached to, and writes only now, is no leak.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { attach, detach, ready } from '../support/attach.mjs';
import { MIB, heapprof, heapprofJson, mustRun, root, scratch } from '../support/harness.mjs';
import { systemJdk } from '../support/java.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';
import { steppedClockAlone } from '../support/stepped_clock.mjs';

async function recordedWhileGrowing(argv, env = {}) {
  const child = await ready(argv, { env });
  const recording = attach(child.pid);
  await child.ask();
  detach(child.pid);
  assert.ok(heapprofJson(['leaks', recording]).resident_growth > 20 * MIB);
  return recording;
}

test('a buffer from before that is filling leaves the gate unable to tell', async () => {
  const recording = await recordedWhileGrowing([compileScripted('tests/programs/attach/prepared.c', ['-fno-builtin'])]);
  const { leaks, undecided } = heapprofJson(['leaks', recording]);
  assert.deepEqual([leaks, undecided.map((growth) => growth.function)], [[], ['[memory from before]']]);
  assert.equal(heapprof(['leaks', recording, '--fail-above', '4M']).status, 2);
});

test("the first touch of the JVM's heap is put down to the collector", async () => {
  const classes = scratch();
  mustRun([systemJdk.javac, '-J-XX:TieredStopAtLevel=1', '-d', classes, join(root, 'tests/programs/attach/Litter.java')]);
  const recording = await recordedWhileGrowing([systemJdk.java, '-XX:+UseG1GC', '-Xms1g', '-Xmn800m', '-cp', classes, 'Litter'], steppedClockAlone());
  const { leaks, undecided, not_leaks: others } = heapprofJson(['leaks', recording]);
  assert.deepEqual([leaks, undecided.filter((growth) => growth.function.startsWith('['))], [[], []]);
  assert.ok(others.some((other) => other.function === "[the collector's heap]"));
});
