// Metrics, moments, filters and merging, on recordings of every block of a known program.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { MIB, compile, folded, heapprof, heapprofJson, record, scratch, selfOf } from '../support/harness.mjs';

const program = compile('tests/programs/reading/phases.c');
const recordWith = (tags, folder) => record([program], { folder, env: { HEAPPROF_INTERVAL: '1', HEAPPROF_TAGS: tags } });
const { recording } = recordWith('');
const fleet = scratch();
const ranks = ['rank=0,zone=east', 'rank=1,zone=east', 'rank=2,zone=west'].map((tags) => recordWith(tags, fleet).recording);

// The self of load, spike and serve.
function sites(args, inputs = [recording]) {
  const top = heapprofJson(['top', ...inputs, ...args]);
  return ['load', 'spike', 'serve'].map((name) => selfOf(top, name));
}

function assertRefused(args, pattern) {
  const { status, stdout, stderr } = heapprof(['top', ...args]);
  assert.deepEqual([status, stdout], [2, '']);
  assert.match(stderr, pattern);
}

test('each metric gives its exact figures', () => {
  assert.deepEqual(sites([]), [1e6, 5e6, 1e5]);
  assert.deepEqual(sites(['--metric', 'live']), [1e6, 0, 1e5]);
  assert.deepEqual(sites(['--metric', 'peak']), [1e6, 5e6, 0]);
  assert.deepEqual(sites(['--metric', 'alloc-count']), [100, 50, 2]);
  assert.deepEqual(sites(['--metric=live-count']), [100, 0, 2]);
});

test('the JSON is sorted, adds up, gives places, and has no error when exact', () => {
  const top = heapprofJson(['top', recording]);
  const selves = top.functions.map(({ self }) => self);
  assert.equal(top.metric, 'alloc');
  assert.deepEqual(selves, [...selves].sort((a, b) => b - a));
  assert.equal(selves.reduce((a, b) => a + b), top.total);
  assert.ok(top.functions.every(({ error }) => error === 0));
  assert.match(`${top.functions[0].name} ${top.functions[0].file}:${top.functions[0].line}`, /^spike .*phases\.c:\d+$/);
  assert.equal(top.functions.find(({ name }) => name === 'work').total, 1e5);
});

test('--at takes marks, the peak and every spelling of the ends', () => {
  assert.deepEqual(sites(['--at', 'loaded']), [1e6, 0, 0]);
  assert.deepEqual(sites(['--at', 'calm']), [1e6, 5e6, 0]);
  assert.deepEqual(sites(['--at', 'peak', '--metric', 'live']), [1e6, 5e6, 0]);
  assert.deepEqual(sites(['--at', 'loaded', '--metric', 'peak']), [1e6, 0, 0]);
  for (const when of ['start', '0%', '0s']) assert.deepEqual(sites(['--at', when]), [0, 0, 0], when);
  for (const when of ['end', '100%', '-0s']) assert.deepEqual(sites(['--at', when]), [1e6, 5e6, 1e5], when);
});

test('a time that is wrong or outside the run is refused with the way out', () => {
  assertRefused([recording, '--at', 'laoded'], /neither a time nor a mark\n.*Did you mean 'loaded'/);
  assertRefused([recording, '--at', '10h'], /after the end of the recording/);
  assertRefused([recording, '--at', '-10h'], /before the start/);
  assertRefused([recording, '--at', '1999-01-01T00:00:00Z'], /before the start/);
  assertRefused([recording, '--at', '150%'], /between 0% and 100%/);
});

test('mappings are shown apart from the malloc heap', () => {
  assert.equal(selfOf(heapprofJson(['top', recording]), 'map'), 0);
  const mapped = heapprofJson(['top', recording, '--heap', 'mmap']);
  assert.deepEqual([selfOf(mapped, 'map'), selfOf(mapped, 'load')], [MIB, 0]);
  assert.deepEqual(sites(['--heap', 'mmap,malloc']), [1e6, 5e6, 1e5]);
  assert.match(heapprof(['top', recording, '--heap', 'java']).stderr, /nothing of the selected heap/);
});

test('--focus, --ignore, --thread and --tag filter whole stacks', () => {
  assert.deepEqual(sites(['--focus', '^(work|load)$']), [1e6, 0, 1e5]);
  assert.deepEqual(sites(['--focus', '^main$', '--ignore', 'spi']), [1e6, 0, 0]);
  assert.deepEqual(sites(['--thread', '^worker$']), [0, 0, 1e5]);
  assert.deepEqual(sites(['--tag', 'tenant=b']), [0, 0, 7e4]);
  assert.match(heapprof(['top', recording, '--focus', 'nowhere']).stderr, /no stack passes/);
  assertRefused([recording, '--focus', 'operator('], /--focus: .* not a regular expression/);
});

test('threads and labels are frames only when --by asks', () => {
  const served = (args) => folded([recording, '--focus', '^serve$', ...args]).filter(({ frames }) => frames.at(-1) === 'serve');
  assert.deepEqual(served([]).map(({ value }) => value), [1e5]);
  assert.ok(!served([])[0].frames.some((name) => /worker|tenant/.test(name)));
  assert.deepEqual(served(['--by', 'tenant']).map(({ frames, value }) => [frames[0], value]), [['tenant=a', 3e4], ['tenant=b', 7e4]]);
  assert.equal(served(['--by', 'thread'])[0].frames[0], 'thread=worker');
});

test('a folder is merged, and its processes are picked and split by tag', () => {
  assert.deepEqual(sites([], [fleet]), [3e6, 15e6, 3e5]);
  assert.deepEqual(sites(['--tag', 'zone=east'], [fleet]), [2e6, 10e6, 2e5]);
  assert.deepEqual(sites(['--tag', 'zone=east', '--tag', 'tenant=a'], [fleet]), [0, 0, 6e4]);
  const groups = (key) => heapprofJson(['top', fleet, '--by', key, '--focus', '^load$']).groups.map(({ value, total }) => [value, total]);
  assert.deepEqual(groups('zone'), [['east', 2e6], ['west', 1e6]]);
  assert.deepEqual(groups('program'), [['phases', 3e6]]);
  assert.equal(groups('pid').length, 3);
  assert.equal(groups('host').length, 1);
  assertRefused([fleet, '--by', 'rnak'], /Did you mean 'rank'/);
  assertRefused([fleet, '--tag', 'zone=north'], /no input has zone=north\n.*east, west/);
  assertRefused([fleet, '--tag', 'zone=west', '--tag', 'rank=0'], /no process has all/);
});

test('merged runs align by the wall clock, so spikes that did not overlap do not add up', () => {
  assert.equal(sites(['--metric', 'peak'], [fleet])[1], 5e6);
  assert.deepEqual(sites(['--at', 'loaded'], [fleet]), [3e6, 10e6, 2e5]);
});

test('an ISO time picks a moment, in any zone', () => {
  const before = recordWith('').recording;
  // A process's start is never taken for earlier than it was, so this lies between the two runs.
  const between = Date.now() + 1;
  while (Date.now() <= between);
  const after = recordWith('').recording;
  const inIndia = new Date(between + 5.5 * 3600_000).toISOString().replace('Z', '+05:30');
  for (const when of [new Date(between).toISOString(), inIndia])
    assert.deepEqual(sites(['--at', when], [before, after]), [1e6, 5e6, 1e5], when);
});

test('a file counts once, however it is named', () => {
  const link = join(scratch(), 'link');
  symlinkSync(ranks[0], link);
  assert.deepEqual(sites([], [fleet, ranks[0], link]), [3e6, 15e6, 3e5]);
});

test('in a folder, a bad file is a warning, a snapshot of a recording is left out, and other files are ignored', () => {
  const folder = scratch();
  copyFileSync(recording, join(folder, 'good.heapprof'));
  writeFileSync(join(folder, 'a-bad.heapprof'), 'HEAPPROF, but nothing like one');
  writeFileSync(join(folder, 'notes.txt'), 'main;load 5\n');
  assert.equal(heapprof(['snapshot', recording, '-o', join(folder, 'before.heapprof')]).status, 0);
  const { stderr } = heapprof(['top', folder]);
  assert.match(stderr, /warning: .*a-bad\.heapprof/);
  assert.match(stderr, /warning: .*before\.heapprof: left out/);
  assert.deepEqual(sites([], [folder]), [1e6, 5e6, 1e5]);
  assertRefused([recording, join(folder, 'a-bad.heapprof')], /a-bad\.heapprof/);
});

test('a folder with no recordings of its own stands for its subfolders', () => {
  const folder = scratch();
  assertRefused([folder], /no recordings in this folder/);
  for (const [index, path] of ranks.entries()) {
    mkdirSync(join(folder, `node${index}`));
    copyFileSync(path, join(folder, `node${index}`, 'same-name.heapprof'));
  }
  assert.deepEqual(sites([], [folder]), [3e6, 15e6, 3e5]);
});
