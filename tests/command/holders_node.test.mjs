// Who keeps JavaScript objects: on the Node.js that runs the tests, and in files good and bad.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { MIB, assertNear, command, compile, heapprof, heapprofJson, mustRun, scratch } from '../support/harness.mjs';
import { ON_SIGNAL, takeSnapshot } from '../support/heap_snapshot.mjs';
import { holder, holdersOf, ready } from '../support/holders.mjs';
import { keepers, testNodeHolders } from '../support/node_holders_suite.mjs';

testNodeHolders(`Node.js ${process.versions.node}`, () => process.execPath);

function written(name, contents) {
  const path = join(scratch(), name);
  writeFileSync(path, contents);
  return path;
}

// Its script is gone by the time that it is read.
const folder = scratch();
const snapshot = await (async () => {
  copyFileSync(keepers, join(folder, 'gone.cjs'));
  const child = await ready([process.execPath, ON_SIGNAL, 'gone.cjs', '300'], { cwd: folder });
  const path = await takeSnapshot(child, folder);
  child.kill('SIGKILL');
  rmSync(join(folder, 'gone.cjs'));
  return path;
})();
const text = readFileSync(snapshot, 'utf8');

test('without its scripts, a snapshot says so, names what it can and still shows no data', () => {
  const result = holdersOf(snapshot);
  assert.match(result.notes.join(), /scripts are not here/);
  assertNear(holder(result, 'scheduler > pendingJobs > user > scores').retained, 300 * 848, 0.02);
  assert.doesNotMatch(JSON.stringify(result), /secret/);
});

test('a snapshot reads the same gzipped, reformatted, under any name and from a pipe', () => {
  const { holders } = holdersOf(snapshot);
  const pretty = `\ufeff${JSON.stringify(JSON.parse(text), null, 1).replaceAll('\n', '\r\n')}\r\n`;
  assert.deepEqual(holdersOf(written('a.gz', gzipSync(text, { level: 1 }))).holders, holders);
  assert.deepEqual(holdersOf(written('b.json', pretty)).holders, holders);
  const piped = mustRun(['sh', '-c', 'cat "$1" | "$0" holders --json /dev/stdin', command, snapshot]);
  assert.deepEqual(JSON.parse(piped.stdout).holders, holders);
});

test('a cut or damaged snapshot gets an error that names it and the cause', () => {
  const cases = [
    ['', /is empty/],
    ['{"nodes": []}', /is not a heap snapshot/],
    ...[100, text.length / 10, text.length / 2, text.length - 1].map((size) => [text.slice(0, size), /is cut short/]),
    [gzipSync(text, { level: 1 }).subarray(0, 50_000), /is cut short/],
    [text.replace(/"node_count":\d+/, '"node_count":5'), /damaged: a list is longer/],
    [text.replace(/"node_count":\d+/, '"node_count":9999999999'), /more than the limit/],
    [text.replace(/("edges":\[\d+,\d+,)\d+/, '$199999999'), /damaged: it refers to a node/],
    [text.replace('"edges":[', '"edges":[x'), /damaged: a list has something other/],
    [text.replace(/"strings":\[[^]*/, '"strings":[]}'), /damaged: a name is not among/],
  ];
  for (const [contents, message] of cases) {
    const result = heapprof(['holders', written('bad.heapsnapshot', contents)]);
    assert.deepEqual([result.status, result.stdout], [2, '']);
    assert.match(result.stderr, /bad\.heapsnapshot/);
    assert.match(result.stderr, message);
  }
});

test('a saved result is a profile of the JavaScript heap, with types', () => {
  const saved = join(scratch(), 'holders.heapprof');
  mustRun([command, 'holders', snapshot, '-o', saved]);
  const top = heapprofJson(['top', saved, '--heap', 'js', '--tag', 'type=User', '-n', '0']);
  assert.equal(top.functions[0].name, 'userCache');
  assert.doesNotMatch(readFileSync(saved, 'latin1'), /secret/);
});

test('a cut core gives a partial answer or an error, and says that it is cut', async () => {
  const child = await ready([process.execPath, keepers, '300']);
  const core = join(scratch(), 'core');
  mustRun(['gcore', '-o', core, String(child.pid)]);
  truncateSync(`${core}.${child.pid}`, statSync(`${core}.${child.pid}`).size - MIB);
  const result = heapprof(['holders', `${core}.${child.pid}`]);
  assert.match(result.stdout + result.stderr, /cut short/);
});

test('an unknown V8 is refused with the cost of a snapshot, and --native still works', async () => {
  const child = await ready([compile('tests/programs/holders/future_v8.c')]);
  const result = heapprof(['holders', String(child.pid)]);
  assert.equal(result.status, 2);
  assert.match(result.stderr, /V8 99\.1 cannot be read from outside[^]*--heapsnapshot-signal[^]*times its memory/);
  assert.equal(holdersOf(child, '--native').heap, 'glibc');
});
