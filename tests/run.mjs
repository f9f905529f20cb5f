// Runs the test suites and prints "N passed, N failed".
// Usage: node tests/run.mjs [--all] [PART_OF_A_NAME...]
//
//   unit/      cmocka programs, built with ASan and UBSan
//   command/   the command, with ASan and UBSan, and with --all also as built
//   preload/   the library, in real processes
//   web/       the page, in Chromium
//   slow/      only with --all
import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { mustRun, root, scratch } from './support/harness.mjs';

const MINUTE = 60_000;
const isAll = process.argv.includes('--all');
const filters = process.argv.slice(2).filter((argument) => argument !== '--all');

function filesIn(folder, suffix) {
  const path = join(root, 'tests', folder);
  return existsSync(path) ? readdirSync(path).filter((name) => name.endsWith(suffix)).sort() : [];
}

function scripts(folder, { note = '', env = {}, timeout = 10 * MINUTE } = {}) {
  return filesIn(folder, '.test.mjs').map((name) => ({
    name: `${folder}/${name}${note}`,
    argv: [process.execPath, '--test-reporter=tap', join(root, 'tests', folder, name)],
    env,
    timeout,
  }));
}

const sanitized = join(root, 'build/sanitized');
const suites = [
  ...(isAll ? scripts('slow', { timeout: 60 * MINUTE }) : []),
  ...scripts('preload'),
  ...scripts('web'),
  ...scripts('command', { note: ' (sanitized)', env: { HEAPPROF_UNDER_TEST: join(sanitized, 'heapprof') } }),
  ...(isAll ? scripts('command') : []),
  ...filesIn('unit', '_test.c').map((name) => ({
    name: `unit/${name}`,
    argv: [join(sanitized, 'unit', name.replace(/\.c$/, ''))],
    env: { CMOCKA_MESSAGE_OUTPUT: 'TAP' },
    timeout: 10 * MINUTE,
  })),
].filter((suite) => filters.length === 0 || filters.some((filter) => suite.name.includes(filter)));

// Inflating libc's DWARF, which valgrind's package brings, would be half the time of most commands.
function inflateLibcDebugFile(folder) {
  const libc = mustRun(['cc', '-print-file-name=libc.so.6']).stdout.trim();
  const id = mustRun(['readelf', '-n', libc]).stdout.match(/Build ID: (\w+)/)?.[1] ?? '';
  const name = `.build-id/${id.slice(0, 2)}/${id.slice(2)}.debug`;
  const [packed, inflated] = [join('/usr/lib/debug', name), join(folder, name)];
  mkdirSync(dirname(inflated), { recursive: true });
  if (existsSync(packed)) mustRun(['objcopy', '--decompress-debug-sections', packed, inflated]);
}

const shared = scratch();
mkdirSync(join(shared, 'programs'));
inflateLibcDebugFile(join(shared, 'debug'));

function runSuite({ argv, env, timeout }) {
  return new Promise((resolve) => {
    const child = spawn(argv[0], argv.slice(1), {
      cwd: root,
      env: { ...process.env, HEAPPROF_TEST_SHARED: shared, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout,
      killSignal: 'SIGKILL',
    });
    let output = '';
    child.stdout.on('data', (data) => (output += data));
    child.stderr.on('data', (data) => (output += data));
    child.on('error', (error) => resolve({ output: String(error), status: 1 }));
    child.on('close', (status) => resolve({ output, status }));
  });
}

let passed = 0;
let failed = 0;

async function work() {
  for (let suite; (suite = suites.shift()); ) {
    const started = Date.now();
    const { output, status } = await runSuite(suite);
    const good = output.match(/^\s*ok \d+(?!\d|.*# (SKIP|TODO))/gm)?.length ?? 0;
    // A skipped test counts as failed, and so does a suite that dies or runs nothing.
    const listed = output.match(/^\s*(not )?ok \d+/gm)?.length ?? 0;
    const bad = listed - good || Number(status !== 0 || good === 0);
    passed += good;
    failed += bad;
    if (bad) console.log(output);
    const seconds = ((Date.now() - started) / 1000).toFixed(1);
    console.log(`${bad ? 'FAIL' : 'ok  '} ${suite.name}: ${good} of ${good + bad} in ${seconds} s`);
  }
}

await Promise.all(Array.from({ length: Math.min(availableParallelism(), 4) }, work));
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed > 0 || passed === 0 ? 1 : 0;
