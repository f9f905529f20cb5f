import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { hostname, release } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  MIB, assertNear, command, compile, heapprofJson, mustRun, profiling, record, recordingsIn, scratch, start, until,
} from '../support/harness.mjs';

const phases = compile('tests/programs/info/phases.c');
const resident = compile('tests/programs/info/resident.c');

const describe = (...args) => heapprofJson(['info', ...args]).processes[0];
const text = (...args) => mustRun([command, 'info', ...args]).stdout;
const sum = (values) => values.reduce((total, value) => total + value, 0);

async function startResident(sizes) {
  const folder = scratch();
  const child = start([resident, ...sizes.map(String)], { env: profiling(folder, { HEAPPROF_INTERVAL: '4K' }) });
  await until('the program', () => child.output.stdout.includes('ready'));
  return { child, recording: recordingsIn(folder)[0] };
}

function assertSplit({ total, parts }, expectedMib) {
  assert.equal(sum(Object.values(parts)), total);
  for (const [part, mib] of Object.entries(expectedMib))
    assert.ok(Math.abs(parts[part] - mib * MIB) < 3 * MIB, `${part} is not about ${mib} MiB: ${JSON.stringify(parts)}`);
}

test('it says what ran, where, and what each heap did', () => {
  const env = { HEAPPROF_INTERVAL: '1', HEAPPROF_TAGS: 'team=search' };
  const { recording, pid } = record([phases], { env, input: '\n\n' });
  const info = describe(recording);
  assert.deepEqual(
    [info.program, info.pid, info.executable, info.host, info.allocator, info.state, info.status, info.tags.team],
    ['phases', pid, phases, hostname(), 'glibc', 'exited', 0, 'search'],
  );
  assert.ok(info.kernel.includes(release()));
  assert.deepEqual(info.marks.map((mark) => mark.name), ['loaded']);
  const { alloc, live, peak, alloc_count: count, live_error: error } = info.heaps.malloc;
  assert.deepEqual([alloc, live, peak, count, error], [13e6, 5e6, 11e6, 4, 0]);
  assert.equal(describe(recording, '--at', 'loaded').heaps.malloc.live, 3e6);
  assert.equal(describe(recording, '--focus', 'grow').heaps.malloc.alloc, 2e6);

  const shown = text(recording);
  for (const expected of [/exited with status 0/, /team=search/, /loaded at/, /allocated +12\.4 MiB, in 4 blocks/, /peak +10\.5 MiB/])
    assert.match(shown, expected);
});

test('a process is running, and after SIGKILL has ended abruptly', async () => {
  const { child, recording } = await startResident([1, 0, 0, 0]);
  assert.match(text(String(child.pid)), /state +running/);
  child.kill('SIGKILL');
  await child.ended;
  assert.match(text(recording), /state +ended abruptly/);
});

test("resident memory is split into its parts, from /proc while it runs and from the allocator's figures after", async () => {
  const expected = { live_heap: 40, allocator_free: 24, other_mappings: 16, unexplained: 0 };
  const { child, recording } = await startResident([40, 24, 16, 0]);
  const running = describe(recording);
  assertNear(running.resident.total, readFileSync(`/proc/${child.pid}/status`, 'utf8').match(/VmRSS:\s*(\d+)/)[1] * 1024, 0.02);
  assertSplit(running.resident, expected);
  assert.equal(running.heaps.mmap.live, 16 * MIB);

  child.stdin.end();
  await child.ended;
  const ended = describe(recording).resident;
  assertSplit(ended, expected);
  assert.deepEqual(ended.estimated, []);
});

test('live bytes that were never written are not counted as resident', async () => {
  const { child, recording } = await startResident([8, 0, 0, 200]);
  const { resident: split } = describe(recording);
  assertSplit(split, { live_heap: 8, allocator_free: 0 });
  assertNear(split.live_not_resident, 200 * MIB, 0.02);
  assert.match(text(recording), /is not resident/);
  child.stdin.end();
  await child.ended;
});

test('a child names its parent', () => {
  // Far more than a brief process allocates, since that is an estimate and children are not seeded.
  const { folder, pid } = record(['sh', '-c', `${resident} 32 0 0 0; true`], { input: '' });
  const child = heapprofJson(['info', folder]).processes.find((entry) => entry.program === 'resident');
  assert.deepEqual([child.parent_program, child.parent_pid], ['sh', pid]);
  assert.match(text(child.file), new RegExp(`parent +sh \\(pid ${pid}\\)`));
});

test('a folder of hundreds gets a line each, and their sum', () => {
  const folder = scratch();
  for (let i = 0; i < 200; i++) mustRun([phases], { env: profiling(folder, { HEAPPROF_INTERVAL: '1' }), input: '' });
  const lines = text(folder).trimEnd().split('\n');
  assert.equal(lines.length, 202);
  assert.match(lines[1], /10\.5 MiB +2\.86 MiB +10\.5 MiB .* exited with status 0/);
  assert.match(lines.at(-1), /2\.05 GiB +572 MiB +10\.5 MiB .* in all 200/);
});

test("a user's text cannot steer the terminal", () => {
  const { recording } = record([phases, '\x1b[2J'], { env: { HEAPPROF_ARGS: '1', HEAPPROF_TAGS: 'a=\x1b[2J' }, input: '' });
  const shown = text(recording);
  assert.ok(shown.includes('[2J') && !shown.includes('\x1b'));
});

test('a profile that does not count bytes has one total and no heap', () => {
  const path = join(scratch(), 'cpu.folded');
  writeFileSync(path, 'main;a 1200\nmain;b 34\n');
  const shown = text(path);
  assert.match(shown, /total +1,234\n/);
  assert.doesNotMatch(shown, /malloc|blocks/);
});
