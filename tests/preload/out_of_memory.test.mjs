// The cause of a death for want of memory, and garbage that is no leak.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { test } from 'node:test';
import {
  assertOutOfMemory, checkClassLoaders, checkJavaErrors, checkJavaGarbage, checkLogIsUntouched, checkNodeGarbage, checkNodeHeapLimit,
  checkWebAssemblyGrowth,
} from '../support/collector_suite.mjs';
import { command, heapprof, heapprofJson, KIB, record, recordingsIn, run, scratch } from '../support/harness.mjs';
import { systemJdk } from '../support/java.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';
import { FUTURE } from '../support/stepped_clock.mjs';

const starving = compileScripted('tests/programs/analysis/starving.c');
const ADDRESS_SPACE = '--as=200000000';

function starve(limit, ...args) {
  const folder = scratch();
  const { stderr } = run(['prlimit', '--core=0', command, 'run', '-o', folder, '--', 'prlimit', limit, starving, ...args], { env: { SCRIPTED_START: String(FUTURE) } });
  return { stderr, recording: recordingsIn(folder).find((path) => path.includes('/starving.')) };
}

const rulesOf = (recording) => heapprofJson(['explain', recording]).findings.map(({ rule }) => rule);

test('one huge request is blamed, and not what holds the most', () => {
  for (const call of ['malloc', 'calloc', 'realloc', 'mmap']) {
    const { recording, stderr } = starve(ADDRESS_SPACE, call);
    assertOutOfMemory(recording, 'parse_header', /RLIMIT_AS\), 191 MiB: parse_header asked for 2.79 GiB/);
    assert.match(stderr, /^heapprof: .*SIGABRT.*\nstarving .* ran out of memory and died/m);
  }
});

test('when small requests fail, what filled the memory is blamed', () => {
  assertOutOfMemory(starve('--data=260000000', 'fill').recording, 'keep_rows', /RLIMIT_DATA\), 248 MiB/);
  assertOutOfMemory(starve('--as=400000000', 'threads').recording, 'start_worker', /RLIMIT_AS/);
});

test('a probe is not the cause of a later crash, nor the OOM killer of a plain kill', () => {
  assert.ok(!rulesOf(starve(ADDRESS_SPACE, 'probe', '3').recording).includes('out-of-memory'));
  assert.ok(!rulesOf(starve(ADDRESS_SPACE, 'kill').recording).includes('out-of-memory'));
});

test('any number of failures takes little room, and the last is kept', () => {
  const { recording } = record(['prlimit', '--core=0', ADDRESS_SPACE, starving, 'probe', '30000', 'fatal']);
  const own = recordingsIn(recording.replace(/[^/]*$/, '')).find((path) => path.includes('/starving.'));
  assertOutOfMemory(own, 'parse_header', /asked for 1.00 TiB/);
  assert.ok(statSync(own).size < 256 * KIB);
});

test('a leak that has met its limit has not levelled off', () => {
  const { recording } = starve('--as=250000000', 'stay');
  assert.equal(heapprof(['leaks', recording, '--fail-above', '10M']).status, 1);
  assert.deepEqual(rulesOf(recording).slice(0, 2).sort(), ['leak', 'limit']);
});

test('a leak is blamed before a larger start-up load, and a death never passes the gate', () => {
  const { recording } = starve('--as=150000000', 'fill', '30000');
  assertOutOfMemory(recording, 'keep_rows', /grew the most/);
  const { status, stdout } = heapprof(['leaks', recording, '--fail-above', '1G']);
  assert.equal(status, 2);
  assert.match(stdout, /ran out of memory/);
});

test('--collect is refused for a process that has ended', () => {
  const { status, stderr } = heapprof(['leaks', '--collect', record([starving, 'malloc', '1']).recording]);
  assert.equal(status, 2);
  assert.match(stderr, /no input is a running Node.js or Java process/);
});

test("V8's limit is the one that was set, in a worker too", () => checkNodeHeapLimit(process.execPath));
test('Node.js collects its garbage when asked', () => checkNodeGarbage(process.execPath));
test('a WebAssembly memory that grows is a leak', () => checkWebAssemblyGrowth(process.execPath));
test('each kind of OutOfMemoryError has its limit and its function', () => checkJavaErrors(systemJdk, []));
test('so has one that ends the JVM at once', () => checkJavaErrors(systemJdk, ['-XX:+ExitOnOutOfMemoryError'], ['heap', 'huge']));
test("the JVM's log stays as it was", () => checkLogIsUntouched(systemJdk));
test('promoted garbage is undecided until the JVM is asked to collect', () => checkJavaGarbage(systemJdk));
test('class loaders leak only if they are kept', () => checkClassLoaders(systemJdk));
