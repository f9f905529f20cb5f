// What the test scripts share: paths, scratch folders, compiling, running and recording.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { createHash, randomInt } from 'node:crypto';
import { copyFileSync, existsSync, mkdtempSync, readFileSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { beforeEach } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const KIB = 1024;
export const MIB = 1024 * KIB;
export const root = resolve(dirname(fileURLToPath(import.meta.url)), '../..');
export const library = join(root, 'build/libheapprof.so');
export const command = process.env.HEAPPROF_UNDER_TEST ?? join(root, 'build/heapprof');

// For large downloads, which are kept from one run of the tests to the next.
export const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'heapprof-tests');

// A folder that lasts for one run of tests/run.mjs, with what the suites would each make anew.
const shared = process.env.HEAPPROF_TEST_SHARED;

// Not 1 or 2, which the command itself uses.
const SANITIZER_STATUS = 99;

const cleanEnvironment = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(HEAPPROF_|DEBUGINFOD_|MAKE|MFLAGS|NODE_TEST)/.test(name)),
  ),
  // With a socket for its input, the outermost bash would read ~/.bashrc.
  SHLVL: '1',
  ASAN_OPTIONS: `exitcode=${SANITIZER_STATUS}`,
  UBSAN_OPTIONS: `exitcode=${SANITIZER_STATUS}:print_stacktrace=1`,
};

const folders = [];
const children = new Set();

// Its descendants may hold its pipes open, and those would keep this script alive.
function end(child) {
  child.kill('SIGKILL');
  for (const stream of child.stdio) stream?.destroy();
}

// Other scripts use this file too, and a hook would make a suite of them.
if (process.argv[1]?.endsWith('.test.mjs')) {
  beforeEach((t) => {
    const earlier = new Set(children);
    t.after(() => [...children].filter((child) => !earlier.has(child)).forEach(end));
  });
}

process.on('exit', () => {
  children.forEach(end);
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});

// A new folder, removed when the script ends.
export function scratch() {
  folders.push(mkdtempSync(join(tmpdir(), 'heapprof-test-')));
  return folders.at(-1);
}

// Returns { status, signal, stdout, stderr, pid }. A missing program or a hang throws.
export function run(argv, { env = {}, ...options } = {}) {
  const result = spawnSync(argv[0], argv.slice(1), {
    encoding: 'utf8',
    timeout: 120_000,
    killSignal: 'SIGKILL',
    maxBuffer: 1024 * MIB,
    ...options,
    env: { ...cleanEnvironment, ...env },
  });
  if (result.error) throw new Error(`${argv.join(' ')}: ${result.error.message}\n${result.stderr ?? ''}`);
  return result;
}

// The same, for a program that must succeed.
export function mustRun(argv, options) {
  const result = run(argv, options);
  assert.equal(result.status, 0, `${argv.join(' ')} gave ${result.signal ?? result.status}:\n${result.stderr}`);
  return result;
}

// Starts a program in the background. The child gains `output` ({ stdout, stderr } so far) and
// `ended`, a promise of { status, signal }. It is killed when the test that started it ends, or else
// when the script does.
export function start(argv, { env = {}, ...options } = {}) {
  const child = spawn(argv[0], argv.slice(1), { ...options, env: { ...cleanEnvironment, ...env } });
  children.add(child);
  child.output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) child[stream]?.on('data', (data) => (child.output[stream] += data));
  child.ended = new Promise((done, failed) => {
    child.on('error', failed);
    child.on('close', (status, signal) => {
      children.delete(child);
      done({ status, signal });
    });
  });
  return child;
}

// Polls until `probe` gives something true, and returns that.
export async function until(what, probe, seconds = 60) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(25)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`gave up waiting for ${what}`);
}

// The server, or null if the address is taken.
function listenOn(...address) {
  return new Promise((done, failed) => {
    const server = createServer().on('error', (error) => (error.code === 'EADDRINUSE' ? done(null) : failed(error)));
    server.listen(...address, () => done(server));
  });
}

// A port that stays free until a server takes it. It lies below those that the kernel hands out, and
// an abstract socket keeps it from other scripts until this one ends.
export async function freePort() {
  const FIRST = 20_000;
  const end = parseInt(readFileSync('/proc/sys/net/ipv4/ip_local_port_range', 'utf8'));
  for (;;) {
    const port = FIRST + randomInt(Math.max(end - FIRST, 1000));
    const claim = (await listenOn(`\0heapprof-test-port-${port}`))?.unref();
    const server = claim && await listenOn(port, '127.0.0.1');
    if (server) return new Promise((closed) => server.close(() => closed(port)));
  }
}

// Builds a C or C++ file, named from the project's root, and returns the program's path.
export function compile(source, flags = [], output = join(scratch(), basename(source).replace(/\.\w+$/, ''))) {
  const compiler = source.endsWith('.cpp') ? 'c++' : 'cc';
  const usual = ['-O2', '-g', '-pthread', '-D_GNU_SOURCE', '-Wall', '-Wextra', `-I${root}`, `-I${root}/include`];
  const strict = process.env.WERROR ? [process.env.WERROR] : [];
  const argv = [compiler, ...usual, ...strict, resolve(root, source), ...flags];
  // Scratch files change, and split DWARF is a second file.
  const repeats = shared && !argv.some((word) => /heapprof-test-|split-dwarf/.test(word));
  const built = repeats && join(shared, 'programs', createHash('sha256').update(JSON.stringify(argv)).digest('hex'));
  if (built && existsSync(built)) {
    rmSync(output, { force: true });
    copyFileSync(built, output);
    return output;
  }
  mustRun([...argv, '-o', output]);
  if (built) {
    copyFileSync(output, `${built}.${process.pid}`);
    renameSync(`${built}.${process.pid}`, built);
  }
  return output;
}

export function recordingsIn(folder) {
  return readdirSync(folder).filter((name) => name.endsWith('.heapprof')).sort().map((name) => join(folder, name));
}

// The variables that profile a program into `folder`. A fixed seed makes sampling repeatable.
export function profiling(folder, env = {}) {
  return { LD_PRELOAD: library, HEAPPROF_OUT: folder, HEAPPROF_SEED: '1', ...env };
}

// Runs a program under the library. Adds to run()'s result the `folder`, its `recordings`, and
// `recording`, which is that of the process that was started.
export function record(argv, { env = {}, folder = scratch(), ...options } = {}) {
  const result = run(argv, { ...options, env: profiling(folder, env) });
  const recordings = recordingsIn(folder);
  const recording = recordings.find((path) => path.endsWith(`.${result.pid}.heapprof`));
  return { ...result, folder, recordings, recording };
}

const withDebugDir = (options = {}) => ({ ...options, env: { ...(shared && { HEAPPROF_DEBUG_DIR: join(shared, 'debug') }), ...options.env } });

// Runs the command, which may fail but must not crash.
export function heapprof(args, options) {
  const result = run([command, ...args], withDebugDir(options));
  assert.ok(result.signal === null && result.status !== SANITIZER_STATUS, `heapprof ${args.join(' ')}:\n${result.stderr}`);
  return result;
}

export function heapprofJson(args, options) {
  return JSON.parse(mustRun([command, ...args, '--json'], withDebugDir(options)).stdout);
}

// The `self` of a function in `top --json`, or 0.
export function selfOf(top, name) {
  return top.functions.find((entry) => entry.name === name)?.self ?? 0;
}

// [{ frames (root first), value }] from the folded export.
export function folded(args) {
  const lines = mustRun([command, 'export', '--format', 'folded', ...args], withDebugDir()).stdout.split('\n').filter(Boolean);
  return lines.map((line) => {
    const split = line.lastIndexOf(' ');
    return { frames: line.slice(0, split).split(';'), value: Number(line.slice(split + 1)) };
  });
}

export function assertNear(actual, expected, tolerance, what = 'value') {
  assert.ok(
    Math.abs(actual - expected) <= tolerance * Math.abs(expected),
    `${what} is ${actual}, not within ${tolerance * 100}% of ${expected}`,
  );
}
