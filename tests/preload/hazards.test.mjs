import assert from 'node:assert/strict';
import { chmodSync, closeSync, openSync, readSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { KIB, MIB, compile, folded, heapprof, heapprofJson, library, record, recordingsIn, scratch } from '../support/harness.mjs';
import { buildHazard, hazardSources } from '../support/hazards.mjs';

const programs = scratch();
const counter = compile('tests/programs/counter.c', ['-shared', '-fPIC', '-fno-builtin']);

// Bytes by which a complete recording may differ: the process ended with calls half done.
const IN_FLIGHT = { exit_while_allocating: 5 * 64 * KIB, busy_handlers: 64 * KIB };
// These take from their children what the profiler needs. Those must say that they stopped.
const STOP_CHILDREN = ['rlimit_fsize', 'sandboxed', 'stderr_reused'];
const LARGEST_INTERVAL = 512 * KIB;

function runHazard(program, env) {
  // For children that become another user.
  const temporary = scratch();
  chmodSync(temporary, 0o1777);
  const result = record([program], { cwd: programs, env: { TMPDIR: temporary, HEAPPROF_SEED: '', ...env } });
  assert.deepEqual([result.stdout, result.status], ['ok\n', 0], `${JSON.stringify(env)}: ${result.stderr}`);
  assert.ok(result.recording, 'the first process has a recording');
  return { ...result, recordings: [...result.recordings, ...recordingsIn(temporary)] };
}

function counted(file, pid) {
  const words = Buffer.alloc(16);
  const descriptor = openSync(file, 'r');
  readSync(descriptor, words, 0, 16, pid * 16);
  closeSync(descriptor);
  const [allocated, freed] = [0, 8].map((offset) => Number(words.readBigUInt64LE(offset)));
  return { alloc: allocated, live: allocated - freed };
}

const pidOf = (path) => Number(basename(path).split('.')[1]);

// Compares what each process allocated, and what it left unfreed, with the counter's figures.
function reconcile(name, program, env, allowance) {
  const counts = join(scratch(), 'counts');
  writeFileSync(counts, '');
  truncateSync(counts, 64 * MIB);
  const { recordings, pid: first } = runHazard(program, { ...env, LD_PRELOAD: `${library} ${counter}`, COUNTER_FILE: counts });
  const hasStopped = (path) => STOP_CHILDREN.includes(name) && pidOf(path) !== first && /recording stopped/.test(heapprof(['top', path]).stderr);
  const whole = recordings.filter((path) => !hasStopped(path));
  for (const metric of ['alloc', 'live']) {
    const recorded = new Map(whole.map((path) => [pidOf(path), 0]));
    for (const { frames, value } of folded(['--by', 'pid', '--metric', metric, ...whole])) {
      const pid = Number(frames[0].match(/\d+/)[0]);
      recorded.set(pid, recorded.get(pid) + value);
    }
    for (const [pid, bytes] of recorded) {
      const truth = counted(counts, pid)[metric];
      assert.ok(Math.abs(bytes - truth) <= allowance(truth) + (IN_FLIGHT[name] ?? 0), `pid ${pid}, ${metric}: ${bytes} bytes instead of ${truth}`);
    }
  }
}

// Its plugin would bypass the counter. Each round allocates five times its size, and frees it all.
function reconcileDeepBinding(recording, allowance) {
  const sizes = Array.from({ length: 1000 }, (_, round) => (round % 40 ? 32 + 100 * round : 2 * MIB));
  for (const [metric, truth] of [['alloc', 5 * sizes.reduce((sum, size) => sum + size)], ['live', 0]]) {
    const { total } = heapprofJson(['top', recording, '--metric', metric, '--ignore', '^must_open$|dlopen|dlclose|dlsym']);
    assert.ok(Math.abs(total - truth) <= allowance(truth), `${metric}: ${total} bytes instead of ${truth}`);
  }
}

// Six standard deviations, and four samples for the long tail of a small count.
const samplingError = (bytes) => 6 * Math.sqrt(bytes * LARGEST_INTERVAL) + 4 * LARGEST_INTERVAL;

for (const source of hazardSources) {
  const name = source.replace(/\..*/, '');
  test(`${name} passes, sampled and exact, and its allocations and frees add up`, () => {
    const program = buildHazard(source, programs);
    const sampled = runHazard(program, {});
    const exact = runHazard(program, { HEAPPROF_INTERVAL: '1' });
    if (name === 'deepbind') {
      reconcileDeepBinding(sampled.recording, samplingError);
      reconcileDeepBinding(exact.recording, () => 0);
      return;
    }
    reconcile(name, program, {}, samplingError);
    reconcile(name, program, { HEAPPROF_INTERVAL: '1' }, () => 0);
  });
}
