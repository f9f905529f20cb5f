import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertEndsWell, attach, detach, ready } from '../support/attach.mjs';
import { install } from '../support/conda.mjs';
import { heapprof, heapprofJson, mustRun, record, root, scratch } from '../support/harness.mjs';
import { assertNamedInEveryVerdict, unseenProgram } from '../support/unseen_suite.mjs';

for (const [runtime, ...args] of [['Deno', 'run', unseenProgram('idle.mjs')], ['Bun', unseenProgram('idle.mjs')], ['Ruby', unseenProgram('idle.rb')]]) {
  const name = runtime.toLowerCase();
  test(`${runtime} is named in every verdict`, () => {
    const prefix = install(name, [name], `bin/${name}`);
    const env = { LD_LIBRARY_PATH: join(prefix, 'lib'), DENO_DIR: scratch(), DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1', BUN_ENABLE_CRASH_REPORTING: '0' };
    return assertNamedInEveryVerdict(runtime, [join(prefix, 'bin', name), ...args], env);
  });
}

test("garbage in Ruby's heap is not called a leak", () => {
  const churn = 'GC.disable; 300.times { Array.new(3000) { Object.new }; sleep 0.008 }';
  const { recording } = record([join(install('ruby', ['ruby'], 'bin/ruby'), 'bin/ruby'), '-e', churn]);
  const { leaks, undecided } = heapprofJson(['leaks', recording]);
  assert.deepEqual(leaks, []);
  assert.match(undecided[0].doubt, /may be garbage/);
});

function goProgram(cgo, ...options) {
  const program = join(scratch(), 'idle');
  mustRun(['go', 'build', '-o', program, ...options, unseenProgram('idle.go')], {
    timeout: 600_000,
    env: { CGO_ENABLED: cgo, GOFLAGS: '', GOPROXY: 'off', GOCACHE: join(root, 'build/go-cache') },
  });
  return program;
}

test('Go is named in every verdict, with cgo and no build id', () => assertNamedInEveryVerdict('Go', [goProgram('1', '-ldflags=-buildid= -linkmode=external')]));

test('Go is named in every verdict, without cgo', () => assertNamedInEveryVerdict('Go', [goProgram('0', '-buildmode=pie')]));

test('a static Go program is named as such', () => {
  assert.match(heapprof(['run', '-o', scratch(), goProgram('0')], { input: '' }).stderr, /runs on Go.*no library can be preloaded.*runtime\/pprof/s);
});

test('Ruby is named in a forked worker, and after an attach', async () => {
  const ruby = join(install('ruby', ['ruby'], 'bin/ruby'), 'bin/ruby');
  const { recordings } = record([ruby, '-e', 'Process.wait(fork { "x" * 50_000_000 })']);
  assert.deepEqual(recordings.map((recording) => heapprofJson(['leaks', recording]).unseen_runtime), ['Ruby', 'Ruby']);
  const child = await ready([ruby, unseenProgram('idle.rb')]);
  const recording = attach(child.pid);
  detach(child.pid);
  assert.equal(heapprofJson(['leaks', recording]).unseen_runtime, 'Ruby');
  await assertEndsWell(child);
});
