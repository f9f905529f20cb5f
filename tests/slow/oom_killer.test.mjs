// The real OOM killer, in a small cgroup below the test's own. That takes the right to make one.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { assertOutOfMemory } from '../support/collector_suite.mjs';
import { command, compile, heapprofJson, library, MIB, run, scratch } from '../support/harness.mjs';

const starving = compile('tests/programs/analysis/starving.c');

function inCgroup(t, mebibytes) {
  const groups = readFileSync('/proc/self/cgroup', 'utf8');
  const first = groups.match(/:memory:(.*)/)?.[1];
  const group = `/sys/fs/cgroup${first ? `/memory${first}` : groups.match(/^0::(.*)/m)[1]}/heapprof-test-${process.pid}`;
  mkdirSync(group);
  t.after(() => rmdirSync(group));
  writeFileSync(`${group}/${first ? 'memory.limit_in_bytes' : 'memory.max'}`, String(mebibytes * MIB));
  writeFileSync(`${group}/${first ? 'memory.swappiness' : 'memory.swap.max'}`, '0');
  return ['sh', '-c', 'echo $$ > "$0/cgroup.procs" && exec "$@"', group];
}

function runIn(cgroup, ...args) {
  const folder = scratch();
  return { folder, ...run([command, 'run', '-o', folder, '--', ...cgroup, starving, ...args]) };
}

test('run sees the kill, and the recording keeps it', (t) => {
  const { folder, signal, stderr } = runIn(inCgroup(t, 256), 'fill');
  assert.equal(signal, 'SIGKILL');
  assert.match(stderr, /was ended by the OOM killer/);
  assertOutOfMemory(folder, 'keep_rows', /was ended by the OOM killer at the container's memory limit, 256 MiB/);
});

test('without run, the reader asks the kernel', (t) => {
  const folder = scratch();
  run([...inCgroup(t, 256), 'env', `LD_PRELOAD=${library}`, `HEAPPROF_OUT=${folder}`, starving, 'fill']);
  assertOutOfMemory(folder, 'keep_rows', /probably ended by the OOM killer/);
});

test('the limit is shared by the processes of a cgroup', (t) => {
  const [first] = heapprofJson(['explain', runIn(inCgroup(t, 144), 'share').folder]).findings;
  assert.equal(first.rule, 'out-of-memory');
  assert.match(first.evidence.join(' '), /1 other process of its cgroup/);
});

test('a plain kill near the limit is not the OOM killer', (t) => {
  const { folder, signal } = runIn(inCgroup(t, 96), 'kill');
  assert.equal(signal, 'SIGKILL');
  assert.doesNotMatch(JSON.stringify(heapprofJson(['explain', folder]).findings), /OOM|out.of.memory/);
});
