import assert from 'node:assert/strict';
import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  command, compile, heapprof, heapprofJson, mustRun, profiling, record, scratch, selfOf, start, until,
} from '../support/harness.mjs';
import { EVERY_BLOCK } from '../support/symbols.mjs';

const phases = compile('tests/programs/info/phases.c');

function snapshot(...args) {
  const path = join(scratch(), 'moment.snapshot');
  mustRun([command, 'snapshot', ...args, '-o', path]);
  return path;
}

const top = (path, metric, ...args) => heapprofJson(['top', path, '--metric', metric, ...args]);
const live = (path) => ['load', 'burst', 'grow'].map((name) => selfOf(top(path, 'live'), name));
const describe = (path) => heapprofJson(['info', path]).processes[0];

test('a snapshot gives the figures, errors and lines of its recording, without the binary', () => {
  const program = compile('tests/workloads/known_sites.c');
  const { recording } = record([program]);
  const figures = (path) =>
    ['alloc', 'live', 'alloc-count', 'live-count'].map((metric) =>
      top(path, metric).functions.map(({ name, self, total, error, file, line }) => ({ name, self, total, error, file, line })));
  const expected = figures(recording);
  assert.ok(expected[0][0].error > 0 && expected[0][0].line > 0);

  const path = snapshot(recording);
  rmSync(program);
  assert.deepEqual(figures(path), expected);
  assert.equal(heapprof(['top', path]).stderr, '');
  assert.equal(statSync(path).mode & 0o777, 0o600);
  assert.ok(statSync(path).size < 8192);
});

test('it keeps what identifies the run', () => {
  const env = { HEAPPROF_ARGS: '1', HEAPPROF_TAGS: 'team=search' };
  const { recording } = record([phases, "it's two words", ''], { env, input: '' });
  const [before, after] = [describe(recording), describe(snapshot(recording))];
  for (const key of ['program', 'pid', 'command', 'start', 'host', 'allocator', 'tags', 'interval', 'resident'])
    assert.deepEqual(after[key], before[key], key);
  assert.ok(Math.abs(after.duration - before.duration) < 1e-5);
  assert.equal(after.state, 'snapshot');
});

test('--at selects a mark or the peak', () => {
  const { recording } = record([phases], { env: EVERY_BLOCK, input: '\n' });
  assert.deepEqual(live(snapshot(recording, '--at', 'loaded')), [3e6, 0, 0]);
  assert.deepEqual(live(snapshot(recording, '--at', 'peak')), [3e6, 8e6, 0]);
  assert.deepEqual(live(snapshot(recording)), [3e6, 0, 1e6]);
});

test('all heaps are kept', () => {
  const { recording } = record([compile('tests/programs/info/resident.c'), '1', '0', '2', '0'], { env: EVERY_BLOCK, input: '' });
  assert.equal(top(snapshot(recording), 'live', '--heap', 'mmap').total, 2 << 20);
});

test('two snapshots of a running process differ by its growth', async () => {
  const child = start([phases], { env: profiling(scratch(), EVERY_BLOCK) });
  await until('the program', () => child.output.stdout.includes('ready'));
  const before = snapshot(String(child.pid));
  child.stdin.write('\n\n');
  await until('growth', () => child.output.stdout.match(/grown\s+grown/));
  const after = snapshot(String(child.pid));
  child.stdin.end();
  assert.equal((await child.ended).status, 0);
  const change = heapprofJson(['diff', before, after]);
  assert.deepEqual([change.total, selfOf(change, 'grow')], [2e6, 2e6]);
});

test('several processes become one, and their own tags become labels', () => {
  const folder = scratch();
  for (const [shard, input] of [['a', '\n'], ['b', '\n\n']])
    record([phases], { folder, input, env: { ...EVERY_BLOCK, HEAPPROF_TAGS: `shard=${shard}` } });
  const path = snapshot(folder);
  assert.deepEqual(live(path), [6e6, 0, 3e6]);
  assert.equal(selfOf(top(path, 'live', '--tag', 'shard=b'), 'grow'), 2e6);
});

test('a profile that needs several blocks comes back whole', () => {
  const { recording } = record([compile('tests/programs/info/many_stacks.c')], { env: EVERY_BLOCK });
  const path = snapshot(recording);
  assert.deepEqual([top(path, 'live').total, top(path, 'live-count').total], [8 << 16, 1 << 16]);
});

test('it replaces an earlier snapshot, and no other file', () => {
  const { recording } = record([phases], { input: '' });
  mustRun([command, 'snapshot', recording, '-o', snapshot(recording)]);
  const other = record([phases], { input: '' }).recording;
  const before = readFileSync(other);
  assert.equal(heapprof(['snapshot', recording, '-o', other]).status, 2);
  assert.deepEqual(readFileSync(other), before);
  assert.match(heapprof(['snapshot', recording]).stderr, /needs a file to write/);
});
