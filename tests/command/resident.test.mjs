// What is resident, by function, and what the verdicts make of it.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, readdirSync, truncateSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import {
  MIB, assertNear, command, compile, folded, heapprof, heapprofJson, mustRun, profiling, recordingsIn, root, scratch, selfOf, start, until,
} from '../support/harness.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';

const pages = compileScripted('tests/programs/resident/pages.c');
// What is watched from outside needs the watcher's clock.
const livePages = compile('tests/programs/resident/pages.c');
const mappings = compileScripted('tests/programs/resident/mappings.c');
const threads = compileScripted('tests/programs/resident/threads.c', ['-pthread']);

async function recorded(argv, env) {
  const folder = scratch();
  await start(argv, { env: profiling(folder, env) }).ended;
  return recordingsIn(folder)[0];
}

const WRITTEN = { load_rows: 80, map_arena: 24, every_fourth_page: 16, half_used: 8, reserve_table: 0, only_read: 0 };
const resident = (...words) => heapprofJson(['top', ...words, '--metric', 'resident', '-n', '0']);
const errorsOf = (figure) => Object.entries(WRITTEN).filter(([name, mib]) => Math.abs(figure(name) / MIB - mib) > 1 + mib / 10);
const errorsIn = (top) => errorsOf((name) => selfOf(top, name)).map(([name]) => `${name} has ${selfOf(top, name)}`);
const leaksOf = (recording) => heapprofJson(['leaks', recording]).leaks;
const gate = (recording) => heapprof(['leaks', recording, '--fail-above', '1M']).status;
const breakdown = (input) => heapprofJson(['info', input]).processes[0];

const MEANS = ['anon', 'sysv', 'memfd', 'zero'];
const [exited, killed, ring, lazyRing, leaky, huge, leftThreads, ...leakedMappings] = await Promise.all([
  ...[['mixed', 'exit'], ['mixed', 'kill'], ['ring', 'work'], ['lazy-ring', 'work'], ['leaks', 'work'], ['huge', 'work']].map((words) => recorded([pages, ...words])),
  recorded([threads, '16000']),
  ...MEANS.map((means) => recorded([mappings, means, '80'])),
]);

test('each function has the pages that it wrote, after an exit and after a kill', () => {
  assert.deepEqual(errorsIn(resident(exited)), []);
  assert.deepEqual(errorsIn(resident(killed)), []);
});

test("an allocator's mappings are not counted beside its blocks", async () => {
  const top = resident(await recorded([pages, 'mixed', 'exit'], { LD_PRELOAD: `${join(root, 'build/libheapprof.so')} libjemalloc.so.2` }));
  assert.deepEqual(errorsIn(top), []);
  assertNear(top.total, 128 * MIB, 0.05);
});

test('exports, snapshots and diffs give the same figures', () => {
  const stacks = folded([killed, '--metric', 'resident']);
  assert.deepEqual(errorsOf((name) => stacks.find(({ frames }) => frames.at(-1) === name)?.value ?? 0), []);
  const snapshot = join(scratch(), 'saved.heapprof');
  mustRun([command, 'snapshot', killed, '-o', snapshot]);
  assert.deepEqual(errorsIn(resident(snapshot)), []);
  assertNear(heapprofJson(['diff', killed, '--from', 'start', '--metric', 'resident']).after, resident(killed).total, 0.001);
});

test('an input that does not say what was resident is refused', () => {
  const { status, stderr } = heapprof(['top', join(root, 'tests/recordings/format-1.heapprof'), '--metric', 'resident']);
  assert.equal(status, 2);
  assert.match(stderr, /format-1\.heapprof: does not say which of its memory was resident/);
});

test('what was never written is not blamed', () => {
  for (const recording of [exited, killed])
    assert.deepEqual(heapprofJson(['explain', recording]).findings.filter((finding) => finding.function).map((finding) => `${finding.rule} ${finding.function}`), ['hog load_rows']);
});

test('what was given back is no leak', () => {
  for (const recording of [ring, lazyRing]) {
    assert.equal(gate(recording), 0);
    assert.deepEqual(heapprofJson(['explain', recording, '--heap', 'mmap']).findings, []);
    assertNear(selfOf(resident(recording), 'next_segment'), MIB, 0.5);
  }
  assertNear(breakdown(lazyRing).resident.parts.lazily_freed, 99 * MIB, 0.05);
});

test('a leak is forecast by the part that is written', () => {
  const written = Object.fromEntries(leaksOf(leaky).map((leak) => [leak.function, leak.resident_bytes_per_second / leak.bytes_per_second]));
  assert.deepEqual(Object.keys(written).sort(), ['quarter_written_leak', 'unwritten_leak']);
  assertNear(written.quarter_written_leak, 0.25, 0.15);
  assert.ok(written.unwritten_leak < 0.02);
});

test('leaked mappings of every kind are found, and counted once', () => {
  for (const recording of leakedMappings) {
    assert.deepEqual(leaksOf(recording).map((leak) => leak.function), ['new_frame']);
    assertNear(leaksOf(recording)[0].growth, 80 * MIB, 0.1);
    assert.equal(gate(recording), 1);
  }
});

test('leaked threads are counted, under the function that made them', () => {
  assert.deepEqual(leaksOf(leftThreads).map((leak) => [leak.function, Math.round(leak.threads / 10)]), [['never_ends', 10], ['never_joined', 10]]);
  assert.match(heapprofJson(['explain', leftThreads]).findings[0].bottleneck, /^never_ends leaks threads/);
});

test('the breakdown adds up, and agrees with the live heap beside it', () => {
  for (const recording of [exited, huge, leftThreads, lazyRing]) {
    const { resident: { parts, total, live_not_resident: absent }, heaps } = breakdown(recording);
    assert.equal(Object.values(parts).reduce((sum, part) => sum + part), total);
    assert.ok(Math.abs(parts.live_heap + absent - (heaps.malloc?.live ?? 0)) <= 1);
    assert.ok(parts.unexplained < 3 * MIB, `${parts.unexplained} bytes are unexplained`);
  }
});

test('huge pages are told, as far as this kernel grants them', () => {
  const granted = !readFileSync('/sys/kernel/mm/transparent_hugepage/enabled', 'utf8').includes('[never]');
  const { huge_pages: bytes, parts } = breakdown(huge).resident;
  if (granted) assertNear(bytes, parts.other_mappings, 0.05);
  else assert.ok(parts.other_mappings < 8 * MIB);
});

// Starts a scene under `run`, and resolves once it is idle.
async function idleUnderRun(scene, prefix = []) {
  const folder = scratch();
  const child = start([command, 'run', '-o', folder, '--', ...prefix, livePages, scene, 'idle', scratch()]);
  const pid = Number(await until('the program to idle', () => child.output.stdout.match(/idle (\d+)/)?.[1]));
  const recording = recordingsIn(folder).findLast((path) => path.includes(`/pages.${pid}.`));
  return { child, pid, folder, recording };
}

for (const [scene, prefix] of [['mixed'], ['child'], ['chroot', process.getuid() === 0 ? [] : ['unshare', '--map-root-user']]]) {
  test(`run keeps what it saw of an idle process that is then killed: ${scene}`, async () => {
    const { child, pid, folder, recording } = await idleUnderRun(scene, prefix);
    const beside = join(folder, `.${recording.split('/').at(-1)}.readings`);
    for (let size = 0, readings = 0; readings < 3; readings++)
      size = await until('another reading', () => statSync(beside, { throwIfNoEntry: false })?.size > size && statSync(beside).size);
    process.kill(pid, 'SIGKILL');
    await child.ended;
    assert.deepEqual(readdirSync(folder).filter((name) => !name.endsWith('.heapprof')), []);
    const copy = join(scratch(), 'copy.heapprof');
    copyFileSync(recording, copy);
    assert.ok(breakdown(copy).resident.total > 128 * MIB);
    // A page of zeros cannot be told from one that a fork shares.
    assert.deepEqual(errorsIn(resident(copy)).filter((error) => scene !== 'child' || !error.startsWith('only_read')), []);

    const bytes = readFileSync(copy);
    bytes[bytes.length - 20] ^= 1;
    writeFileSync(copy, bytes);
    assert.match(heapprof(['top', copy]).stderr, /its trailer fails its checksum/);
    truncateSync(copy, bytes.length - 5);
    assert.match(heapprof(['top', copy]).stderr, /cut short/);
  });
}

test('an idle process is probed when it is read, and serve keeps watching it', async () => {
  const folder = scratch();
  const child = start([livePages, 'mixed', 'idle'], { env: profiling(folder) });
  await until('the program to idle', () => child.output.stdout.includes('idle'));
  assert.deepEqual(errorsIn(resident(String(child.pid))), []);

  const server = start([command, 'serve', folder, '--listen', '127.0.0.1:0', '--metric', 'resident']);
  const address = await until('the server', () => server.output.stderr.match(/Serving on (http\S+)/)?.[1]);
  const metrics = await (await fetch(new URL('/metrics', address))).text();
  assert.ok(Number(metrics.match(/^heapprof_\w*resident\w*bytes\S* (\S+)$/m)[1]) > 128 * MIB);
});

test('what is written to a memfd and never mapped fails the gate, once', async () => {
  const program = compileScripted('tests/programs/resident/memory_files.c');
  const [one, many, closed, mapped] = await Promise.all(['one', 'many', 'closed', 'mapped'].map((way) => recorded([program, way])));
  for (const recording of [one, many]) {
    assert.deepEqual(leaksOf(recording).map((leak) => leak.function), ['[memory files]']);
    assertNear(leaksOf(recording)[0].growth, 80 * MIB, 0.3);
    assert.equal(gate(recording), 1);
  }
  assert.equal(gate(closed), 0);
  assert.deepEqual(leaksOf(mapped).map((leak) => leak.function), ['main']);
});
