// Attaching does the process no harm, or is refused.
import assert from 'node:assert/strict';
import { chmodSync, closeSync, copyFileSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { assertEndsWell, attach, childrenOf, detach, endings, killTracerAt, plugin, procFile, program, ready, round, stateOf } from '../support/attach.mjs';
import { command, compile, heapprof, heapprofJson, library, mustRun, root, run, scratch, start, until } from '../support/harness.mjs';

const [waits, confined] = [program('waits'), program('confined')];
const CALLS = { read: 0, epoll_wait: 232, openat: 257, restart_syscall: 219, clone: 56, process_vm_readv: 310, memfd_create: 319 };

for (const [way, end] of Object.entries(endings)) {
  test(`a thread in ${way} goes on, with its errno, dlerror and handlers`, async () => {
    const child = await ready([waits, way]);
    await round(child.pid);
    await round(child.pid);
    end(child);
    assert.deepEqual([await child.ended, child.output.stderr], [{ status: 0, signal: null }, 'ready\nok\n']);
  });
}

test('a write that is half done is finished', async () => {
  const child = start([waits, 'write']);
  const chunks = [];
  child.stdout.removeAllListeners('data').on('data', (chunk) => chunks.push(chunk)).pause();
  await until('it to block', () => child.output.stderr && /^1 /.test(procFile(child.pid, 'syscall')));
  await round(child.pid);
  await round(child.pid);
  child.stdout.resume();
  assert.equal((await child.ended).status, 0, child.output.stderr);
  assert.ok(Buffer.concat(chunks).equals(Buffer.from(Uint32Array.from({ length: 1 << 20 }, (_, i) => i).buffer)));
});

// By the scheduler's clock on its processor, as attach counts. That stops while a virtual machine does.
function millisecondsAsleep(pid) {
  const PROCESSOR_FIELD = 39;
  const lastRun = (sched) => Number(sched.match(/^se\.exec_start\s*:\s*(\S+)/m)[1]);
  const processor = procFile(pid, 'stat').split(' ')[PROCESSOR_FIELD - 1];
  return lastRun(mustRun(['taskset', '-c', processor, 'cat', '/proc/self/sched']).stdout) - lastRun(procFile(pid, 'sched'));
}

test("epoll_wait's time-out does not begin again", async () => {
  const [before, child] = [performance.now(), await ready([waits, 'epoll-time-out'])];
  const call = () => procFile(child.pid, 'syscall').split(' ').map(Number);
  const timeOut = async () => (await until('it to wait', () => [call()].find(([number]) => number === CALLS.epoll_wait)))[4];
  const whole = await timeOut();
  await until('half a second', () => millisecondsAsleep(child.pid) >= 500);
  await round(child.pid);
  const spent = whole - (await timeOut());
  assert.ok(spent >= 500 && spent <= performance.now() - before, `${spent} ms are counted as spent`);
  endings.epoll(child);
  assert.equal((await child.ended).status, 0, child.output.stderr);
});

for (const way of ['read', 'malloc']) {
  test(`a process that was stopped in ${way} stays stopped, and goes on afterwards`, async () => {
    const child = await ready([waits, way]);
    child.kill('SIGSTOP');
    await until('it to stop', () => stateOf(child.pid) === 'T');
    await round(child.pid);
    await until('it to be stopped again', () => stateOf(child.pid) === 'T');
    child.kill('SIGCONT');
    endings[way](child);
    assert.equal((await child.ended).status, 0, child.output.stderr);
  });
}

test('no thread of a stopped process runs while it is attached to and detached', async () => {
  const child = await ready([program('ticks')]);
  child.kill('SIGSTOP');
  const isStopped = () => readdirSync(`/proc/${child.pid}/task`).every((id) => stateOf(id) === 'T');
  await until('it to stop', isStopped);
  const writes = () => procFile(child.pid, `task/${readdirSync(`/proc/${child.pid}/task`).find((id) => Number(id) !== child.pid)}/io`).match(/^syscw.*/m)[0];
  const before = writes();
  await round(child.pid);
  await until('it to be stopped again', isStopped);
  assert.equal(writes(), before);
  child.kill('SIGCONT');
  await until('it to go on', () => writes() !== before);
  await assertEndsWell(child);
});

const leaveNoAddressSpace = (pid) => mustRun(['prlimit', `--pid=${pid}`, `--as=${procFile(pid, 'status').match(/^VmSize:\s*(\d+)/m)[1] * 1024}:`]);

async function watched(child, ...options) {
  const watcher = start([command, 'attach', String(child.pid), '-o', scratch(), '--for', '1h', ...options]);
  await until('it to attach', () => watcher.output.stderr.includes('Detaching in'));
  return watcher;
}

test('a process with no address space left is detached, and gets its verdict', async () => {
  const child = await ready([waits, 'read']);
  const watcher = await watched(child);
  leaveNoAddressSpace(child.pid);
  watcher.kill('SIGINT');
  assert.equal((await watcher.ended).status, 0, watcher.output.stderr);
  assert.match(watcher.output.stderr, /detached from/);
  assert.match(watcher.output.stdout, /^waits \(pid \d+\)/);
  assert.deepEqual(changedCode(child.pid), []);
  endings.read(child);
  assert.equal((await child.ended).status, 0, child.output.stderr);
});

test('--for gives its verdict even if it cannot detach, and says what is left to do', async () => {
  const child = await ready([waits, 'read']);
  const watcher = await watched(child);
  const tracer = start(['strace', '-o', '/dev/null', '-p', String(child.pid)]);
  await until('it to be traced', () => procFile(child.pid, 'status').includes(`TracerPid:\t${tracer.pid}\n`));
  watcher.kill('SIGINT');
  assert.equal((await watcher.ended).status, 2);
  assert.match(watcher.output.stderr, /being traced[^]*still being recorded\n.*heapprof detach/);
  assert.match(watcher.output.stdout, /^waits \(pid \d+, running\)/);
  endings.read(child);
  await Promise.all([child.ended, tracer.ended]);
});

test('--for warns of a recording that ran out of memory before its end', async () => {
  const child = await ready([program('on_request')]);
  const watcher = await watched(child, '--interval', '1');
  leaveNoAddressSpace(child.pid);
  await child.ask();
  assert.match(child.output.stderr, /cannot go on recording/);
  watcher.kill('SIGINT');
  await watcher.ended;
  assert.match(watcher.output.stderr, /detached from[^]*recording stopped after .*: Cannot allocate memory/);
  await assertEndsWell(child);
});

test('--for says so when the process has executed another program', async () => {
  const child = await ready([program('on_request')]);
  const watcher = await watched(child);
  child.stdin.write('exec\n');
  await until('it to start again', () => child.output.stderr === 'ready\nready\n');
  watcher.kill('SIGINT');
  await watcher.ended;
  assert.match(watcher.output.stderr, /executed another program.*attach again/);
  await assertEndsWell(child);
});

test('a process that can open no file is refused with the remedy', async () => {
  const child = await ready([program('on_request')]);
  mustRun(['prlimit', `--pid=${child.pid}`, '--nofile=3:']);
  assert.match(heapprof(['attach', String(child.pid), '-o', scratch()]).stderr, /too many open files.*\n.*prlimit --nofile/);
  await assertEndsWell(child);
});

// The executable pages of its files, and those files' own bytes.
function changedCode(pid) {
  const memory = openSync(`/proc/${pid}/mem`, 'r');
  const changed = [...procFile(pid, 'maps').matchAll(/^(\w+)-(\w+) r-xp (\w+) \S+ \d+ +(\/.*)$/gm)].filter(([, first, end, offset, path]) => {
    const bytes = Buffer.alloc(Number(`0x${end}`) - Number(`0x${first}`));
    readSync(memory, bytes, 0, bytes.length, BigInt(`0x${first}`));
    return !bytes.equals(readFileSync(path).subarray(Number(`0x${offset}`)).subarray(0, bytes.length));
  });
  closeSync(memory);
  return changed.map((match) => match[4].split('/').at(-1));
}

test('after detaching, its code, descriptors, threads and signals are as they were', async () => {
  const child = await ready([waits, 'read']);
  const isReading = () => procFile(child.pid, 'syscall').startsWith(`${CALLS.read} `);
  await until('it to block', isReading);
  const outside = () => [procFile(child.pid, 'status').match(/^(Sig[BIC]|Threads|TracerPid).*/gm), mustRun(['ls', `/proc/${child.pid}/fd`]).stdout, procFile(child.pid, 'environ')];
  const before = outside();
  attach(child.pid);
  assert.deepEqual(changedCode(child.pid), ['libc.so.6']);
  detach(child.pid);
  await until('it to block again', isReading);
  assert.deepEqual([changedCode(child.pid), outside()], [[], before]);
  assert.doesNotMatch(procFile(child.pid, 'maps'), /\.heapprof/);
});

test('when the tracer is killed, the process goes on, and can be attached to again', async () => {
  assert.equal(await killTracerAt(waits, 'registers', [8, 9, 10, 25, 60, 120]), 6);
});

test('a program that allocates, forks and opens libraries on many threads bears 10 rounds', async () => {
  const child = await ready([program('restless'), plugin()]);
  for (let i = 0; i < 10; i++) await round(child.pid);
  await assertEndsWell(child);
});

test('it finds room for its code among the stacks of 300 threads', async () => {
  const child = await ready([compile('bench/programs/pairs.c'), '300']);
  await round(child.pid);
  await assertEndsWell(child);
});

test('under a seccomp filter that spares what it needs, it records, and avoids the rest', async () => {
  const child = await ready([confined, ...[CALLS.restart_syscall, CALLS.clone, CALLS.process_vm_readv, CALLS.memfd_create].map(String)]);
  const { status, stderr } = heapprof(['attach', String(child.pid), '-o', scratch()]);
  if (process.getuid() === 0) {
    assert.equal(status, 0, stderr);
    await until('samples', () => heapprofJson(['top', String(child.pid)]).total > 2e6);
    detach(child.pid);
  } else {
    assert.match(stderr, /cannot be read[^]*CAP_SYS_ADMIN/);
  }
  await assertEndsWell(child);
});

describe('is refused with the reason, and left untouched', () => {
  async function assertRefused(child, reason, pid = child.pid) {
    const before = procFile(pid, 'maps').replace(/.*\[heap\]\n/, '');
    const { status, stderr } = heapprof(['attach', String(pid), '-o', scratch()]);
    assert.equal(status, 2);
    assert.match(stderr, reason);
    assert.equal(procFile(pid, 'maps').replace(/.*\[heap\]\n/, ''), before);
    await assertEndsWell(child);
  }

  test('a static program', async () => assertRefused(await ready([program('ledger', ['-static'])]), /statically linked/));

  test('a program on musl', async () => {
    const onMusl = join(scratch(), 'ledger');
    mustRun(['musl-gcc', '-DRTLD_DEEPBIND=0', '-w', join(root, 'tests/programs/attach/ledger.c'), '-o', onMusl]);
    await assertRefused(await ready([onMusl]), /uses musl/);
  });

  test('one that is being traced', async () => {
    const child = await ready(['strace', '-o', '/dev/null', program('ledger')]);
    await assertRefused(child, new RegExp(`being traced by process ${child.pid}`), childrenOf(child.pid)[0]);
  });

  test('one whose seccomp filter would kill it', async () => {
    await assertRefused(await ready([confined, String(CALLS.openat), String(CALLS.restart_syscall)]), /seccomp filter that (might kill it for openat|cannot be read)/);
  });

  test('one that we have no right to trace', async () => {
    const home = scratch();
    chmodSync(home, 0o777);
    for (const file of [command, library]) copyFileSync(file, join(home, file.split('/').at(-1)));
    const child = await ready([program('undumpable')]);
    const { status, stderr } = run([join(home, 'heapprof'), 'attach', String(child.pid)], { cwd: home, ...(process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}) });
    assert.equal(status, 2);
    assert.match(stderr, /no permission to attach to it\n.*CAP_SYS_PTRACE/);
    await assertEndsWell(child);
  });

  test('what is no process', () => {
    assert.match(heapprof(['attach', '4194305', '-o', scratch()]).stderr, /no such process/);
    for (const args of [['attach'], ['attach', 'nginx'], ['detach', '1', '2']]) assert.match(heapprof(args).stderr, /needs one process id/);
  });
});
