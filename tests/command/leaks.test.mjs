import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { buildHabits, recordSoon } from '../support/habits.mjs';
import { MIB, assertNear, heapprof, heapprofJson, recordingsIn, scratch } from '../support/harness.mjs';
import { compileScripted, startUntilIdle } from '../support/scripted_clock.mjs';

const habits = buildHabits();
const [service, tidy, healthy] = await Promise.all([
  recordSoon([compileScripted('tests/workloads/leaky_service.c'), '2'], { HEAPPROF_INTERVAL: '128K' }),
  recordSoon([habits, 'tidy-at-exit']),
  recordSoon([habits, 'healthy', '30']),
]);

const leaking = (...args) => heapprofJson(['leaks', ...args]).leaks.map((leak) => leak.function);

function fileWith(contents, name = 'leaks.supp', folder = scratch()) {
  writeFileSync(join(folder, name), contents);
  return join(folder, name);
}

test('reports the one leak among a load, a cache and churn, at its true rate', () => {
  const report = heapprofJson(['leaks', service]);
  assert.deepEqual(report.leaks.map((leak) => leak.function), ['remember_session']);
  const [leak] = report.leaks;
  assertNear(leak.live, 100 * MIB, 0.2, 'live');
  assertNear(leak.bytes_per_second, (100 * MIB) / (leak.until - leak.since), 0.2, 'rate');
  assert.deepEqual(leak.stack.slice(-2), ['main', 'remember_session']);
  assert.deepEqual(report.not_leaks.map((site) => site.function), ['load_dictionary', 'fill_cache']);
});

test('the text names the place, what was held and the smallest leak that could be seen', () => {
  const { stdout, status } = heapprof(['leaks', service]);
  assert.equal(status, 0);
  assert.match(stdout, /1\. remember_session {2}leaky_service\.c:\d+/);
  assert.match(stdout, /held .* when it ended[^]*smallest steady leak/);
});

test('memory freed only on the way out is a leak, named past its wrapper', () => {
  const { leaks } = heapprofJson(['leaks', tidy]);
  assert.deepEqual(leaks.map((leak) => [leak.function, leak.freed_at_exit]), [['remember', true]]);
  assert.equal(leaks[0].stack.at(-1), 'xmalloc');
  assertNear(leaks[0].live, 75 * MIB, 0.3, 'live');
});

test('finds the leak of a running process, and again once it is killed', async () => {
  const folder = scratch();
  const child = await startUntilIdle([habits, 'idle'], folder);
  assert.deepEqual(leaking(String(child.pid)), ['remember']);
  child.kill('SIGKILL');
  await child.ended;
  assert.deepEqual(leaking(recordingsIn(folder)[0]), ['remember']);
});

test('a series of snapshots, in any order, shows the same leak', () => {
  const folder = scratch();
  const snapshots = ['late', 'early', 'midway'].map((at, index) => {
    const path = join(folder, `${index}.heapprof`);
    assert.equal(heapprof(['snapshot', service, '--at', at, '-o', path]).status, 0);
    return path;
  });
  assert.deepEqual(leaking(...snapshots), ['remember_session']);
  assert.match(heapprof(['leaks', ...snapshots.slice(1)]).stdout, /at least 3 snapshots/);
});

test("another profiler's numbered files are a series too", () => {
  const folder = scratch();
  const files = [1, 10, 11, 12, 2, 3, 4, 5, 6, 7, 8, 9].map((n) =>
    fileWith(`main;keep ${n * 5 * MIB}\nmain;cache ${Math.min(n, 4) * 30 * MIB}\n`, `heap.${n}.folded`, folder));
  const report = heapprofJson(['leaks', ...files]);
  assert.deepEqual(report.leaks.map((leak) => leak.function), ['keep']);
  assertNear(report.leaks[0].bytes_per_second, 5 * MIB, 1e-6, 'growth for each file');
  assert.equal(report.undated, true);
});

test('a gate that passes says so if it could not see down to its limit', () => {
  const warns = (limit) => /a leak of under .* may have been missed/.test(heapprof(['leaks', healthy, '--fail-above', limit]).stderr);
  assert.deepEqual([warns('1K'), warns('1G')], [true, false]);
});

test('--fail-above exits 1 above the limit, 0 below it and 2 for a run too short to judge', () => {
  const status = (...args) => heapprof(['leaks', ...args]).status;
  assert.equal(status(service, '--fail-above', '50M'), 1);
  assert.equal(status(service, '--fail-above', '200M'), 0);
  assert.equal(status(healthy, '--fail-above', '0'), 0);
  assert.equal(status(service, '--fail-above', 'lots'), 2);
  assert.equal(status(service, '--at', '0.5s', '--fail-above', '1G'), 2);
  assert.match(heapprof(['leaks', service, '--at', '0.5s']).stdout, /too short to judge/);
});

test('a suppression matches any function, source file or module of the stack', () => {
  for (const pattern of ['remember', '^xmalloc$', 'tidy*exit', 'habits.c', '/habits$', 'remember(int)']) {
    const report = heapprofJson(['leaks', tidy, '--suppress', fileWith(`leak:${pattern}\n`), '--fail-above', '0']);
    assert.deepEqual([report.leaks.length, report.suppressed.length], [0, 1], pattern);
  }
  assert.deepEqual(leaking(tidy, '--suppress', fileWith('leak:^member\nleak:answer\n')), ['remember']);
});

test('a suppression file reads the same however it was saved', () => {
  const text = '# known\r\n\r\n  leak:remember$ \r\n';
  for (const bytes of [text, `\ufeff${text}`, Buffer.from(`\ufeff${text}`, 'utf16le'), text.trim()])
    assert.deepEqual(leaking(tidy, '--suppress', fileWith(bytes)), []);
});

test('a bad suppression is refused by file and line', () => {
  const { status, stderr } = heapprof(['leaks', tidy, '--suppress', fileWith('leak:a\n\nrace:b\n')]);
  assert.equal(status, 2);
  assert.match(stderr, /leaks\.supp:3: expected leak:PATTERN/);
});
