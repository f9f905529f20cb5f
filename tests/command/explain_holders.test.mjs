// `explain --holders`, on each kind of heap.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { compile, heapprof, heapprofJson, profiling, recordingsIn, scratch, start, until } from '../support/harness.mjs';
import { javaCommand, systemJdk } from '../support/java.mjs';

// Until a collection has looked at them, objects that pile up are undecided.
const leakIn = ({ findings }, name) => findings.find((one) => ['leak', 'undecided'].includes(one.rule) && one.function === name);

// Starts a program, and waits until all these functions are seen to leak.
async function leaking(argv, ...names) {
  const folder = scratch();
  const child = start(argv, { env: profiling(folder) });
  const recording = await until('the recording', () => recordingsIn(folder)[0]);
  await until('the leaks', async () => {
    await sleep(1000);
    const result = heapprofJson(['explain', recording]);
    return names.every((name) => leakIn(result, name));
  });
  return { child, recording, pid: `${child.pid}` };
}

test('a native leak gets its variable, or is called lost; an ended process is said to be one', async () => {
  const { child, recording, pid } = await leaking([compile('tests/programs/holders/two_leaks.c')], 'keep_session', 'lose_reply', 'lose_pair');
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
  const { pid } = await leaking(javaCommand(systemJdk, '-Xmx1g', '-Xmn8m', '-XX:+UseG1GC', 'Hoarder', '40'), 'Hoarder.rememberSession');
  const { holders, cause } = leakIn(heapprofJson(['explain', pid, '--holders']), 'Hoarder.rememberSession');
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
  const { pid } = await leaking([process.execPath, '--expose-gc', '--no-opt', script], 'loadUser');
  assert.equal(leakIn(heapprofJson(['explain', pid, '--holders']), 'loadUser').holders[0].path[0], 'userCache');
});
