// Growth in every part of a process: what `leaks`, its gate and `explain` make of it.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { recordSoon } from '../support/habits.mjs';
import { MIB, assertNear, heapprof, heapprofJson, root, scratch } from '../support/harness.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';

const program = compileScripted('tests/programs/analysis/growing.c', ['-fno-optimize-sibling-calls']);
const MAPPINGS = ['anonymous', 'sysv', 'memfd', 'zero'];

// In two batches, which take less memory.
const recordings = {};
const recordAll = (names) => Promise.all(names.map(async (name) => {
  const argv = name === 'python' ? ['/usr/bin/python3', join(root, 'tests/programs/analysis/small_objects.py')] : [program, name];
  recordings[name] = await recordSoon(argv, { HEAPPROF_INTERVAL: '128K' });
}));
await recordAll([...MAPPINGS, 'ring', 'unseen', 'arena', 'python']);
await recordAll(['then-quiet', 'late', 'vector', 'queue', 'cache', 'filling', 'buffer', 'stops']);

const gate = (name, ...more) => heapprof(['leaks', recordings[name], '--fail-above', '10M', ...more]);

function onlyLeak(name, culprit, bytes = 100 * MIB) {
  const { status, stdout } = gate(name, '--json');
  const report = JSON.parse(stdout);
  assert.deepEqual([status, report.leaks.map((leak) => leak.function), report.undecided], [1, [culprit], []], gate(name).stdout);
  assertNear(report.growth, bytes, 0.25, `${name}'s growth`);
  return report.leaks[0];
}

test('a leak of mappings is put down to its function once, however they are made', () => {
  for (const name of MAPPINGS) assert.equal(onlyLeak(name, 'new_frame').heap, 'mmap');
  const [finding] = heapprofJson(['explain', recordings.sysv]).findings;
  assert.deepEqual([finding.rule, finding.function], ['leak', 'new_frame']);
});

test('mappings whose pages were given back are no leak', () => {
  assert.equal(gate('ring').status, 0, gate('ring').stdout);
});

test("an interpreter's small objects fail the gate", () => {
  assert.equal(gate('python').status, 1);
  assertNear(heapprofJson(['leaks', recordings.python]).growth, 100 * MIB, 0.25);
});

test('growth that no function explains fails the gate, with a cause and a next step', () => {
  assert.match(onlyLeak('unseen', '[unexplained]').cause, /raw system calls/);
  assert.match(onlyLeak('arena', '[pages of earlier mappings]').next_step, /--heap mmap/);
  const { stdout } = heapprof(['explain', recordings.unseen]);
  assert.match(stdout, /resident memory grows steadily/);
  assert.doesNotMatch(stdout, /nothing (stands out|keeps growing)/i);
});

test("a leak's own sampling error is no second leak, below an earlier peak", async () => {
  // With this seed the samples show two thirds of it.
  const recording = await recordSoon([program, 'after-spike'], { HEAPPROF_INTERVAL: '2M', HEAPPROF_SEED: '3' });
  const { leaks, undecided } = heapprofJson(['leaks', recording]);
  assert.deepEqual([...leaks, ...undecided].map((leak) => leak.function), ['keep_after_spike']);
});

test('a leak is found though quiet follows it, or far more work comes before it', () => {
  const quiet = onlyLeak('then-quiet', 'leak');
  const { duration } = heapprofJson(['leaks', recordings['then-quiet']]);
  assert.ok(quiet.until < duration - 1, 'its rate is that of the time in which it worked');
  const late = onlyLeak('late', 'late_leak');
  assert.ok(late.since > late.until / 3, `it began at ${late.since} of ${late.until} s`);
});

test('a vector that doubles and a queue that falls behind leak, with no old survivors', () => {
  onlyLeak('vector', 'append', 112 * MIB);
  onlyLeak('queue', 'enqueue');
});

test('a full cache passes the gate, and one that is still filling is undecided', () => {
  assert.equal(gate('cache').status, 0, gate('cache').stdout);
  const { status, stdout, stderr } = gate('filling');
  assert.equal(status, 2, stdout);
  assert.match(stdout, /cannot tell[^]*fill_slowly[^]*ever more slowly/);
  assert.match(stderr, /may or may not be a leak/);
  assert.equal(heapprof(['leaks', recordings.filling, '--fail-above', '1G']).status, 0);
  assert.ok(heapprofJson(['explain', recordings.filling]).findings.some(({ rule }) => rule === 'undecided'));
});

test('even growth that stops dead while other work goes on is undecided, all of it', () => {
  const { status, stdout } = gate('stops', '--json');
  assert.equal(status, 2);
  assertNear(JSON.parse(stdout).undecided_growth, 60 * MIB, 0.25);
});

test('a buffer that is most of the way to being written is undecided', () => {
  const { status, stdout } = gate('buffer', '--json');
  assert.deepEqual([status, JSON.parse(stdout).undecided.map((growth) => growth.function)], [2, ['[pages of earlier blocks]']]);
});

test('what the selectors or the input leave out is not called healthy', () => {
  const narrowed = gate('unseen', '--heap', 'malloc').stdout;
  assert.match(narrowed, /no leaks found among the sampled functions[^]*resident memory was not checked/);
  assert.equal(heapprofJson(['leaks', recordings.unseen, '--focus', 'answer']).resident_growth, null);
});

test('a series of snapshots shows the growth that no function explains', () => {
  const folder = scratch();
  for (const at of [30, 65, 100]) heapprof(['snapshot', recordings.unseen, '--at', `${at}%`, '-o', join(folder, `${at}.heapprof`)]);
  assert.deepEqual(heapprofJson(['leaks', folder]).leaks.map((leak) => leak.function), ['[unexplained]']);
});
