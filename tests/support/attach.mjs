// What the tests of attaching share.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { command, compile, heapprof, mustRun, run, scratch, start, until } from './harness.mjs';

export const program = (name, flags = []) => compile(`tests/programs/attach/${name}.c`, ['-fno-builtin', ...flags]);
export const plugin = () => program('plugin', ['-shared', '-fPIC']);

// Starts a program that says "ready". It gains `ask`, which sends a line and waits for "done".
export async function ready(argv, options) {
  const child = start(argv, options);
  const said = (word) => `${child.output.stdout}${child.output.stderr}`.split(`${word}\n`).length;
  const alive = () => assert.deepEqual([child.exitCode, child.signalCode], [null, null], child.output.stderr);
  await until(`${argv[0]} to be ready`, () => said('ready') > 1 || alive());
  child.ask = (line = '') => {
    const before = said('done');
    child.stdin.write(`${line}\n`);
    return until('its answer', () => said('done') > before || alive());
  };
  return child;
}

export async function assertEndsWell(child) {
  child.stdin.end();
  assert.deepEqual(await child.ended, { status: 0, signal: null }, child.output.stderr);
}

// Returns the recording's path.
export function attach(pid, options = [], folder = scratch()) {
  const { status, stderr } = heapprof(['attach', String(pid), '-o', folder, ...options]);
  assert.equal(status, 0, stderr);
  return stderr.match(/^Recording to (.*)$/m)[1];
}

export function detach(pid) {
  const { status, stderr } = heapprof(['detach', String(pid)]);
  assert.equal(status, 0, stderr);
  return stderr;
}

// The same without blocking this script, for one that is also the load. Gives { status, stderr }.
export async function meanwhile(...args) {
  const child = start([command, ...args.map(String)]);
  return { ...(await child.ended), ...child.output };
}

export const procFile = (pid, name) => readFileSync(`/proc/${pid}/${name}`, 'utf8');
export const stateOf = (pid) => procFile(pid, 'status').match(/^State:\t(.)/m)[1];
export const childrenOf = (pid) => procFile(pid, `task/${pid}/children`).split(' ').filter(Boolean).map(Number);

export const archive = (name) => mustRun(['cc', `-print-file-name=${name}`]).stdout.trim();

// Debian's jemalloc, with the prefix that tikv-jemallocator gives its names.
export function prefixedJemalloc() {
  const names = 'malloc calloc realloc free posix_memalign aligned_alloc memalign valloc mallocx rallocx xallocx sallocx dallocx sdallocx nallocx mallctl malloc_usable_size';
  const path = join(scratch(), 'libprefixed.a');
  mustRun(['objcopy', ...names.split(' ').flatMap((name) => ['--redefine-sym', `${name}=_rjem_${name}`]), archive('libjemalloc_pic.a'), path]);
  return path;
}

export async function round(pid, options = [], folder = scratch()) {
  for (const args of [['attach', pid, '-o', folder, ...options], ['detach', pid]]) {
    const { status, stderr } = await meanwhile(...args);
    assert.equal(status, 0, stderr);
  }
}

// What ends each way in which waits.c waits.
const write = (child) => child.stdin.write('x');
const signal = (child) => child.kill('SIGUSR1');
export const endings = { nanosleep: signal, semaphore: (child) => child.kill('SIGUSR2'), epoll: write, read: write, poll: write, recv: write, handler: write, sigwaitinfo: signal, sigsuspend: signal, registers: signal, malloc: signal };

// For each step, kills the tracer of an attach and of a detach just before that change to a new
// process. Stops at the first step that both outlive, and returns how many came before it.
export async function killTracerAt(waits, way, steps) {
  const saboteur = program('dies_at', ['-shared', '-fPIC']);
  for (const [index, step] of steps.entries()) {
    const child = await ready([waits, way]);
    const [attaching, detaching] = [['attach', String(child.pid), '-o', scratch()], ['detach', String(child.pid)]];
    const dies = (args) => /cut short/.test(run([command, ...args], { env: { LD_PRELOAD: saboteur, DIES_AT: String(step) } }).stderr);
    const died = dies(attaching);
    await until('it to be attached to', () => /attached to/.test(heapprof(attaching).stderr));
    dies(detaching);
    await until('it to be detached', () => /detached from|is not attached/.test(heapprof(detaching).stderr));
    endings[way](child);
    assert.deepEqual(await child.ended, { status: 0, signal: null }, `${way}, step ${step}: ${child.output.stderr}`);
    if (!died) return index;
  }
  return steps.length;
}
