// `heapprof holders` leaves no trace in the process that it reads.
import assert from 'node:assert/strict';
import { chmodSync, copyFileSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { MIB, assertNear, command, compile, heapprof, run, scratch, start, until } from '../support/harness.mjs';
import { holder, holdersOf, ready } from '../support/holders.mjs';

const patient = compile('tests/programs/holders/patient.c');

const field = (path, name) => readFileSync(path, 'utf8').match(new RegExp(`^${name}:\\s+(\\S+)`, 'm'))[1];
const ofThreads = (pid, name) => readdirSync(`/proc/${pid}/task`).map((id) => field(`/proc/${pid}/task/${id}/status`, name));
const isUntraced = (pid) => ofThreads(pid, 'TracerPid').every((tracer) => tracer === '0');

async function assertUndisturbed(child) {
  await until('the tracer to go', () => isUntraced(child.pid));
  child.kill('SIGUSR1');
  assert.deepEqual(await child.ended, { status: 0, signal: null });
  assert.match(child.output.stdout, /^\d+ ready\n$/);
}

test('no system call fails, no signal comes or goes, and no memory becomes resident', async () => {
  const child = await ready([patient]);
  const pids = [child.pid, Number.parseInt(child.output.stdout, 10)];
  const memory = () => pids.flatMap((pid) => [
    ...['RssAnon', 'RssShmem', 'VmPTE'].map((name) => field(`/proc/${pid}/status`, name)),
    field(`/proc/${pid}/smaps_rollup`, 'Private_Dirty'),
  ]).map(Number);
  const before = memory();
  for (const pid of [...pids, ...pids]) assertNear(holder(holdersOf(pid), 'heap').retained, 32 * MIB, 0.001);
  memory().forEach((kibibytes, i) => assert.ok(kibibytes - before[i] < 256, `figure ${i} rose from ${before[i]} to ${kibibytes} KiB`));
  await assertUndisturbed(child);
});

test('nor when the command is killed or suspended at any point', async () => {
  const child = await ready([patient]);
  for (let round = 0; round < 16; round++) {
    const reader = start([command, 'holders', String(child.pid)]);
    // Half of the rounds aim at the pause itself.
    if (round % 2) await sleep(round * 3);
    else for (const end = Date.now() + 300; Date.now() < end && field(`/proc/${child.pid}/status`, 'TracerPid') === '0';);
    reader.kill(round === 0 ? 'SIGSTOP' : 'SIGKILL');
    await until('the tracer to go', () => isUntraced(child.pid));
    reader.kill('SIGKILL');
    await reader.ended;
  }
  await assertUndisturbed(child);
});

test('a thread in the middle of a write is left alone, and then nothing is called lost', async () => {
  const child = await ready([patient, 'write']);
  await until('the write to block', () => ofThreads(child.pid, 'State').filter((state) => state === 'S').length === 6);
  const result = holdersOf(child);
  assert.deepEqual([result.partial, result.lost], [true, 0]);
  assert.match(result.notes.join(), /left alone/);
  await assertUndisturbed(child);
});

test('a stopped process stays stopped', async () => {
  const child = await ready([patient]);
  const isStopped = () => ofThreads(child.pid, 'State').every((state) => state === 'T');
  child.kill('SIGSTOP');
  await until('the stop', isStopped);
  assertNear(holder(holdersOf(child), 'heap').retained, 32 * MIB, 0.001);
  await until('the stop again', isStopped);
  await sleep(50);
  assert.ok(isStopped());
});

test('without permission, it says what is needed', async () => {
  const child = await ready([compile('tests/programs/holders/undumpable.c')]);
  const folder = scratch();
  chmodSync(folder, 0o755);
  copyFileSync(command, join(folder, 'heapprof'));
  const argv = ['holders', String(child.pid)];
  const { status, stderr } = process.getuid() === 0 ? run([join(folder, 'heapprof'), ...argv], { uid: 65534, gid: 65534, cwd: folder }) : heapprof(argv);
  assert.equal(status, 2);
  assert.match(stderr, /no permission[^]*CAP_SYS_PTRACE/);
});
