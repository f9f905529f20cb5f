// Allocators that report their blocks through heapprof.h.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { attach, detach, ready } from '../support/attach.mjs';
import { recordSoon } from '../support/habits.mjs';
import { MIB, assertNear, compile, folded, heapprof, heapprofJson, mustRun, record, scratch, selfOf } from '../support/harness.mjs';
import { compileScripted, compileScriptedRust } from '../support/scripted_clock.mjs';

const pools = compileScripted('tests/programs/pools.c');
const EXACT = { HEAPPROF_INTERVAL: '1' };
const LEAKED = 1500 * 32 * 1000;
const BACKINGS = ['malloc', 'large', 'mmap', 'reserved', 'static'];

function recorded(argv, env = EXACT) {
  const result = record(argv, { env });
  assert.equal(result.status, 0, result.stderr);
  return result.recording;
}

const top = (input, metric, ...options) => heapprofJson(['top', input, '--metric', metric, ...options]);
const selves = (table, ...names) => names.map((name) => selfOf(table, name));
const leaksIn = (input) => heapprofJson(['leaks', input]).leaks;

function assertMix(input, times = 1) {
  const names = ['keep', 'free_each', 'reset_all', 'plain_malloc', 'refill'];
  assert.deepEqual(selves(top(input, 'alloc'), ...names), [1e6, 2e5, 3e5, 1e5, 0].map((bytes) => times * bytes));
  assert.deepEqual(selves(top(input, 'live'), ...names), [1e6, 0, 0, 1e5, 0].map((bytes) => times * bytes));
}

const mix = recorded([pools, 'mix']);

test('blocks go to their callers, are released singly or together, and hide their chunks', () => {
  assertMix(mix);
  assert.equal(top(mix, 'live', '--heap', 'pool').total, 1e6);
  assert.equal(selfOf(top(mix, 'live', '--heap', 'malloc'), 'refill'), 380 * 4096);
  assert.match(heapprof(['top', mix]).stdout, /the 1\.48 MiB of chunks/);
  const mapped = recorded([pools, 'mix', 'mmap']);
  assert.equal(top(mapped, 'live', '--heap', 'pool,mmap').total, 1e6);
  assert.equal(selfOf(top(mapped, 'live', '--heap', 'mmap'), 'refill'), 12 * MIB);
});

test('exports, snapshots, info and diff count the memory once', () => {
  const { total } = top(mix, 'live');
  assertNear(total, 1.1e6, 0.01);
  assert.equal(folded([mix, '--metric', 'live']).reduce((sum, { value }) => sum + value, 0), total);
  const [pprof, snapshot] = ['pools.pb.gz', 'pools.heapprof'].map((name) => join(scratch(), name));
  heapprof(['export', mix, '--format', 'pprof', '-o', pprof]);
  heapprof(['snapshot', mix, '-o', snapshot]);
  assert.equal(top(pprof, 'live').total, total);
  assertMix(snapshot);
  assert.equal(selfOf(top(snapshot, 'live', '--heap', 'malloc'), 'refill'), 380 * 4096);
  const [{ heaps }] = heapprofJson(['info', mix]).processes;
  assert.equal(heaps.malloc.live + heaps.pool.live, total);
  assert.doesNotMatch(heapprof(['diff', mix, '--from', 'start', '--metric', 'live']).stdout, /refill/);
});

test("a pool's chunks may be another pool's blocks, at the same address", () => {
  assertMix(recorded([pools, 'nested', 'large']));
});

test("a block may be malloc's too", () => {
  const input = recorded([pools, 'wrapper']);
  assert.deepEqual([[], ['--heap', 'pool'], ['--heap', 'malloc']].map((heap) => selfOf(top(input, 'live', ...heap), 'adopt')), [1e6, 1e6, 1e6]);
});

test('chunks are found when few of them, and none of their blocks, are sampled', () => {
  const input = recorded([pools, 'ahead'], { HEAPPROF_INTERVAL: '1M' });
  assert.ok(selfOf(top(input, 'live', '--heap', 'malloc'), 'made_ahead') > 5e6);
  assert.equal(selfOf(top(input, 'live', '--heap', 'malloc,pool'), 'made_ahead'), 0);
});

test('a release that was not reported is told of', () => {
  assert.match(heapprof(['top', recorded([pools, 'twice'])]).stderr, /heapprof_pool_reset is missing/);
  assert.equal(heapprof(['top', mix]).stderr, '');
});

test('what a pool leaves to malloc is owned by its caller too', () => {
  assert.equal(selfOf(top(recorded([pools, 'bypass', 'large']), 'live', '--blame'), 'both_sizes'), 8 + 4096 + 2 * MIB);
});

test("a reset leaves other threads' pools alone", () => {
  const input = recorded([pools, 'threads']);
  assert.deepEqual([selfOf(top(input, 'alloc'), 'keep'), ...selves(top(input, 'live'), 'keep', 'reset_all', 'refill')], [4e6, 3e6, 0, 0]);
});

test('a forked child has only its own blocks', () => {
  const { recordings, recording } = record([pools, 'fork'], { env: EXACT });
  const child = recordings.find((path) => path !== recording);
  assert.deepEqual([recording, child].map((input) => selves(top(input, 'live'), 'keep', 'refill')), [[3e5, 0], [5e6, 0]]);
});

test('the calls need no library, in a program at a fixed address or a static one', () => {
  const fixed = compile('tests/programs/pools.c', ['-no-pie', '-g0', '-flto', '-Wl,--gc-sections']);
  for (const program of [pools, fixed, compile('tests/programs/pools.c', ['-static'])]) mustRun([program, 'mix']);
  assert.equal(top(recorded([fixed, 'mix']), 'live', '--heap', 'pool').total, 1e6);
});

test('each attach sees the blocks from then on', { skip: process.arch !== 'x64' }, async () => {
  const child = await ready([pools, 'lines']);
  for (let round = 0; round < 2; round++) {
    const input = attach(child.pid, ['--interval', '1']);
    await child.ask();
    detach(child.pid);
    await child.ask();
    assertMix(input);
  }
});

test('a leak in a pool is one leak, whatever the pool is carved from', async () => {
  for (const input of await Promise.all(BACKINGS.map((backing) => recordSoon([pools, 'leak', backing], { HEAPPROF_INTERVAL: '64K' })))) {
    const leaks = leaksIn(input);
    assert.deepEqual(leaks.map((leak) => [leak.function, leak.heap]), [['keep', 'pool']]);
    assertNear(leaks[0].live, LEAKED, 0.15);
    assertNear(top(input, 'live').total, LEAKED, 0.15);
    assert.equal(heapprofJson(['diff', input, '--from', 'start']).owners[0].name, 'keep');
    assert.deepEqual(heapprofJson(['explain', input]).findings.map((finding) => [finding.rule, finding.function]), [['leak', 'keep']]);
  }
});

test('a pool that releases its blocks but loses their chunks leaks too', async () => {
  const input = await recordSoon([pools, 'chunks'], { HEAPPROF_INTERVAL: '64K' });
  const leaks = leaksIn(input);
  assert.deepEqual(leaks.map((leak) => leak.function), ['refill']);
  assertNear(leaks[0].live, 1500 * 8 * 4096, 0.15);
  assert.match(heapprof(['explain', input]).stdout, /A pool keeps taking memory in refill/);
  const gate = heapprof(['diff', mix, input, '--metric', 'peak', '--fail-above', '20M']);
  assert.equal(gate.status, 1);
  assert.match(gate.stdout, /MiB +refill/);
  assert.ok(heapprofJson(['diff', input, recorded([pools, 'idle'])]).total < -20 * MIB);
});

test('a full pool is its blocks, and an emptied one is its chunks', async () => {
  const scenes = [['full', 'mmap'], ['emptied', 'mmap'], ['emptied', 'large']];
  const inputs = await Promise.all(scenes.map((scene) => recordSoon([pools, ...scene])));
  const found = inputs.map((input) => heapprofJson(['explain', input]).findings
    .filter(({ rule }) => rule !== 'undecided').map((finding) => `${finding.rule} ${finding.function}`).sort());
  assert.deepEqual(found, [['hog keep'], ['peak keep', 'pool refill'], ['peak keep', 'pool refill']]);
});

test('the examples in C++ and Rust each show their one leak', async () => {
  const rust = compileScriptedRust('examples/global_alloc.rs', ['-O', '-D', 'warnings']);
  for (const input of await Promise.all([rust, compileScripted('examples/arena.cpp')].map((program) => recordSoon([program], { HEAPPROF_INTERVAL: '64K' })))) {
    const leaks = leaksIn(input);
    assert.deepEqual(leaks.map((leak) => [leak.function.replace(/.*::/, ''), leak.heap]), [['open_session', 'pool']]);
    assertNear(top(input, 'peak').total, 6e7, 0.15);
  }
});
