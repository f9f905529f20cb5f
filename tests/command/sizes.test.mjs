// --by size, --by lifetime and --metric temporary.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { gunzipSync } from 'node:zlib';
import {
  MIB, assertNear, command, compile, folded, heapprof, heapprofJson, mustRun, profiling, recordingsIn, root, scratch, selfOf,
} from '../support/harness.mjs';

const program = compile('tests/programs/sizes.c', ['-pthread']);
const withFakeClock = compile('tests/programs/sizes.c', ['-pthread', '-rdynamic']);
const EXACT = { HEAPPROF_INTERVAL: '1' };

function recorded(argv, env) {
  const folder = scratch();
  mustRun(argv, { env: profiling(folder, { HEAPPROF_SEED: '7', ...env }) });
  return recordingsIn(folder)[0];
}

const exact = recorded([program, 'mix', '5000'], EXACT);
const sampled = recorded([program, 'mix', '3000000']);
const aged = recorded([withFakeClock, 'age', '2000'], EXACT);
const old = join(root, 'tests/recordings/format-1.heapprof');

const groupsOf = (input, by, focus, ...words) => heapprofJson(['top', input, '--by', by, '--focus', `^(${focus})$`, ...words]).groups;
const table = (groups, key = 'total') => Object.fromEntries(groups.map((group) => [group.value, group[key]]));
const OWN = 'bimodal|overlapping|regrown|handed_over';

function sizesOf(rounds) {
  const [large, tenth] = [rounds / 1000, rounds / 10];
  return [[24, 24, rounds - large], [1024, 1024, tenth], [1025, 1025, tenth], [2049, 4096, 3 * tenth], [100000, 100000, 100], [MIB, MIB, large]];
}

const temporariesOf = (rounds) => ({ bimodal: rounds, overlapping: rounds / 10, regrown: 3 * rounds / 10, handed_over: 0 });

test('an exact recording has every size, and a bin of one size says which', () => {
  const groups = groupsOf(exact, 'size', OWN);
  assert.deepEqual(groups.map(({ from, to, blocks }) => [from, to, blocks]), sizesOf(5000));
  assert.deepEqual(groups[3], {
    key: 'size', value: '2 to 4 KiB', total: 5250000, total_error: 0, from: 2049, to: 4096, bytes: 5250000, bytes_error: 0, blocks: 1500, blocks_error: 0, site: 'regrown',
  });
});

test('while the automatic interval grows, samples keep their sizes and the counts their errors', () => {
  const groups = groupsOf(sampled, 'size', OWN);
  assert.deepEqual(groups.map(({ from, to }) => [from, to]), sizesOf(3e6).map(([from, to]) => [from, to]));
  sizesOf(3e6).forEach(([size, , blocks], i) => assert.ok(Math.abs(groups[i].blocks - blocks) <= 2 * groups[i].blocks_error, `${groups[i].blocks} of ${size}`));
});

test('a temporary is the last block of the thread that frees or resizes it', () => {
  const [precise, estimated] = [exact, sampled].map((input) => heapprofJson(['top', input, '--metric', 'temporary']));
  for (const [name, count] of Object.entries(temporariesOf(5000))) assert.equal(selfOf(precise, name), count, name);
  for (const [name, count] of Object.entries(temporariesOf(3e6))) {
    const error = estimated.functions.find((row) => row.name === name)?.error ?? 0;
    assert.ok(Math.abs(selfOf(estimated, name) - count) <= 2 * error, `${name} has ${selfOf(estimated, name)}`);
  }
  assert.deepEqual(groupsOf(exact, 'size', 'overlapping', '--metric', 'temporary').map(({ from, total }) => [from, total]), [[1025, 500]]);
});

test('every command that takes a metric counts temporaries', () => {
  const words = [exact, '--metric', 'temporary', '--focus', '^bimodal$'];
  assert.deepEqual(folded(words).map(({ value }) => value), [5000]);
  assert.equal(heapprofJson(['diff', ...words, '--from', 'start']).after, 5000);
  assert.match(heapprof(['explain', ...words, '--from', 'start']).stdout, /bimodal allocated 5,000 more temporary blocks/);
  assert.match(heapprof(['live', ...words]).stdout, /TEMPORARY[^]*5,000/);
  const [svg, pprof] = ['out.svg', 'out.pb.gz'].map((name) => join(scratch(), name));
  mustRun([command, 'report', ...words, '-o', svg]);
  assert.match(readFileSync(svg, 'utf8'), /5,000 temporary blocks/);
  mustRun([command, 'export', ...words, '-o', pprof]);
  assert.ok(gunzipSync(readFileSync(pprof)).includes('temporary_objects'));
});

test('lifetimes add up to all that was allocated, with the blocks that are still alive', () => {
  assert.deepEqual(table(groupsOf(aged, 'lifetime', 'timed'), 'blocks'), { '1.0 s to 4.2 s': 1998, '16.8 s to 1 min 7 s': 1970, 'still alive': 2032 });
});

/* What is kept for good is 16 B a second, spread evenly. A bin's edge may be off by a quarter. */
function assertAges(input, seconds) {
  const groups = groupsOf(input, 'lifetime', 'timed', '--metric', 'live');
  assert.equal(groups.reduce((sum, { bytes }) => sum + bytes, 0), 16 * seconds + 2 * 200 + 30 * 3000);
  assert.equal(groups[0].from, 0);
  const older = groups.filter(({ from }) => from > 60);
  assert.ok(older.length >= 3);
  for (const { from, to, bytes } of older) assertNear(bytes, 16 * (Math.min(to, seconds) - from), 0.3, `from ${from} s`);
}

test('under a live metric they are the ages of what is live', () => {
  assertAges(aged, 2000);
  assert.deepEqual(table(groupsOf(aged, 'size', 'timed', '--metric', 'live-count', '--at', '100.5s')), { '16 B': 101, '200 B': 2, '2.93 KiB': 30 });
});

test('joining old ticks changes no size, lifetime or age', () => {
  const seconds = 5000, cap = 64 * 1024;
  const long = recorded([withFakeClock, 'age', String(seconds)], { ...EXACT, HEAPPROF_MAX_SIZE: String(cap) });
  assert.ok(readFileSync(long).length <= cap);
  assert.deepEqual(table(groupsOf(long, 'size', 'timed'), 'blocks'), { '16 B': seconds, '200 B': seconds, '2.93 KiB': seconds });
  assert.deepEqual(Object.values(table(groupsOf(long, 'lifetime', 'timed'), 'blocks')), [seconds - 2, seconds - 30, seconds + 32]);
  assertAges(long, seconds);
});

test('a mapping that was unmapped in part is not given a size that it no longer has', () => {
  const input = recorded([program, 'map', '0']);
  assert.deepEqual(table(groupsOf(input, 'size', 'mapped', '--heap', 'mmap')), { '1.00 MiB': MIB, '8.00 MiB': 8 * MIB });
  assert.deepEqual(table(groupsOf(input, 'size', 'mapped', '--heap', 'mmap', '--metric', 'live')), { '1.00 MiB': MIB, 'partly unmapped': 5 * MIB });
  assert.match(heapprof(['top', input, '--heap', 'mmap', '--metric', 'temporary']).stderr, /cannot be told on the mmap heap/);
  assert.match(heapprof(['top', exact, '--heap', 'malloc,mmap', '--metric', 'temporary']).stdout, /leaves out the mmap heap/);
});

test('the terminal gets bars with a mark for empty bins, and a stack export root frames', () => {
  const lines = heapprof(['top', exact, '--by', 'size', '--focus', '^bimodal$']).stdout.split('\n');
  const [small, large] = [/^ +24 B +4,995 █{10} +117 KiB +2\.2% ▎ +bimodal$/, /^1\.00 MiB +5 ▏ +5\.00 MiB +97\.8% █{10} bimodal$/].map((line) => lines.findIndex((text) => line.test(text)));
  assert.deepEqual([small, lines[small + 1].trim(), large], [3, '...', 5], lines.join('\n'));
  assert.deepEqual(folded([exact, '--by', 'size', '--focus', '^bimodal$']).map(({ frames, value }) => [frames[0], frames.at(-1), value]).sort(),
    [['size=1.00 MiB', 'bimodal', 5 * MIB], ['size=24 B', 'bimodal', 24 * 4995]]);
});

test('a tag of the same name comes first', () => {
  const tagged = recorded([program, 'mix', '10'], { HEAPPROF_TAGS: 'size=large' });
  assert.deepEqual(heapprofJson(['top', tagged, '--by', 'size']).groups.map(({ value }) => value), ['large']);
});

test('what cannot tell says so', () => {
  const [snapshot, stacks] = ['saved.heapprof', 'stacks.folded'].map((name) => join(scratch(), name));
  mustRun([command, 'snapshot', exact, '-o', snapshot]);
  writeFileSync(stacks, 'main;work 100\n');
  const refusals = [
    ...[old, snapshot, stacks].flatMap((input) => [
      [['top', input, '--by', 'size'], /: does not say the sizes of its blocks/],
      [['top', input, '--metric', 'temporary'], /: does not say which blocks were temporary/]]),
    ...[snapshot, stacks].map((input) => [['top', input, '--by', 'lifetime'], /not how long its blocks lived/]),
    [['top', old, '--by', 'lifetime', '--metric', 'live'], /format 1\.0 does not say how old/],
    [['top', exact, '--by', 'lifetime', '--metric', 'live-count'], /known in bytes, but not in objects/],
    [['leaks', exact, '--by', 'size'], /--by size is not for this command/],
  ];
  for (const [words, message] of refusals) {
    const { status, stderr } = heapprof(words);
    assert.equal(status, 2, words.join(' '));
    assert.match(stderr, message);
  }
  const { groups, total } = heapprofJson(['top', old, '--by', 'lifetime']);
  assert.equal(groups.reduce((sum, group) => sum + group.total, 0), total);
});

test('a finding names the sizes that there are, and counts the true temporaries', () => {
  const finding = heapprofJson(['explain', sampled, '--focus', '^bimodal$']).findings.find(({ rule }) => rule === 'churn');
  assert.match(finding.cause, /temporaries of 24 B and 1\.00 MiB and/);
  assert.match(finding.evidence[0], /blocks of 24 B \([\d,]{9}\) and 1\.00 MiB \([\d,]{5}\) were freed/);
  assert.match(finding.evidence.join('\n'), /About [\d,]{9} were temporary/);
});
