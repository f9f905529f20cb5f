// What must hold for every runtime whose heap we cannot see.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { assertEndsWell, ready } from './attach.mjs';
import { heapprof, heapprofJson, mustRun, profiling, recordingsIn, root, scratch, until } from './harness.mjs';

export const unseenProgram = (name) => join(root, 'tests/programs/unseen', name);

// A stripped copy under another name is run, and is gone before its recording is read.
export async function assertNamedInEveryVerdict(runtime, [original, ...args], env = {}) {
  const [folder, program] = [scratch(), join(scratch(), 'service')];
  const named = new RegExp(`${runtime}('s|, whose) own\\s+heap`);
  copyFileSync(original, program);
  mustRun(['strip', program]);
  const { stderr } = heapprof(['run', '-o', scratch(), program, ...args], { env, input: '' });
  assert.match(stderr.slice(stderr.indexOf('exited with status 0')), named);
  assert.equal(stderr.split('whose own heap').length, 2, 'the warning is not repeated');

  const child = await ready([program, ...args], { env: profiling(folder, env) });
  assert.match(heapprof(['holders', String(child.pid)]).stdout, named);
  const holders = heapprofJson(['holders', String(child.pid)]);
  assert.deepEqual([holders.unseen_runtime, holders.lost, holders.partial], [runtime, 0, true]);
  const recording = recordingsIn(folder).find((path) => path.endsWith(`.${child.pid}.heapprof`));
  await until('a run that can be judged', () => heapprofJson(['leaks', recording]).duration > 1.5);
  rmSync(program);

  for (const [command, ...inputs] of [['leaks', recording], ['diff', recording, recording]]) {
    const gate = heapprof([command, ...inputs, '--fail-above', '10G']);
    assert.equal(gate.status, 2, command);
    assert.match(gate.stdout, named);
    assert.ok(gate.stderr.split('whose own heap').length <= 2, 'the warning is not repeated');
    assert.match(gate.stderr, new RegExp(`cannot be checked: ${runtime}`));
    assert.equal(heapprofJson([command, ...inputs]).unseen_runtime, runtime);
    const narrowed = heapprof([command, ...inputs, '--fail-above', '10G', '--heap', 'malloc']);
    assert.equal(narrowed.stderr.includes(`checked: ${runtime}`), runtime === 'Bun', 'only Bun hides malloc too');
  }
  for (const inputs of [[recording], ['--diff', recording, recording]]) {
    assert.doesNotMatch(heapprof(['explain', ...inputs]).stdout, /nothing stands out|Nothing keeps growing|In all, there is no/);
    assert.match(heapprofJson(['explain', ...inputs]).findings.find(({ rule }) => rule === 'unseen-runtime').bottleneck, named);
  }
  const page = join(scratch(), 'page.html');
  heapprof(['report', recording, '-o', page]);
  assert.match(readFileSync(page, 'utf8').replaceAll('&#39;', "'"), named);
  await assertEndsWell(child);
}
