// The estimates and their errors against known truths, and who is charged for an allocation.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  MIB, compile, folded, heapprof, heapprofJson, mustRun, profiling, record, root, scratch, selfOf,
} from '../support/harness.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';

const EXACT = { env: { HEAPPROF_INTERVAL: '1' } };
const sum = (values) => values.reduce((a, b) => a + b, 0);

test('every known site is within 4 standard errors, allocated and live', () => {
  const interval = 512 * 1024;
  const { stdout, recording } = record([compile('tests/workloads/known_sites.c')]);
  const truths = stdout.trim().split('\n').map((line) => line.split(' '));
  assert.equal(truths.length, 7);
  for (const [column, metric] of [[1, 'alloc'], [2, 'live']]) {
    const top = heapprofJson(['top', recording, '--metric', metric]);
    for (const fields of truths) {
      const [truth, found] = [Number(fields[column]), selfOf(top, fields[0])];
      // The error of small blocks, which no other size exceeds.
      assert.ok(Math.abs(found - truth) <= 4 * Math.sqrt(interval * truth), `${fields[0]} ${metric}: ${found}`);
    }
    const huge = top.functions.find(({ name }) => name === 'one_huge_block');
    assert.deepEqual([huge.self, huge.error], [256 * MIB, 0]);
  }
});

test('over many seeds the mean has no bias, and the intervals hold the truth about 95% of the time', () => {
  const runs = 200;
  const [program, folder] = [compile('tests/programs/reading/few_samples.c'), scratch()];
  for (let seed = 1; seed <= runs; seed++) {
    const env = { HEAPPROF_SEED: `${seed}`, HEAPPROF_INTERVAL: '4096', HEAPPROF_TAGS: `seed=${seed}` };
    mustRun([program], { env: profiling(folder, env) });
  }
  const covered = [];
  for (const [site, metric, truth] of [
    ['rare', 'alloc', 8192],
    ['few', 'alloc', 24576],
    ['near_the_interval', 'alloc', 196608],
    ['near_the_interval', 'alloc-count', 48],
    ['many', 'alloc', 819200],
    ['many', 'live', 409600],
  ]) {
    const { groups } = heapprofJson(['top', folder, '--by', 'seed', '--focus', `^${site}$`, '--metric', metric]);
    // A run with no sample has no group, and counts as 0.
    const mean = sum(groups.map(({ total }) => total)) / runs;
    const spread = Math.sqrt(sum(groups.map(({ total }) => total ** 2)) / runs - mean ** 2);
    assert.ok(Math.abs(mean - truth) <= (4 * spread) / Math.sqrt(runs), `${site} ${metric}: mean ${mean}`);
    const hits = groups.map((group) => Number(Math.abs(group.total - truth) <= group.total_error));
    assert.ok(sum(hits) / hits.length >= 0.89, `${site} ${metric}: ${sum(hits)} of ${hits.length}`);
    covered.push(...hits);
  }
  const share = sum(covered) / covered.length;
  assert.ok(share >= 0.935 && share <= 0.985, `coverage is ${share}`);
});

test('the peak of a level, churning heap reads high, says so, and its error reaches the truth', () => {
  const program = compileScripted('tests/programs/reading/level_heap.c');
  for (const seed of ['1', '2', '3']) {
    const { recording } = record([program], { env: { HEAPPROF_INTERVAL: '64K', HEAPPROF_SEED: seed } });
    const top = heapprofJson(['top', recording, '--metric', 'peak']);
    assert.ok(top.total > 1.2 * 4 * MIB, `the test needs a biased peak, not ${top.total}`);
    assert.ok(top.total - top.total_error <= 4 * MIB);
    assert.ok(Math.abs(top.total - top.peak_excess - 4 * MIB) < 0.25 * 4 * MIB);
    if (seed === '1') assert.match(heapprof(['top', recording, '--metric', 'peak']).stdout, /reads high/);
  }
});

function assertCharged(recording, prefix, truths, [inWrapper, wrappedSize]) {
  const top = heapprofJson(['top', recording]);
  for (const [name, size] of Object.entries(truths)) assert.equal(selfOf(top, prefix + name), size, name);
  for (const { frames } of folded([recording])) assert.doesNotMatch(frames.at(-1), /operator new|__r(ust|dl)_|^malloc$/);
  assert.equal(selfOf(heapprofJson(['top', recording, '--blame']), prefix + inWrapper), wrappedSize);
}

for (const level of ['0', '2']) {
  test(`C++ at -O${level} is charged to the code that said new`, () => {
    const { recording } = record([compile('tests/programs/reading/every_new.cpp', [`-O${level}`, '-std=c++17'])], EXACT);
    const truths = { single: 1000, array: 2000, without_throwing: 3000, through_allocator: 4000, of_its_class: 5000, aligned: 6400 };
    assertCharged(recording, 'shop::', truths, ['in_vector', 700000]);
    assert.match(heapprof(['top', recording]).stdout, /std::.* from shop::in_vector \(every_new\.cpp:\d+\)\n/);
  });

  test(`Rust at opt-level ${level} is charged to the code that asked`, () => {
    const program = join(scratch(), 'asks');
    mustRun(['rustc', '-g', '-C', `opt-level=${level}`, join(root, 'tests/programs/reading/asks.rs'), '-o', program]);
    const truths = { boxed: 10000, zeroed: 20000, aligned: 30000, grown: 40000 };
    assertCharged(record([program], EXACT).recording, 'asks::', truths, ['in_vector', 50000]);
  });
}
