// Recordings that are bad, cut, old, piped or still being written.
import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  command, compile, heapprof, heapprofJson, mustRun, profiling, record, recordingsIn, root, scratch, selfOf, start, until,
} from '../support/harness.mjs';

const EXACT = { HEAPPROF_INTERVAL: '1' };
const phases = compile('tests/programs/reading/phases.c');
const { recording } = record([phases, 'kill'], { env: EXACT });
const bytes = readFileSync(recording);

function saved(contents) {
  const path = join(scratch(), 'input.heapprof');
  writeFileSync(path, contents);
  return path;
}

function changed(offset, change) {
  const copy = Buffer.from(bytes);
  copy[offset] = change(copy[offset]);
  return saved(copy);
}

async function running(argv, env = {}) {
  const folder = scratch();
  const child = start(argv, { env: profiling(folder, { ...EXACT, ...env }) });
  await until('the program to be ready', () => child.output.stdout.includes('ready'));
  return { child, path: recordingsIn(folder)[0] };
}

test('a missing, empty, foreign, damaged or newer file is named, with its cause and status 2', () => {
  const firstEntry = bytes.readUInt32LE(16);
  for (const [path, cause] of [
    [join(scratch(), 'missing'), /No such file/],
    [saved(''), /empty/],
    [phases, /is a program/],
    [saved(bytes.subarray(0, 40)), /cut short inside its header/],
    [changed(70, (byte) => byte ^ 1), /damaged: its header/],
    [changed(firstEntry + 1, (byte) => byte ^ 1), /damaged: an entry of its journal/],
    [changed(8, () => 7), /format version 7\.\d+, newer than/],
  ]) {
    const { status, stdout, stderr } = heapprof(['top', path]);
    assert.deepEqual([status, stdout], [2, ''], stderr);
    assert.ok(stderr.startsWith(`heapprof: ${path}: `), stderr);
    assert.match(stderr, cause);
  }
});

test('a killed process has lost nothing, and needs no warning', () => {
  const { stdout, stderr } = heapprof(['top', recording, '--json']);
  assert.equal(selfOf(JSON.parse(stdout), 'churn'), 500_000);
  assert.doesNotMatch(stderr, /cut short|damaged/);
});

test('a recording cut short gives what it holds, with a warning', () => {
  const { recording: finished } = record([phases], { env: EXACT });
  const whole = readFileSync(finished);
  const { status, stdout, stderr } = heapprof(['top', saved(whole.subarray(0, Math.floor(whole.length * 0.9))), '--json']);
  assert.equal(status, 0, stderr);
  assert.match(stderr, /warning: .*cut short/);
  assert.equal(selfOf(JSON.parse(stdout), 'load'), 1e6);
});

test('a recording of format 1 opens for ever', () => {
  const path = join(root, 'tests/recordings/format-1.heapprof');
  const total = (args) => heapprofJson(['top', path, ...args]).total;
  assert.equal(total(['--at', 'loaded']), 1e6);
  assert.equal(total(['--metric', 'peak']), 6e6);
  assert.equal(total(['--tag', 'tenant=b', '--metric', 'live']), 7e4);
  assert.equal(total(['--heap', 'mmap']), 1 << 20);
  assert.equal(total([]) - total(['--metric', 'live']), 5e6 + 5e5);
});

test('a recording of format 1.1 opens for ever', () => {
  const path = join(root, 'tests/recordings/format-1.1.heapprof');
  const total = (metric) => heapprofJson(['top', path, '--metric', metric]).total / 2 ** 20;
  assert.equal(total('live'), 300);
  assert.equal(total('alloc'), 500);
  assert.ok(Math.abs(total('resident') - 26) < 2);
  assert.equal(heapprofJson(['leaks', path]).leaks.length, 2);
});

// Its program kept 1,000 blocks of 24 bytes, freed 3,000 of 4,000 at once, and kept 750 of a pool's 1,000.
test('the sizes, temporary blocks and pools of format 1.1 open for ever', () => {
  const top = (...args) => heapprofJson(['top', join(root, 'tests/recordings/format-1.1-sizes-and-pools.heapprof'), ...args]);
  assert.deepEqual(top('--heap', 'malloc', '--by', 'size').groups.map((bin) => [bin.from, bin.blocks]), [[24, 1000], [4000, 3000]]);
  assert.equal(top('--metric', 'temporary').total, 3000);
  assert.equal(top('--heap', 'pool', '--metric', 'live').total, 750 * 64);
});

test('a recording can come down a pipe', () => {
  assert.equal(selfOf(heapprofJson(['top', '-'], { input: bytes }), 'load'), 1e6);
  const { stdout } = mustRun(['bash', '-c', '"$0" top --json <(cat "$1")', command, recording]);
  assert.equal(selfOf(JSON.parse(stdout), 'load'), 1e6);
});

test('a running process is found by its id, and by root also once its recording is deleted', async () => {
  const { child, path } = await running([phases, 'wait']);
  assert.equal(selfOf(heapprofJson(['top', `${child.pid}`, path]), 'load'), 1e6);
  assert.match(heapprof(['top', `${child.pid}`]).stdout, /^phases \(pid \d+, running\)/);
  rmSync(path);
  if (process.getuid() === 0) assert.equal(selfOf(heapprofJson(['top', `${child.pid}`]), 'load'), 1e6);
  else assert.match(heapprof(['top', `${child.pid}`]).stderr, /its recording was deleted/);
  child.stdin.end();
  assert.equal((await child.ended).status, 0);
  assert.match(heapprof(['top', `${child.pid}`]).stderr, /no such file or process/);
  const folder = scratch();
  writeFileSync(join(folder, `phases.${child.pid}.heapprof`), '');
  assert.match(heapprof(['top', `${child.pid}`], { cwd: folder }).stderr, /no such file or process\n.* name phases\.\d+\.heapprof instead/);
  assert.match(heapprof(['top', `${process.pid}`]).stderr, /is not being recorded/);
});

test('the id of `heapprof run` stands for its program', async () => {
  const child = start([command, 'run', '-o', scratch(), '--interval', '1', phases, 'wait']);
  await until('the program to be ready', () => child.output.stdout.includes('ready'));
  assert.equal(selfOf(heapprofJson(['top', `${child.pid}`]), 'load'), 1e6);
  child.stdin.end();
  await child.ended;
});

test('every reading of a busy writer is one consistent instant', async () => {
  const { child, path } = await running([compile('tests/programs/reading/lockstep.c')], { HEAPPROF_MAX_SIZE: '256K' });
  let previous = 0;
  for (let reading = 0; reading < 12; reading++) {
    const { stdout, stderr } = heapprof(['top', path, '--json', '--metric', 'alloc-count']);
    assert.doesNotMatch(stderr, /cut short|damaged|stopped/);
    const [first, second] = ['first', 'second'].map((name) => selfOf(JSON.parse(stdout), name));
    assert.ok(first - second === 0 || first - second === 1, `${first} and ${second}`);
    assert.ok(first >= Math.max(previous, 1000));
    previous = first;
  }
  assert.ok([0, 100, 300].includes(heapprofJson(['top', path, '--metric', 'live', '--focus', 'first|second']).total));
  child.stdin.end();
  await child.ended;
});
