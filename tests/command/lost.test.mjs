// `heapprof run --lost`, and what `leaks` makes of it.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { MIB, assertNear, command, compile, heapprof, heapprofJson, recordingsIn, run, scratch, until } from '../support/harness.mjs';
import { bytesOf, holder, holdersOf, ready } from '../support/holders.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';

const tool = compile('tests/programs/holders/short_tool.c');

function runLost(argv, ...options) {
  const folder = scratch();
  return { folder, ...heapprof(['run', '--lost', '-o', folder, ...options, '--', ...argv]) };
}

const gate = (folder, ...args) => heapprof(['leaks', folder, '--fail-above', ...args]).status;

test('a short run lists each lost byte by function, and keeps its own output and status', () => {
  for (const options of [[], ['--allocator', 'jemalloc']]) {
    const { folder, status, stdout, stderr } = runLost([tool], ...options);
    assert.deepEqual([status, stdout], [3, 'done\n']);
    assert.match(stderr, /75 B lost in 3 blocks/);
    const { lost, lost_functions: functions } = heapprofJson(['leaks', folder]);
    assert.equal(lost, 75);
    assert.deepEqual(functions.map(({ name, bytes }) => [name, bytes]), [['count', 40], ['parse', 24], ['name', 11]]);
    assert.match(heapprof(['leaks', folder]).stdout, /count {2}short_tool\.c:\d+\n +lost +40 B in 1 block/);
  }
});

test('explain leads with what was lost, and says when it could not look', () => {
  const { findings } = heapprofJson(['explain', runLost([tool]).folder]);
  assert.deepEqual(findings.map(({ rule, bottleneck }) => [rule, bottleneck]),
    [['lost', 'count lost 40 B.'], ['lost', 'parse lost 24 B.'], ['lost', 'name lost 11 B.']]);
  assert.match(`${findings[0].file}:${findings[0].line}`, /short_tool\.c:[1-9]/);
  const folder = scratch();
  run([command, 'run', '--lost', '-o', folder, 'sh', '-c', 'kill -9 $$']);
  assert.match(heapprof(['explain', folder]).stdout, /More may be lost[^]*killed/);
});

test('blocks that grow and are lost are no cache, and a small loss through the same helper is named', () => {
  const { folder } = runLost([compileScripted('tests/programs/holders/one_helper.c')]);
  const [{ callers }] = heapprofJson(['leaks', folder]).lost_functions;
  assert.deepEqual(callers.map(({ bytes }) => bytes), [1000 * 5000, 40]);
  assert.match(heapprof(['leaks', folder]).stdout, /also +main > greet > make \(40 B\)/);
  const [leak, lost] = heapprofJson(['explain', folder]).findings;
  assert.deepEqual([leak.rule, lost.rule, lost.paths[0].stack], ['leak', 'lost', ['main', 'greet', 'make']]);
  assert.match(leak.cause, /last pointer/);
  assert.doesNotMatch(leak.evidence.join(), /cache/);
});

test('lost bytes count against the gate, less those that are suppressed', () => {
  const { folder } = runLost([tool]);
  assert.deepEqual([gate(folder, '74'), gate(folder, '75')], [1, 0]);
  const suppressions = join(scratch(), 'lsan.supp');
  writeFileSync(suppressions, 'leak:^count$\n');
  assert.equal(heapprofJson(['leaks', folder, '--suppress', suppressions]).lost, 35);
  assert.equal(gate(folder, '35', '--suppress', suppressions), 0);
  assert.equal(gate(runLost(['true']).folder, '0'), 0);
});

test('a brief child answers for its own blocks, and an ended thread holds none', () => {
  const { lost, lost_functions: functions } = heapprofJson(['leaks', runLost([tool, 'more']).folder]);
  assert.deepEqual([lost, bytesOf(functions, 'in_child'), bytesOf(functions, 'in_thread')], [1175, 1000, 100]);
});

test('a process that was killed was not looked at, and the gate says so', () => {
  const folder = scratch();
  assert.equal(run([command, 'run', '--lost', '-o', folder, 'sh', '-c', 'kill -9 $$']).signal, 'SIGKILL');
  assert.equal(gate(folder, '1M'), 2);
  assert.match(heapprof(['leaks', folder]).stdout, /cannot tell what was lost[^]*killed/);
});

test('it says of how many processes it speaks, and that there may be others', () => {
  const { folder } = runLost(['sh', '-c', '/bin/true; /bin/true; env -i /bin/true; :']);
  assert.equal(heapprofJson(['leaks', folder]).lost_processes, 3);
  assert.match(heapprof(['leaks', folder]).stdout, /was in 3 processes\. One that is static/);
});

test("Python's objects are found lost, or else the gate cannot tell", () => {
  const script = 'import ctypes\nfor i in range(1000): ctypes.pythonapi.Py_IncRef(ctypes.py_object(b"x" * (200 + i % 2)))';
  assertNear(heapprofJson(['leaks', runLost(['/usr/bin/python3', '-S', '-c', script]).folder]).lost_blocks, 1000, 0.1);
  const { folder } = runLost(['/usr/bin/python3', '-S', '-E', '-c', script]);
  assert.equal(gate(folder, '1M'), 2);
  assert.match(heapprof(['leaks', folder]).stdout, /PYTHONMALLOC=malloc/);
});

test("a leaked list, which Python's collector still points to, is no all-clear", () => {
  const script = (body) => ['/usr/bin/python3', '-S', '-c', `import ctypes, threading
def work():
    for i in range(1000): ${body}
thread = threading.Thread(target=work)
thread.start()
thread.join()`];
  const { folder } = runLost(script('ctypes.pythonapi.Py_IncRef(ctypes.py_object([i] * 100))'));
  assert.equal(gate(folder, '100K'), 2);
  assertNear(heapprofJson(['leaks', folder]).lost_possibly, 1000 * (56 + 800), 0.05);
  assert.match(heapprof(['leaks', folder]).stdout, /outlived\s+the\s+interpreter/);
  const mayBeLost = (argv) => heapprofJson(['leaks', runLost(argv).folder]).lost_possibly;
  assert.equal(mayBeLost(script('[i] * 100')), 0);
  assert.equal(mayBeLost(['/usr/bin/python3', '-c', 'pass']), 0);
});

test('globals that Python frees as it ends are not among those that may be lost', () => {
  const { folder } = runLost(['/usr/bin/python3', '-S', '-c', 'import time\nkept = [[i] * 100 for i in range(10000)]\ntime.sleep(0.5)']);
  for (const at of ['teardown', 'peak', 'end']) assert.equal(heapprofJson(['leaks', folder, '--at', at]).lost_possibly, 0);
});

test("a pool's blocks are not searched, and the gate says so", () => {
  const { folder } = runLost([compile('tests/programs/pools.c'), 'mix']);
  assert.deepEqual([gate(folder, '1G'), gate(folder, '1G', '--heap', 'malloc')], [2, 0]);
});

test('without --lost, nothing is said to be lost or not', () => {
  const folder = scratch();
  heapprof(['run', '-o', folder, tool]);
  assert.equal(heapprofJson(['leaks', folder]).lost, undefined);
});

test('holders and explain name the blocks that pin pages, not those that were freed', async () => {
  const folder = scratch();
  const child = await ready([command, 'run', '-o', folder, '--interval', '16K', compile('tests/programs/holders/pinned.c')], { env: { HEAPPROF_SEED: '1' } });
  try {
    const result = holdersOf(child);
    assertNear(bytesOf(result.pinning_functions, 'tiny_key'), 57.6 * MIB, 0.03);
    assertNear(holder(result, 'keys').pinned, 57.6 * MIB, 0.03);
    const finding = await until('the finding', () =>
      heapprofJson(['explain', ...recordingsIn(folder)]).findings.find(({ rule }) => rule === 'fragmentation'));
    assert.equal(finding.function, 'tiny_key');
    assert.match(finding.evidence.join(), new RegExp(`heapprof holders ${result.pid}`));
  } finally {
    child.kill('SIGTERM');
    await child.ended;
  }
});

test('a leak in a running process has holders for its next step', async () => {
  const folder = scratch();
  const child = await ready([command, 'run', '-o', folder, compile('tests/programs/holders/dripping.c')]);
  try {
    const { fix } = await until('the leak', () =>
      heapprofJson(['explain', ...recordingsIn(folder)]).findings.find(({ rule }) => rule === 'leak'));
    const [, pid] = fix.match(/heapprof holders (\d+)$/);
    await until('the same step from leaks', () => new RegExp(`next +heapprof holders ${pid}`).test(heapprof(['leaks', folder]).stdout));
    assert.equal(holdersOf(pid).holders[0].path[0], 'drops');
  } finally {
    child.kill('SIGTERM');
    await child.ended;
  }
});
