import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertNear, compile, folded, heapprof, heapprofJson, profiling, record, scratch, start, until } from '../support/harness.mjs';
import { lineOf, pythonSuite, recordScene, scenes } from '../support/python_suite.mjs';
import { steppedClock } from '../support/stepped_clock.mjs';
import { assertRequestsAreRecorded, webFolder } from '../support/wsgi.mjs';

const python = '/usr/bin/python3';

pythonSuite(python);

test("numpy's buffers belong to the user's function that asked for them", () => {
  const { recording } = recordScene(python, 'arrays', { HEAPPROF_INTERVAL: '16K' });
  const buffers = folded([recording, '--heap', 'malloc']).filter(({ value }) => value > 3e7);
  assert.match(buffers.map(({ frames }) => frames.join(';')).join('\n'), /;arrays;keep_frame;ones;.*_multiarray_umath/);
  const [owner] = heapprofJson(['top', recording, '--metric', 'peak', '--blame']).functions;
  assert.equal(owner.name, 'keep_frame');
  assertNear(owner.self, 500 * 240_000, 0.03);
});

test("the methods that dataclasses and namedtuple generate are not the user's own", () => {
  const { functions } = heapprofJson(['top', recordScene(python, 'records').recording, '--metric', 'peak', '--blame']);
  assert.deepEqual(functions.filter(({ name, self }) => self > 3e6 && name !== '[import]').map(({ name }) => name), ['keep_records']);
});

test('imports are no leak, even when they take the whole run', () => {
  const slowly = 'for name in "json asyncio decimal email.message unittest argparse logging http.client".split(): __import__(name); os.access("clock+200", 0)';
  const { recording } = record([python, '-c', `import os\n${slowly}`], { env: { ...steppedClock(), HEAPPROF_INTERVAL: '4K' } });
  assert.equal(heapprofJson(['top', recording, '--blame']).functions[0].name, '[import]');
  const { status, stdout } = heapprof(['leaks', recording, '--fail-above', '0']);
  assert.equal(status, 0, stdout);
});

async function recordLeak(scene, growth) {
  const folder = scratch();
  const server = start([python, scenes, scene], { env: profiling(folder, { ...steppedClock(), HEAPPROF_INTERVAL: '64K' }) });
  await until('the end of the work', () => server.output.stdout, 120);
  const leaks = () => heapprofJson(['leaks', folder]).leaks;
  assert.ok(leaks()[0]?.growth > growth, 'it is seen while the server runs');
  server.stdin.end();
  await server.ended;
  return { folder, leaks: leaks().map((leak) => [leak.function, leak.line, leak.heap]) };
}

test('a leak through the standard library is found in the function that keeps it, with its line', async () => {
  const { folder, leaks } = await recordLeak('leak', 6e7);
  assert.deepEqual(leaks, [['remember_request', lineOf('json.loads'), 'python']]);
  assert.equal(heapprof(['leaks', folder, '--fail-above', '10M']).status, 1);
  assert.match(heapprofJson(['explain', folder]).findings[0].fix, /^Find the list, dict or cache/);
});

test("a function is not accused of the tuples that another takes over from Python's free list", async () => {
  const { folder, leaks } = await recordLeak('recycle', 3e7);
  assert.deepEqual(leaks, [['keep_point', lineOf('(number, 1, 2, 3, 4)'), 'python']]);
  assert.match(heapprofJson(['explain', folder]).findings[0].evidence.join(), /by measure .* most likely end up in keep_point/);
});

test("each of gunicorn's workers records its own requests", () =>
  assertRequestsAreRecorded((address) => [python, '-m', 'gunicorn', '--workers', '2', '--preload', '--bind', address, '--chdir', webFolder, 'web:application']));

test('a Python that is not known gets native profiling and a note', () => {
  const { recording } = record([compile('tests/programs/python/unknown.c', ['-rdynamic'])]);
  const { stderr, stdout } = heapprof(['top', recording]);
  assert.match(stderr, /runs on Python, whose own heap is not seen.*does not know this build of Python 3\.99\.0/s);
  assert.match(stdout, /16\.0 MiB.*main/);
});

test('HEAPPROF_RUNTIMES=0 leaves Python alone', () => {
  const { recording } = recordScene(python, 'plain', { HEAPPROF_RUNTIMES: '0' });
  assert.deepEqual(Object.keys(heapprofJson(['info', recording]).processes[0].heaps).sort(), ['malloc', 'mmap']);
  assert.equal(heapprofJson(['leaks', recording]).unseen_runtime, 'Python');
});
