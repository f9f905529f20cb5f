import assert from 'node:assert/strict';
import { chmodSync, copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import {
  command, compile, heapprof, heapprofJson, library, mustRun, recordingsIn, root, run, scratch, start, until,
} from '../support/harness.mjs';

const hog = compile('tests/programs/symbols/inlined.c');
const signalLog = compile('tests/programs/run/signal_log.c');

// Runs `heapprof run` in a new folder.
function runIn(args, { cwd = scratch(), ...options } = {}) {
  return { ...run([command, 'run', ...args], { cwd, ...options }), folder: cwd };
}

const states = (folder) => heapprofJson(['info', folder]).processes.map((entry) => `${entry.program}: ${entry.state_text}`).sort();
const stateOf = (pid) => readFileSync(`/proc/${pid}/stat`, 'utf8').match(/\) (\w)/)[1];

function script(text) {
  const path = join(scratch(), 'script');
  writeFileSync(path, text, { mode: 0o755 });
  return path;
}

async function startSignalLog(argv = [command, 'run', signalLog], options = {}) {
  const folder = scratch();
  const child = start(argv, { cwd: folder, ...options });
  const [, parent, program] = await until('the program', () => child.output.stdout.match(/ready (\d+) (\d+)\s/));
  const got = () => [...child.output.stdout.matchAll(/got (\w+)\s/g)].map((match) => match[1]);
  return { child, folder, parent: Number(parent), program: Number(program), got };
}

test('it ends with the top sites, and with next commands that work', () => {
  const { status, stdout, stderr, folder } = runIn(['--interval', '1', hog]);
  assert.deepEqual([status, stdout], [0, '']);
  assert.match(stderr, /inlined exited with status 0/);
  assert.match(stderr, /977 KiB .* innermost +inlined\.c:\d+/);
  const suggested = [...stderr.matchAll(/^ +(\S*heapprof .*)$/gm)].map((match) => match[1]);
  assert.equal(suggested.length, 2);
  for (const line of suggested) mustRun(['sh', '-c', line], { cwd: folder });
  const env = { PATH: `${dirname(command)}:${process.env.PATH}` };
  assert.match(runIn([hog], { env }).stderr, /^ {2}heapprof explain /m);
});

test("the program's input, output, arguments and status pass through", () => {
  const { status, stdout, folder } = runIn(['sh', '-c', 'read line; echo "$line $0"; exit 42', '-o'], { input: 'in\n' });
  assert.deepEqual([status, stdout], [42, 'in -o\n']);
  assert.deepEqual(states(folder), ['sh: exited with status 42']);
});

for (const [signal, number] of [['SIGKILL', 9], ['SIGSEGV', 11], ['SIGPIPE', 13]]) {
  test(`it dies by the program's ${signal}, and writes that into the recording`, () => {
    const result = runIn(['sh', '-c', `ulimit -c 0; kill -${number} $$`]);
    assert.equal(result.signal, signal);
    assert.deepEqual(states(result.folder), [`sh: killed by signal ${number} (${signal})`]);
  });
}

test('after an exec, the last program gets the status', () => {
  const { status, folder } = runIn(['sh', '-c', 'exec false']);
  assert.equal(status, 1);
  assert.deepEqual(states(folder), ['false: exited with status 1', 'sh: executed another program']);
});

test('the program inherits the signal state and descriptors that it would have had', () => {
  const inherited = ['env', '--ignore-signal=CHLD,HUP', '--block-signal=USR1'];
  for (const probe of [['grep', '^Sig[BI]', '/proc/self/status'], ['find', '/proc/self/fd/', '-name', '?']]) {
    const wrapped = mustRun([...inherited, command, 'run', ...probe], { cwd: scratch() });
    assert.equal(wrapped.stdout, mustRun([...inherited, ...probe]).stdout);
  }
});

test('signals sent to it reach the program', async () => {
  const { child, got } = await startSignalLog();
  const names = ['HUP', 'INT', 'USR1', 'WINCH', 'TERM'];
  for (const name of names) {
    child.kill(`SIG${name}`);
    await until(name, () => got().includes(name));
  }
  assert.deepEqual(await child.ended, { status: 7, signal: null });
  assert.deepEqual(got(), names);
});

test('a signal to the whole group reaches the program once', async () => {
  const { child, got } = await startSignalLog(undefined, { detached: true });
  child.kill('SIGHUP');
  await until('SIGHUP', () => got().includes('HUP'));
  // Held back until the program has taken the first copy, a second could not merge with it.
  child.kill('SIGSTOP');
  await until('the stop', () => stateOf(child.pid) === 'T');
  process.kill(-child.pid, 'SIGINT');
  await until('SIGINT', () => got().includes('INT'));
  child.kill('SIGCONT');
  child.kill('SIGTERM');
  await child.ended;
  assert.deepEqual(got().filter((name) => name !== 'CONT'), ['HUP', 'INT', 'TERM']);
});

test('Ctrl-C at a terminal reaches the program once', async () => {
  const { child, parent, got } = await startSignalLog(['script', '-qec', `exec '${command}' run '${signalLog}'`, '/dev/null']);
  child.stdin.write('\x03');
  await until('SIGINT', () => got().includes('INT'));
  process.kill(parent, 'SIGTERM');
  assert.equal((await child.ended).status, 7);
  assert.deepEqual(got(), ['INT', 'TERM']);
});

test('Ctrl-C does not make a later signal to the group arrive twice', async () => {
  const { child, parent, got } = await startSignalLog(['script', '-qec', `trap : INT; '${command}' run '${signalLog}'; exit`, '/dev/null']);
  const group = Number(readFileSync(`/proc/${parent}/stat`, 'utf8').split(') ')[1].split(' ')[2]);
  child.stdin.write('\x03');
  await until('Ctrl-C', () => got().includes('INT'));
  process.kill(parent, 'SIGUSR1');
  await until('SIGUSR1', () => got().includes('USR1'));
  process.kill(parent, 'SIGSTOP');
  await until('the stop', () => stateOf(parent) === 'T');
  process.kill(-group, 'SIGINT');
  await until('SIGINT', () => got().length === 3);
  process.kill(parent, 'SIGCONT');
  process.kill(parent, 'SIGTERM');
  await child.ended;
  assert.deepEqual(got().filter((name) => name !== 'CONT'), ['INT', 'USR1', 'INT', 'TERM']);
});

test('the other end of a pipe notices when the program closes its own', async () => {
  const child = start([command, 'run', 'sh', '-c', 'exec 1>&- 3>&-; read line'], { cwd: scratch(), stdio: ['pipe', 'pipe', 'ignore', 'pipe'] });
  child.stdio[3].resume();
  await until('both to close', () => child.stdout.readableEnded && child.stdio[3].readableEnded);
  child.stdin.end('\n');
  assert.equal((await child.ended).status, 0);
});

test("as a container's first process it reaps orphans", () => {
  const container = ['unshare', '--map-root-user', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const waitForOrphan = 'orphan=$(sleep 0.1 & echo $!); while [ -e /proc/$orphan ]; do sleep 0.05; done; exit 5';
  assert.equal(run([...container, command, 'run', 'sh', '-c', waitForOrphan], { cwd: scratch(), timeout: 60_000 }).status, 5);
});

test('it stops and continues with the program', async () => {
  // A group with no parent in its session cannot be stopped, so a shell makes it a job.
  const { child, parent, program } = await startSignalLog(['bash', '-c', `set -m; '${command}' run '${signalLog}' & read`]);
  process.kill(parent, 'SIGTSTP');
  await until('both to stop', () => stateOf(parent) === 'T' && stateOf(program) === 'T');
  process.kill(parent, 'SIGCONT');
  await until('the program to continue', () => stateOf(program) !== 'T');
  process.kill(parent, 'SIGTERM');
  await until('the summary', () => child.output.stderr.includes('exited with status 7'));
  child.stdin.end();
  await child.ended;
});

test('SIGKILL takes the program with it', async () => {
  const { child, folder } = await startSignalLog();
  child.kill('SIGKILL');
  await child.ended;
  await until('the program to end', () => states(folder)[0] === 'signal_log: ended abruptly');
});

test("the summary has the run's descendants, but neither earlier nor parallel runs", () => {
  const named = (name) => compile('tests/programs/symbols/inlined.c', [`-Dinnermost=${name}`]);
  const [earlier, parallel] = [named('in_earlier_run'), named('in_parallel_run')];
  const descendant = compile('tests/programs/info/resident.c');
  const { folder } = runIn([earlier]);
  const { stderr } = runIn(['sh', '-c', `env -u HEAPPROF_PARENT ${parallel}; ${descendant} 32 0 0 0; true`], { cwd: folder, input: '' });
  assert.match(stderr, /touched_block/);
  assert.doesNotMatch(stderr, /in_earlier_run|in_parallel_run/);
  assert.equal(recordingsIn(folder).filter((path) => path.includes('inlined')).length, 2);
});

test("the summary charges a standard container's memory to the code that uses it", () => {
  const { stderr } = runIn([compile('tests/programs/run/container.cpp')]);
  assert.match(stderr, /top sites:\n.* shop::render +container\.cpp:\d+\n/);
  assert.doesNotMatch(stderr, /std::/);
});

test('the summary looks past a wrapper script, to the one recording that matters', () => {
  const { stderr } = runIn([script(`#!/bin/sh\nexec ${compile('tests/programs/info/resident.c')} 32 0 0 0\n`)], { input: '' });
  assert.match(stderr, /leaving 2 recordings[^]*heapprof explain resident\.\d+\.heapprof\n/);
  assert.doesNotMatch(stderr, /warning/);
});

test('-o makes the folder, and the options reach the library', () => {
  const { folder } = runIn(['-o', 'a b/c', '--interval', '4K', '--', hog], { env: { HEAPPROF_OUT: 'unused' } });
  assert.equal(heapprofJson(['info', join(folder, 'a b/c')]).processes[0].interval, 4096);
  assert.ok(!existsSync(join(folder, 'unused')));
});

for (const allocator of ['jemalloc', 'tcmalloc', 'mimalloc']) {
  test(`--allocator ${allocator} runs the program on it`, () => {
    const { status, stderr, folder } = runIn(['--allocator', allocator, hog]);
    assert.equal(status, 0);
    assert.match(stderr, /innermost/);
    assert.equal(heapprofJson(['info', folder]).processes[0].allocator, allocator);
  });
}

test("the user's LD_PRELOAD stays, behind ours", () => {
  const env = { LD_PRELOAD: 'libm.so.6', ASAN_OPTIONS: 'verify_asan_link_order=0' };
  assert.match(runIn(['printenv', 'LD_PRELOAD'], { env }).stdout, /^\/.*libheapprof\.so:libm\.so\.6\n$/);
});

for (const [layout, libraryFolder, env] of [
  ['beside it, in a path with a space and a colon', 'my apps:1/bin', () => ({ TMPDIR: scratch() })],
  ['in ../lib', 'usr/lib', () => ({})],
  ['in a multiarch folder', 'usr/lib/any-linux-gnu', () => ({})],
  ["on the loader's path", 'usr/elsewhere', (folder) => ({ LD_LIBRARY_PATH: folder })],
]) {
  test(`it finds the library ${layout}`, () => {
    const prefix = scratch();
    const installed = join(prefix, libraryFolder.split('/')[0], 'bin/heapprof');
    const installedLibrary = join(prefix, libraryFolder, 'libheapprof.so');
    for (const [from, to] of [[command, installed], [library, installedLibrary]]) {
      mkdirSync(dirname(to), { recursive: true });
      copyFileSync(from, to);
    }
    const { stdout } = mustRun([installed, 'run', 'cat', '/proc/self/maps'], { cwd: prefix, env: env(dirname(installedLibrary)) });
    assert.ok(stdout.includes(installedLibrary), stdout);
  });
}

test('a static program is called so, also behind a #! line, and still runs', () => {
  const program = compile('tests/programs/symbols/inlined.c', ['-static']);
  const env = { PATH: `${dirname(program)}:${process.env.PATH}` };
  for (const named of ['inlined', script(`#!${program}\n`), script('#!/usr/bin/env inlined\n')]) {
    const { status, stderr } = runIn([named], { env });
    assert.equal(status, 0);
    assert.match(stderr, /inlined.* is statically linked, so it cannot be profiled/);
  }
});

test('a setuid program is called so', () => {
  const program = join(scratch(), 'privileged');
  copyFileSync(hog, program);
  const isRoot = process.getuid() === 0;
  if (isRoot) mustRun(['chown', '65534', program]);
  chmodSync(program, 0o4755);
  const { stderr, folder } = runIn([program]);
  const recorded = recordingsIn(folder).length > 0;
  assert.match(stderr, recorded ? /is setuid, and can be profiled only/ : /is setuid, so it cannot be profiled/);
});

test('a program for another architecture is called so', () => {
  const E_MACHINE = 18;
  const EM_VAX = 75;
  const bytes = readFileSync(hog);
  bytes.writeUInt16LE(EM_VAX, E_MACHINE);
  assert.match(runIn([script(bytes)]).stderr, /is built for another architecture/);
});

test('a program for musl is called so', () => {
  const program = compile('tests/programs/symbols/inlined.c', ['-Wl,--dynamic-linker=/lib/ld-musl-any.so.1']);
  assert.match(runIn([program]).stderr, /inlined uses musl, so it cannot be profiled/);
});

test('a program with its own malloc is told so, once', () => {
  const { status, stderr } = runIn([compile('tests/programs/run/own_malloc.c', ['-fno-builtin'])]);
  assert.equal(status, 0);
  assert.equal(stderr.match(/own malloc/g).length, 1, stderr);
});

test('under mpirun, only rank 0 speaks, in one line', () => {
  const stderrOf = (rank) => runIn([hog], { env: { OMPI_COMM_WORLD_RANK: rank } }).stderr;
  assert.match(stderrOf('0'), /^heapprof: .*heapprof top.*\n$/);
  assert.equal(stderrOf('1'), '');
});

test('what cannot start gives a clear error and status 2', () => {
  for (const [args, message] of [
    [[], /needs a program/],
    [['no-such-program'], /cannot run no-such-program: there is no such program in PATH/],
    [[script('#!/no/such/shell\n')], /its interpreter or dynamic loader is missing/],
    [[scratch()], /Is a directory/],
    [[join(root, 'README.md')], /Permission denied\n.*chmod \+x/],
    [['--interval', '0', hog], /--interval: '0' is not a size/],
    [['--allocator', 'jemaloc', hog], /jemalloc/],
    [['-o', hog, hog], /cannot write recordings there/],
  ]) {
    const { status, stderr } = heapprof(['run', ...args], { cwd: scratch() });
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});
