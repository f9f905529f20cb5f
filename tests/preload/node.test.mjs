// The JavaScript heap, on the Node.js that runs the tests. tests/slow/node.test.mjs has the others.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import {
  MIB, compile, heapprof, heapprofJson, profiling, record, root, scratch, selfOf, start, until,
} from '../support/harness.mjs';
import { testNode } from '../support/node_suite.mjs';
import { steppedClock } from '../support/stepped_clock.mjs';

testNode(`Node.js ${process.versions.node}`, () => process.execPath);

test('an unknown V8 gets native profiling and a note', () => {
  const { recording, status } = record([compile('tests/programs/node/unknown_v8.c', ['-rdynamic'])]);
  assert.equal(status, 0);
  assert.equal(selfOf(heapprofJson(['top', recording]), 'main'), 16 * MIB);
  assert.match(heapprof(['top', recording]).stderr, /does not know this build of V8, 99\.1\.2/);
});

test('a program that only shares its name with Node.js is not folded', () => {
  const { recording } = record([compile('tests/programs/node/unknown_v8.c', [], join(scratch(), 'node'))]);
  assert.equal(selfOf(heapprofJson(['top', recording]), 'main'), 16 * MIB);
});

test('a start-up snapshot can still be built', () => {
  const cwd = scratch();
  writeFileSync(join(cwd, 'entry.js'), 'globalThis.rows = Array.from({ length: 1000 }, () => new Array(1000).fill(0));');
  const build = [process.execPath, '--snapshot-blob', 'blob', '--build-snapshot', 'entry.js'];
  const { recording, status } = record(build, { cwd });
  assert.equal(status, 0);
  assert.match(heapprof(['top', recording]).stderr, /building a start-up snapshot/);
});

test('while the express server runs, explain names its hog and leaks its leak', async () => {
  const example = join(root, 'examples/express-server');
  const folder = scratch();
  const server = start([process.execPath, join(example, 'server.js'), '0'], { env: profiling(folder) });
  const url = await until('the server', () => server.output.stdout.trim());
  const load = start([process.execPath, join(example, 'load.js'), '600', url]);

  // Until the run is long enough to judge, there may be no answer, or another.
  const answer = (verb) => JSON.parse(heapprof([verb, folder, '--json']).stdout || '{}');
  await until('the leak', () => answer('leaks').leaks?.[0]?.function === 'rememberRequest', 240);
  const isHog = (finding) => finding.function === 'createMemoryHog';
  const hog = await until('the hog', () => answer('explain').findings?.find(isHog), 240);
  assert.match(JSON.stringify(hog), /buildReport/);
  assert.equal((await (await fetch(url)).json()).total, 1225);
  load.kill();
  server.kill();
  assert.equal((await server.ended).signal, 'SIGTERM');
});

test('nameless functions that are large but do not leak are told apart by their lines', () => {
  const { recording } = record([process.execPath, join(root, 'tests/programs/node/tables.cjs')], { env: steppedClock() });
  const { stdout } = heapprof(['leaks', recording]);
  assert.match(stdout, /40\.\d MiB +\(anonymous\) tables\.cjs:3: [^]*30\.\d MiB +\(anonymous\) tables\.cjs:4: /);
});
