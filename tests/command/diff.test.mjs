import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { buildHabits, recordSoon } from '../support/habits.mjs';
import { MIB, assertNear, heapprof, heapprofJson, record, scratch, selfOf } from '../support/harness.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';

const habits = buildHabits();
const otherBuild = compileScripted('tests/programs/analysis/habits.c', ['-O0', '-no-pie']);
const small = record([habits, 'holder', '100']).recording;
const large = record([otherBuild, 'holder', '300']).recording;
const tidy = await recordSoon([habits, 'tidy-at-exit']);

test('two runs of one program have no significant change, in any metric', () => {
  const program = compileScripted('tests/workloads/known_sites.c');
  const runs = ['1', '2'].map((seed) => record([program], { env: { HEAPPROF_SEED: seed } }).recording);
  for (const metric of ['live', 'alloc', 'peak', 'alloc-count', 'live-count']) {
    const diff = heapprofJson(['diff', ...runs, '--metric', metric, '--fail-above', '0']);
    assert.deepEqual([diff.total, diff.functions], [0, []], metric);
    assert.notEqual(diff.before, diff.after, 'the runs were sampled alike');
  }
  assert.match(heapprof(['diff', ...runs]).stdout, /no significant change/);
});

test('different builds are matched by name, and changes are signed', () => {
  const diff = heapprofJson(['diff', small, large]);
  assert.equal(diff.metric, 'live');
  assert.deepEqual([diff.functions[0].name, diff.functions[0].caller], ['xmalloc', 'load']);
  assertNear(diff.functions[0].self, 200 * MIB, 0.2, 'growth');
  assertNear(diff.functions.find((entry) => entry.name === 'load').total, 200 * MIB, 0.2, 'growth below load');
  assert.equal(heapprofJson(['diff', large, small]).total, -diff.total);
});

test('--fail-above counts growth, and not shrinking', () => {
  assert.equal(heapprof(['diff', small, large, '--fail-above', '100M']).status, 1);
  assert.equal(heapprof(['diff', small, large, '--fail-above', '300M']).status, 0);
  assert.equal(heapprof(['diff', large, small, '--fail-above', '0']).status, 0);
});

test('two moments differ as their snapshots do, and as top says', () => {
  const folder = scratch();
  const moments = ['20%', '80%'];
  const snapshots = moments.map((at) => join(folder, `${parseInt(at)}.heapprof`));
  moments.forEach((at, i) => heapprof(['snapshot', tidy, '--at', at, '-o', snapshots[i]]));
  const [before, after] = moments.map((at) => heapprofJson(['top', tidy, '--metric', 'live', '--at', at]));
  const truth = selfOf(after, 'xmalloc') - selfOf(before, 'xmalloc');
  assertNear(selfOf(heapprofJson(['diff', tidy, '--from', '20%', '--to', '80%']), 'xmalloc'), truth, 1e-6);
  assertNear(selfOf(heapprofJson(['diff', ...snapshots]), 'xmalloc'), truth, 1e-6);
});

test('a finished program is compared before its clean-up, unless the end is asked for', () => {
  const [teardown, peak] = [['--metric', 'live', '--at', 'teardown'], ['--metric', 'peak']].map((args) => heapprofJson(['top', tidy, ...args]).total);
  assertNear(teardown, peak, 0.05);
  assert.equal(heapprofJson(['diff', small, tidy]).after, teardown);
  assert.match(heapprof(['diff', small, tidy]).stdout, /before clean-up/);
  assert.ok(heapprofJson(['diff', small, tidy, '--to', 'end']).after < peak / 10);
  assert.ok(heapprofJson(['diff', tidy, '--from', 'teardown']).total < -0.9 * teardown);
});

test('exact inputs show every change, largest growth first', () => {
  const folder = scratch();
  writeFileSync(join(folder, 'old.folded'), 'main;same 7\nmain;gone 30\nmain;grows 10\n');
  writeFileSync(join(folder, 'new.folded'), 'main;same 7\nmain;added 5\nmain;grows 19\n');
  const diff = heapprofJson(['diff', join(folder, 'old.folded'), join(folder, 'new.folded')]);
  assert.deepEqual(diff.functions.map(({ name, self, total }) => [name, self, total]),
    [['grows', 9, 9], ['added', 5, 5], ['main', 0, -16], ['gone', -30, -30]]);
  assert.equal(diff.growth, 14);
});

test('-o draws the change as a picture or a page', () => {
  const folder = scratch();
  for (const name of ['diff.svg', 'diff.html'])
    assert.equal(heapprof(['diff', small, large, '-o', join(folder, name)]).status, 0);
  assert.match(readFileSync(join(folder, 'diff.svg'), 'utf8'), /<svg[^]*xmalloc[^]*\+\d+ MiB/);
  assert.match(readFileSync(join(folder, 'diff.html'), 'utf8'), /^<!doctype html>/i);
});

test('bad usage says what is wrong', () => {
  for (const [args, message] of [
    [[small], /needs two inputs/],
    [[small, large, tidy], /give their folder/],
    [[tidy, '--from', '80%', '--to', '20%'], /later than --to/],
    [[small, large, '-o', 'diff.png'], /\.html or \.svg/],
  ]) {
    const { status, stderr } = heapprof(['diff', ...args]);
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});
