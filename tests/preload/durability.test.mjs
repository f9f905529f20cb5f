import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { KIB, MIB, assertNear, compile, heapprof, heapprofJson, library, mustRun, profiling, record, recordingsIn, root, run, scratch, selfOf, start, until } from '../support/harness.mjs';

const counting = compile('tests/programs/counting.c');
const EXACT = { HEAPPROF_INTERVAL: '1' };

function progressFile() {
  const path = join(scratch(), 'progress');
  writeFileSync(path, Buffer.alloc(8));
  return { path, read: () => Number(readFileSync(path).readBigUInt64LE()) };
}

test('a kill at any instant loses no sample, even while blocks are being merged', async () => {
  for (let round = 0; round < 30; round++) {
    const folder = scratch();
    const progress = progressFile();
    const env = profiling(folder, { ...EXACT, HEAPPROF_MAX_SIZE: round % 2 ? '128K' : '64M' });
    const child = start([counting, '7', '1000000000', progress.path], { env });
    if (round >= 4) await until('the first allocation', progress.read);
    await sleep((round * 7) % 40);
    child.kill('SIGKILL');
    await child.ended;
    if (recordingsIn(folder).length === 0 && progress.read() === 0) continue;
    const extra = heapprofJson(['top', folder]).total / 1000 - progress.read();
    assert.ok(extra === 0 || extra === 1, `round ${round}: ${extra} more samples than allocations`);
  }
});

test('other threads record while one waits for the disk, and no kill after that loses their samples', () => {
  const program = compile('tests/programs/slow_disk.c', ['-rdynamic']);
  for (let calls = 0; calls < 16; calls++) {
    const folder = scratch();
    const env = profiling(folder, { ...EXACT, LD_PRELOAD: join(root, 'build/tests/libfailing.so') });
    assert.equal(run([program, String(calls)], { env }).signal, 'SIGKILL');
    assert.equal(selfOf(heapprofJson(['top', folder, '--metric', 'live']), 'allocate_meanwhile'), 40 * 1000, `after ${calls} calls`);
  }
});

test('size follows stacks and time, not the number of allocations', () => {
  const { recording } = record([counting, '6', '1000000'], { env: { ...EXACT, LD_PRELOAD: library } });
  const seconds = heapprofJson(['info', recording]).processes[0].duration;
  assert.equal(heapprofJson(['top', recording]).total, 1e9);
  assert.ok(statSync(recording).size < 64 * KIB + (seconds * 100 + 10) * 8 * KIB, `${statSync(recording).size} bytes`);
});

test('past the limit on stacks, the rest is charged to [other] and the totals stay right', () => {
  const { recording } = record([counting, '14', '65536'], { env: { ...EXACT, HEAPPROF_MAX_SIZE: '256K' } });
  const top = heapprofJson(['top', recording]);
  assert.equal(top.total, 65536 * 1000);
  assert.equal(selfOf(top, 'branch'), (256 * KIB / 128) * 4 * 1000);
  assert.equal(selfOf(top, '[other]'), top.total - selfOf(top, 'branch'));
  assert.equal(heapprofJson(['top', recording, '--metric', 'live']).total, 8192 * 1000);
  assert.ok(statSync(recording).size <= 256 * KIB);
});

test('a month fits the cap, with its span, totals, peak, mark and last minutes', () => {
  const DAY = 86400;
  const STEP = 120;
  const month = compile('tests/programs/month.c', ['-rdynamic']);
  const { recording, stderr } = record([month, String(STEP)], { env: { ...EXACT, HEAPPROF_MAX_SIZE: '1M' } });
  assert.equal(stderr, '');
  assert.ok(statSync(recording).size <= MIB);
  const steps = (30 * DAY) / STEP;
  const all = heapprofJson(['top', recording]);
  assert.deepEqual(['leak', 'branch', 'spike'].map((name) => selfOf(all, name)), [steps * 1000, steps * 8000, 1024 * MIB]);

  const leaked = (when) => selfOf(heapprofJson(['top', recording, '--metric', 'live', '--at', when]), 'leak') / 1000;
  for (const day of [6, 15, 24]) assertNear(leaked(`${day * DAY}s`), (day * DAY) / STEP, 0.15, `day ${day}`);
  assert.equal(leaked('deploy'), (20 * DAY) / STEP);
  assert.equal(leaked('-150s'), steps - 1);
  const peak = heapprofJson(['top', recording, '--metric', 'peak']);
  assert.deepEqual([selfOf(peak, 'spike'), selfOf(peak, 'leak')], [1024 * MIB, ((10 * DAY) / STEP + 1) * 1000]);
});

test('whichever system call fails, once or for good, the host finishes and the recording opens', () => {
  const env = { ...EXACT, LD_PRELOAD: join(root, 'build/tests/libfailing.so'), HEAPPROF_MAX_SIZE: '64K' };
  const argv = [counting, '8', '2500'];
  const calls = Number(record(argv, { env }).stderr);
  assert.ok(calls > 100, `${calls} calls`);
  const folder = scratch();
  for (let call = 1; call <= calls; call++) {
    for (const lasting of ['', '1']) {
      const { status, stdout, stderr } = run(argv, { env: profiling(folder, { ...env, FAIL_CALL: String(call), FAIL_LASTING: lasting }) });
      assert.deepEqual([status, stdout], [0, 'ok\n'], `call ${call} ${lasting}: ${stderr}`);
      assert.match(stderr, /^(heapprof: .*\n)?$/);
    }
  }
  assert.ok(recordingsIn(folder).length > calls);
  const { status, stderr } = heapprof(['top', folder]);
  assert.equal(status, 0);
  assert.doesNotMatch(stderr, /damaged|cut short|empty|skipp|not a recording/);
});

// Runs a script in a mount namespace of its own, where $1 is a folder to mount something on.
function withMounts(script, ...args) {
  return mustRun(['unshare', '--map-root-user', '--mount', 'sh', '-ec', script, 'sh', scratch(), ...args]);
}

test('on a full disk it says so once, and what was recorded opens', () => {
  const kept = scratch();
  const { stdout, stderr } = withMounts(
    'mount -t tmpfs -o size=64k none "$1"; HEAPPROF_OUT=$1 HEAPPROF_INTERVAL=1 LD_PRELOAD=$2 "$3" 14 100000; cp "$1"/* "$4"',
    library, counting, kept,
  );
  assert.equal(stdout, 'ok\n');
  assert.match(stderr, /^heapprof: cannot write .*: No space left on device.*\n$/);
  assert.ok(heapprofJson(['top', kept]).total > 0);
  assert.match(heapprof(['info', kept]).stdout, /stopped/);
});

test('in a read-only starting folder it records into TMPDIR', () => {
  const temporary = scratch();
  const { stderr } = withMounts('mount -t tmpfs -o ro none "$1"; cd "$1"; TMPDIR=$4 LD_PRELOAD=$2 "$3" 1 10', library, counting, temporary);
  assert.equal(stderr, '');
  assert.equal(recordingsIn(temporary).length, 1);
});

test('without /proc there is a gap in the vital signs, and nothing else is lost', () => {
  const folder = scratch();
  const { stderr } = withMounts('mount -t tmpfs none /proc; HEAPPROF_INTERVAL=1 HEAPPROF_OUT=$4 LD_PRELOAD=$2 "$3" 1 10', library, counting, folder);
  assert.equal(stderr, '');
  assert.equal(selfOf(heapprofJson(['top', folder]), 'branch'), 10000);
  assert.equal(heapprof(['info', folder]).status, 0);
});

test('a file of /proc that comes in pieces is read to its end', () => {
  const env = { LD_PRELOAD: join(root, 'build/tests/libfailing.so'), FAIL_CALL: '0', SHORT_READS: '1' };
  const { recording } = record([counting, '1', '10'], { env });
  assert.ok(heapprofJson(['info', recording]).processes[0].resident.total > MIB);
});

for (const [place, variable] of [['where the file cannot be mapped', 'UNMAPPABLE'], ['on an unknown file system', 'UNKNOWN_FILE_SYSTEM']]) {
  test(`${place}, the kernel writes each sample, and none is lost`, () => {
    const env = { ...EXACT, LD_PRELOAD: join(root, 'build/tests/libfailing.so'), [variable]: '1' };
    const { recording, stderr } = record([counting, '8', '20000'], { env });
    const callsPerRow = Math.round(Number(stderr) / (20000 + 17500));
    assert.equal(callsPerRow, variable === 'UNMAPPABLE' ? 5 : 1, stderr);
    assert.equal(heapprofJson(['top', recording]).total, 20000 * 1000);
  });
}

const truncatedAtWrite = compile('tests/programs/truncated_at_write.c', ['-rdynamic']);

for (const [scene, args, variables] of [['mapped', []], ['not mapped', [], { UNMAPPABLE: '1' }], ['another thread notices first', ['race']]]) {
  test(`a recording that is emptied in the middle of a write stays empty, and the library says why (${scene})`, () => {
    const env = { ...EXACT, LD_PRELOAD: join(root, 'build/tests/libfailing.so'), FAIL_CALL: '0', ...variables };
    for (let write = 1; write <= 6; write++) {
      const { status, recording, stderr } = record([truncatedAtWrite, String(write), ...args], { env });
      assert.match(stderr, /^heapprof: something else has truncated .*unprofiled\.\n$/, `write ${write}`);
      assert.deepEqual([status, statSync(recording).size], [0, 0], `write ${write}`);
    }
  });
}

test('the host outlives the deletion of the folder', async () => {
  const folder = join(scratch(), 'out');
  mkdirSync(folder);
  const progress = progressFile();
  const child = start([counting, '10', '1000000000', progress.path], { env: profiling(folder, EXACT) });
  await until('the first allocation', progress.read);
  rmSync(folder, { recursive: true });
  const before = progress.read();
  await until('many more allocations', () => progress.read() > before + 50000);
  child.kill('SIGTERM');
  assert.deepEqual([(await child.ended).signal, child.output.stderr], ['SIGTERM', '']);
});

test('ThreadSanitizer finds no race in the table, the mappings or the recorder', () => {
  const folder = scratch();
  // The sanitizer cannot cope with the widest address randomisation.
  const { stderr } = mustRun(['setarch', '-R', join(root, 'build/tests/racing')], { env: { ...EXACT, HEAPPROF_OUT: folder, HEAPPROF_MAX_SIZE: '256K' } });
  assert.equal(stderr, '');
  assert.equal(heapprofJson(['top', folder]).total, 6 * 12000 * 48);
  assert.equal(heapprofJson(['top', folder, '--metric', 'live']).total, 0);
});
