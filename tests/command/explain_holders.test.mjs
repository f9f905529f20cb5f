// `explain --holders`, on each kind of heap.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { heapprof, heapprofJson, profiling, recordingsIn, scratch, start, until } from '../support/harness.mjs';
import { javaCommand, systemJdk } from '../support/java.mjs';
import { compileScripted, startUntilIdle } from '../support/scripted_clock.mjs';

// Until a collection has looked at them, objects that pile up are undecided.
const leakIn = ({ findings }, name) => findings.find((one) => ['leak', 'undecided'].includes(one.rule) && one.function === name);

// Starts a program on a runtime's own clock, and returns the first verdict that `name` leaks, with its holders.
async function firstLeakOf(argv, name) {
  const child = start(argv, { env: profiling(scratch()) });
  const leakWith = (...options) => {
    const { status, stdout } = heapprof(['explain', `${child.pid}`, '--json', ...options]);
    return status === 0 && leakIn(JSON.parse(stdout), name);
  };
  return until('the leak', async () => {
    await sleep(1000);
    return leakWith() && leakWith('--holders');
  });
}

test('a native leak gets its variable, or is called lost; an ended process is said to be one', async () => {
  const folder = scratch();
  const child = await startUntilIdle([compileScripted('tests/programs/holders/two_leaks.c')], folder);
  const [[recording], pid] = [recordingsIn(folder), `${child.pid}`];
  const unasked = leakIn(heapprofJson(['explain', pid]), 'keep_session');
  assert.deepEqual(unasked.holders, []);
  assert.match(unasked.fix, /heapprof holders \d+$/);

  const result = heapprofJson(['explain', pid, '--holders']);
  const [kept, lost] = [leakIn(result, 'keep_session'), leakIn(result, 'lose_reply')];
  assert.deepEqual([kept, lost].map(({ holders }) => holders.map(({ path }) => path)), [[['sessions']], [['lost']]]);
  assert.match(kept.cause, /MiB of what it allocated is now held by sessions \(two_leaks.c:11\), which has [\d,]+ struct session\.$/);
  assert.match(lost.cause, /MiB of what it allocated is now lost: nothing points to it\.$/);
  assert.match(lost.fix, /^No container keeps/);
  assert.match(leakIn(result, 'lose_pair').fix, /in a cycle/);
  assert.doesNotMatch(kept.fix, /heapprof holders/);

  child.kill('SIGKILL');
  await child.ended;
  assert.match(heapprof(['explain', recording, '--holders']).stdout, /holder for keep_session is not known: its process is not\s+running/);
});

test('a Java leak gets its static field', async () => {
  const { holders, cause } = await firstLeakOf(javaCommand(systemJdk, '-Xmx1g', '-Xmn8m', '-XX:+UseG1GC', 'Hoarder', '40'), 'Hoarder.rememberSession');
  assert.deepEqual(holders.map(({ path }) => path), [['Hoarder.sessions']]);
  assert.doesNotMatch(cause, /may be only garbage/);
  assert.match(cause, /held by Hoarder.sessions, which has [\d,]+ byte\[\]\.$/);
});

test('a JavaScript leak gets its variable', async () => {
  const script = join(scratch(), 'server.cjs');
  writeFileSync(script, `
    const userCache = new Map();
    function loadUser(id) { return new Array(1000).fill(id); }
    setInterval(() => { for (let i = 0; i < 10; i++) userCache.set(userCache.size, loadUser(i)); }, 10);
    setInterval(gc, 500);
  `);
  const { holders } = await firstLeakOf([process.execPath, '--expose-gc', '--no-opt', script], 'loadUser');
  assert.equal(holders[0].path[0], 'userCache');
});
