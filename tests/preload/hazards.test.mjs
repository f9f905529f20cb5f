import assert from 'node:assert/strict';
import { chmodSync, closeSync, openSync, readSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { KIB, MIB, compile, folded, heapprofJson, library, record, recordingsIn, scratch } from '../support/harness.mjs';
import { buildHazard, hazardSources } from '../support/hazards.mjs';

const programs = scratch();
const counter = compile('tests/programs/counter.c', ['-shared', '-fPIC', '-fno-builtin']);

// Bytes that a complete recording may lack: other threads were inside malloc when the process ended.
const IN_FLIGHT = { exit_while_allocating: 5 * 64 * KIB, busy_handlers: 64 * KIB };
// These take from the profiler what it needs, so their recordings only have to open.
const MAY_STOP = ['rlimit_fsize', 'sandboxed', 'stop_the_world'];

function runHazard(program, env) {
  // For children that become another user.
  const temporary = scratch();
  chmodSync(temporary, 0o1777);
  const result = record([program], { cwd: programs, env: { TMPDIR: temporary, HEAPPROF_SEED: '', ...env } });
  assert.deepEqual([result.stdout, result.status], ['ok\n', 0], `${JSON.stringify(env)}: ${result.stderr}`);
  assert.ok(result.recording, 'the first process has a recording');
  return { ...result, recordings: [...result.recordings, ...recordingsIn(temporary)] };
}

function countedBytes(file, pid) {
  const word = Buffer.alloc(8);
  const descriptor = openSync(file, 'r');
  readSync(descriptor, word, 0, 8, pid * 8);
  closeSync(descriptor);
  return Number(word.readBigUInt64LE());
}

for (const source of hazardSources) {
  const name = source.replace(/\..*/, '');
  test(`${name} passes, sampled and exact, and every byte is recorded`, () => {
    const program = buildHazard(source, programs);
    const sampled = runHazard(program, {});
    assert.ok(heapprofJson(['top', ...sampled.recordings]).total >= 0);
    runHazard(program, { HEAPPROF_INTERVAL: '1' });
    if (MAY_STOP.includes(name)) return;

    const counts = join(scratch(), 'counts');
    writeFileSync(counts, '');
    truncateSync(counts, 32 * MIB);
    const exact = runHazard(program, { HEAPPROF_INTERVAL: '1', LD_PRELOAD: `${library} ${counter}`, COUNTER_FILE: counts });
    const recorded = new Map(exact.recordings.map((path) => [basename(path).split('.')[1], 0]));
    for (const { frames, value } of folded(['--by', 'pid', ...exact.recordings])) {
      const pid = frames[0].match(/\d+/)[0];
      recorded.set(pid, recorded.get(pid) + value);
    }
    for (const [pid, bytes] of recorded) {
      const missing = countedBytes(counts, Number(pid)) - bytes;
      assert.ok(missing >= 0 && missing <= (IN_FLIGHT[name] ?? 0), `pid ${pid} has ${bytes} bytes, and lacks ${missing}`);
    }
  });
}
