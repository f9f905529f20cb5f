// Ways to harm a host that need another program around it: a shell, a checker, a sandbox, logrotate.
import assert from 'node:assert/strict';
import { readFileSync, renameSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { KIB, MIB, assertNear, compile, heapprof, heapprofJson, library, mustRun, profiling, record, recordingsIn, root, run, scratch, selfOf, start, until } from '../support/harness.mjs';
import { buildHazard } from '../support/hazards.mjs';

const EXACT = { HEAPPROF_INTERVAL: '1' };
const program = (name, flags) => compile(`tests/programs/host/${name}`, flags);

function recordWell(argv, options) {
  const result = record(argv, options);
  assert.deepEqual([result.status, result.stdout, result.stderr], [0, 'ok\n', '']);
  return result;
}

test("a shell's redirection to any descriptor reaches its own file", () => {
  const cwd = scratch();
  const script = 'for n in 3 10 255 $(seq 1000 1023); do eval "exec $n>>data.txt; echo $n >&$n"; done';
  const { recording } = record(['bash', '-c', script], { cwd });
  assert.deepEqual(readFileSync(join(cwd, 'data.txt'), 'utf8').trim().split('\n').map(Number), [3, 10, 255, ...Array.from({ length: 24 }, (_, i) => 1000 + i)]);
  assert.equal(heapprof(['top', recording]).status, 0);
});

test('a host can unmount /proc', () => {
  const script = 'mount -t proc proc /proc && exec bash -c "umount /proc; exit \\$?"';
  const { status, stderr } = record(['unshare', '--map-root-user', '--mount', '--pid', '--fork', 'bash', '-c', script]);
  assert.deepEqual([status, stderr], [0, '']);
});

const insideAllocator = program('inside_allocator.c', ['-rdynamic']);

for (const [scene, allocator] of [['mallctl', 'libjemalloc.so.2'], ['malloc_stats', ''], ['handler', '']]) {
  test(`the allocator is not asked for its figures from inside ${scene}, but is afterwards`, () => {
    const { recording } = recordWell([insideAllocator, scene], { env: { ...EXACT, LD_PRELOAD: `${library} ${allocator}` }, timeout: 30_000 });
    assert.ok(!heapprofJson(['info', recording]).processes[0].resident.estimated.includes('allocator_free'));
  });
}

test('hosts of tcmalloc and mimalloc fork from busy threads and take signals', () => {
  const programs = scratch();
  for (const source of ['fork_in_handler.c', 'stop_the_world.c', 'spawn_children.c']) {
    const hazard = buildHazard(source, programs);
    for (const allocator of ['libtcmalloc_minimal.so.4', 'libmimalloc.so.2']) recordWell([hazard], { env: { LD_PRELOAD: `${library} ${allocator}` } });
  }
});

test('after jumps out of signal handlers, what was freed is not live and what came later is', () => {
  const { recording } = recordWell([buildHazard('jump_out.c', scratch())]);
  assertNear(heapprofJson(['top', recording, '--metric', 'live']).total, 100 * MIB, 0.001);
});

test('a small program can lock all its memory, and the library adds under 1 MiB to it', () => {
  const locks = program('locks_memory.c');
  for (const blocks of ['0', '3000']) {
    const { stdout, stderr } = record([locks, blocks]);
    const added = Number(stdout) - Number(mustRun([locks, blocks]).stdout);
    assert.ok(stderr === '' && added > 0 && added * KIB < MIB, `${added} KiB with ${blocks} blocks ${stderr}`);
  }
});

test('a library that has given up gives its memory back', () => {
  const ENTRY = 48;
  const { stdout, stderr } = record([program('gives_up.c')], { env: EXACT });
  assert.match(stderr, /^heapprof: cannot write .*unprofiled\.\n$/);
  assert.ok(Number(stdout) * KIB > 1e6 * ENTRY, `${stdout} KiB`);
});

test("valgrind's memcheck finds nothing", () => {
  recordWell(['valgrind', '-q', '--error-exitcode=7', '--leak-check=full', program('sanitized.cpp')]);
});

for (const [compiler, sanitizer] of [...['address', 'thread', 'leak', 'undefined'].map((name) => ['g++', name]), ...['address', 'thread', 'memory'].map((name) => ['clang++', name])]) {
  test(`a host runs under ${compiler}'s ${sanitizer} sanitizer`, () => {
    const host = join(scratch(), 'sanitized');
    mustRun([compiler, '-O1', '-g', '-pthread', '-Wno-unknown-attributes', `-fsanitize=${sanitizer}`, `-I${root}`, join(root, 'tests/programs/host/sanitized.cpp'), '-o', host]);
    // The sanitizers cannot cope with the widest address randomisation.
    const { recordings } = recordWell(['setarch', '-R', host], { env: EXACT });
    // Clang links its allocator into the program.
    if (compiler === 'g++') assert.equal(selfOf(heapprofJson(['top', ...recordings]), 'make_table'), 32 * MIB + 8);
    if (['address', 'leak'].includes(sanitizer)) assert.match(record(['setarch', '-R', host, 'leak'], { env: EXACT }).stderr, /LeakSanitizer: detected memory leaks/);
  });
}

const callsIn = (text) => [...new Set([...text.matchAll(/\bSYS_(\w+)/g)].map((match) => match[1]))].sort();
const listed = callsIn(readFileSync(join(root, 'preload/host/sandbox.c'), 'utf8').match(/our_calls\[\] = \{[^}]*\}/)[0]);

test('the list of system calls is that of the source and of the manual', () => {
  const source = mustRun(['grep', '-rhE', '--exclude=sandbox.c', 'SYS\\(|\\{SYS_|transfer\\(SYS_|"i"\\(SYS_|CALL\\(', join(root, 'preload'), join(root, 'format')]).stdout;
  assert.deepEqual(callsIn(`${source} SYS_rt_sigreturn SYS_restart_syscall`).filter((name) => name !== 'PADDED'), listed);
  const manual = readFileSync(join(root, 'docs/production.md'), 'utf8').match(/```text\n(clock_gettime[^`]*)```/)[1];
  assert.deepEqual(manual.trim().split(/\s+/).sort(), listed);
});

function tracedCalls(argv, variables) {
  const trace = join(scratch(), 'trace');
  mustRun(['strace', '-f', '-qq', '-o', trace, ...Object.entries(variables).flatMap((pair) => ['-E', pair.join('=')]), ...argv]);
  return new Set([...readFileSync(trace, 'utf8').matchAll(/^\d+ +(\w+)\(/gm)].map((match) => match[1]));
}

const sandbox = program('sandbox.c');

test('a trace of start-up, fork, exec, threads and signals shows no call that is not listed', () => {
  const programs = scratch();
  const added = new Set();
  const hazards = ['exec_fails.c', 'jump_out.c', 'fd_lowest_threads.c', 'confined_daemon.c'].map((source) => [buildHazard(source, programs)]);
  for (const argv of [[sandbox, 'fork'], [sandbox, 'exec'], ...hazards]) {
    const own = tracedCalls(argv, {});
    for (const call of tracedCalls(argv, profiling(join(scratch(), 'new')))) if (!own.has(call)) added.add(call);
  }
  // glibc's own, as the loader's work and ours make it start its heap.
  assert.deepEqual([...added].filter((call) => !listed.includes(call) && !['brk', 'getrandom'].includes(call)), []);
  for (const call of ['linkat', 'unlinkat', 'close_range', 'getppid']) assert.ok(added.has(call), call);
});

const numbersOf = (names) => mustRun(['cc', '-E', '-P', '-'], { input: `#include <sys/syscall.h>\n${names.map((name) => `SYS_${name}`).join(' ')}` }).stdout.match(/\b\d+\b/g);
const hostsOwn = [...new Set(['fork', 'exec'].flatMap((mode) => [...tracedCalls([sandbox, mode], {})]))];

for (const mode of ['self', 'fork', 'exec']) {
  test(`under a filter that allows only the list, all is recorded (${mode})`, () => {
    const { recordings } = recordWell([sandbox, mode, ...numbersOf([...listed, ...hostsOwn])]);
    assertNear(heapprofJson(['top', ...recordings]).total, 5e8, 0.2);
  });

  test(`a filter that forbids any one of the listed calls, or all, does not kill the host (${mode})`, () => {
    const ours = listed.filter((call) => !hostsOwn.includes(call));
    const [own, allowed] = [hostsOwn, ours].map(numbersOf);
    for (const forbidden of [...allowed.map((number) => [number]), allowed]) {
      const { status, stdout, stderr } = record([sandbox, mode, ...own, ...allowed.filter((number) => !forbidden.includes(number))], { env: { HEAPPROF_INTERVAL: '256K' } });
      assert.deepEqual([status, stdout], [0, 'ok\n'], `without ${forbidden}: ${stderr}`);
    }
  });
}

test('under a filter that was there first, and allows the list, all is recorded', () => {
  const folder = scratch();
  const variables = Object.entries(profiling(folder)).map((pair) => pair.join('='));
  const { status } = run([sandbox, 'exec', ...numbersOf([...listed.filter((call) => call !== 'process_vm_readv'), ...hostsOwn]), '--', ...variables]);
  assert.equal(status, 0);
  assertNear(heapprofJson(['top', folder]).total, 5e8, 0.2);
});

const steady = program('steady.c');

async function startSteady(args = [], env = {}) {
  const folder = scratch();
  const child = start([steady, ...args], { env: profiling(folder, env) });
  const recording = await until('the recording', () => recordingsIn(folder)[0]);
  await until('some samples', () => heapprofJson(['info', recording]).processes[0].duration > 0.2 && heapprofJson(['top', recording]).total > 100 * MIB);
  return { child, folder, recording };
}

for (const [pace, args, env] of [['steady', []], ['fast', ['fast']], ['every block', ['fast'], EXACT], ['signals blocked', ['blocked']]]) {
  test(`truncating a live recording stops it, with one line, and neither the host nor its children (${pace})`, async () => {
    const { child, folder, recording } = await startSteady(args, env);
    truncateSync(recording);
    await until('the complaint', () => child.output.stderr || child.signalCode);
    child.stdin.end();
    assert.deepEqual(await child.ended, { status: 0, signal: null });
    assert.match(child.output.stderr, /^heapprof: something else has truncated .*unprofiled\.\n$/);
    assert.equal(statSync(recording).size, 0);
    assert.equal(selfOf(heapprofJson(['top', ...recordingsIn(folder).filter((path) => path !== recording)]), 'main'), 32 * MIB);
  });
}

for (const [pace, env] of [['sampled', {}], ['every block', EXACT]]) {
  test(`truncating a recording in its first instant stops it, and not the host (${pace})`, () => {
    const { signal, stdout, stderr } = record([program('truncates_early.c', ['-rdynamic'])], { env });
    assert.deepEqual([signal, stdout], [null, 'ok\n']);
    assert.match(stderr, /^heapprof: something else has truncated .*unprofiled\.\n$/);
  });
}

test('a live recording that is moved goes on under its new name', async () => {
  const { child, recording } = await startSteady();
  const moved = join(scratch(), 'moved.heapprof');
  renameSync(recording, moved);
  const before = statSync(moved).size;
  await until('the file to grow', () => statSync(moved).size > Math.max(before, 40 * KIB) || child.output.stderr);
  child.stdin.end();
  assert.deepEqual([(await child.ended).status, child.output.stderr], [0, '']);
  assert.equal(heapprofJson(['info', moved]).processes[0].status, 0);
});
