// What every Node.js and JDK must show about running out of memory, and about garbage.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { assertNear, heapprof, heapprofJson, MIB, record, root, run, scratch, until } from './harness.mjs';
import { javaCommand, whileRunning } from './java.mjs';
import { steppedClock } from './stepped_clock.mjs';

const script = (name) => join(root, 'tests/programs/node', name);

export function assertOutOfMemory(input, name, sentence) {
  const [first] = heapprofJson(['explain', input]).findings;
  assert.deepEqual([first?.rule, first?.function], ['out-of-memory', name]);
  assert.match(first.bottleneck, sentence);
}

function gate(input, ...options) {
  const { status, stdout } = heapprof(['leaks', input, '--json', '--fail-above', '4M', ...options]);
  const { leaks, undecided } = JSON.parse(stdout);
  return { status, leaks, undecided, names: leaks.map((leak) => leak.function) };
}

function whenIdle(argv, inspect) {
  return whileRunning(argv, async (recording, child) => {
    await until('the end of the work', () => child.output.stdout.includes('idle'));
    return inspect(recording);
  }, { ...steppedClock(), HEAPPROF_INTERVAL: '128K' });
}

export function checkNodeHeapLimit(node) {
  const main = record([node, '--max-old-space-size=32', script('starving.cjs')], { cwd: scratch() });
  assert.equal(main.signal, 'SIGABRT');
  assert.match(main.stderr, /JavaScript heap out of memory/);
  assertOutOfMemory(main.recording, 'loadUser', /and died at the JavaScript heap's limit, 32.0 MiB/);

  const worker = record([node, script('starving.cjs'), 'worker']);
  assert.deepEqual([worker.status, worker.stdout], [0, 'ERR_WORKER_OUT_OF_MEMORY\n']);
  assertOutOfMemory(worker.recording, 'loadUser', /survived .* a worker's JavaScript heap limit, 24.0 MiB/);
}

export async function checkNodeGarbage(node) {
  const collected = (...fault) => whenIdle([node, script('sessions.cjs'), '4', ...fault], (recording) => [gate(recording), gate(recording, '--collect')]);
  const [healthy, leaking] = await Promise.all([collected(), collected('leak')]);
  assert.notEqual(healthy[0].status, 1);
  assert.equal(healthy[1].status, 0);
  assert.notEqual(leaking[0].status, 0);
  assert.deepEqual([leaking[1].status, leaking[1].names], [1, ['audit']]);
}

export async function checkWebAssemblyGrowth(node) {
  const { status, names } = await whileRunning([node, script('growing_memory.cjs')], async (recording, child) => {
    await until('its growth', () => child.output.stdout.includes('grown'));
    return gate(recording, '--collect');
  }, steppedClock());
  assert.deepEqual([status, names], [1, ['addPage']]);
}

const JAVA_ERRORS = {
  heap: ['Starving.keepRow', /and died at the Java heap's limit, 64.0 MiB/],
  huge: ['Starving.readFrame', /and died at the Java heap's limit, 64.0 MiB: .* at once/],
  caught: ['Starving.readFrame', /survived/],
  array: ['Starving.readFrame', /an array outgrew/],
  direct: ['Starving.keepBuffer', /direct buffers, 64.0 MiB/],
  thread: ['Starving.startWorker', /no more threads/],
  classes: ['Starving.reload', /Metaspace, 16.0 MiB/],
};

export function checkJavaErrors(jdk, flags, ways = Object.keys(JAVA_ERRORS)) {
  for (const way of ways) {
    const argv = javaCommand(jdk, '-Xmx64m', '-XX:MaxMetaspaceSize=16m', '-XX:MaxDirectMemorySize=64m', ...flags, 'Starving', way);
    const { recording, stdout } = record(argv);
    assert.doesNotMatch(stdout, /Resource Exhausted/);
    assertOutOfMemory(recording, ...JAVA_ERRORS[way]);
  }
}

export function checkLogIsUntouched(jdk) {
  const argv = javaCommand(jdk, '-Xmx64m', '-XX:+UseSerialGC', '-Xlog:gc::tags', 'Starving', 'huge');
  const decorations = ({ stdout }) => [...new Set(stdout.match(/^\[.*?\] /gm))];
  assert.deepEqual(decorations(record(argv)), decorations(run(argv)));
}

// The heap is so large, and its young generation so small, that garbage piles up unexamined.
export async function checkJavaGarbage(jdk) {
  const flags = ['-XX:+UseG1GC', '-Xms1g', '-Xmx1g', '-Xmn24m'];
  const collected = (...fault) =>
    whenIdle(javaCommand(jdk, ...flags, 'Sessions', '6', ...fault), (recording) => [gate(recording), gate(recording, '--collect')]);
  const [healthy, leaking, mixed] = await Promise.all([collected(), collected('leak'), collected('mixed')]);
  for (const [before] of [healthy, leaking, mixed]) {
    assert.deepEqual([before.status, before.names], [2, []]);
    assert.ok(before.undecided.some((growth) => growth.may_be_garbage));
  }
  assert.equal(healthy[1].status, 0);
  assert.deepEqual([leaking[1].status, leaking[1].names], [1, ['Sessions.audit']]);
  assertNear(leaking[1].leaks[0].growth, 36e6, 0.5);
  assert.notEqual(mixed[1].status, 0);
}

export function checkCollector(jdk, flags) {
  const recordSessions = (...fault) => record(javaCommand(jdk, '-Xmx160m', ...flags, 'Sessions', '12', ...fault)).recording;
  const healthy = recordSessions();
  assert.notEqual(gate(healthy).status, 1);
  assert.doesNotMatch(JSON.stringify(heapprofJson(['explain', healthy]).findings), /render (holds|has)/);
  assert.ok(heapprofJson(['top', healthy, '--heap', 'java', '--metric', 'peak']).total < 1.05 * 160 * MIB);
  assert.deepEqual(gate(recordSessions('leak')).names, ['Sessions.audit']);
}

export function checkClassLoaders(jdk) {
  // A concurrent collector would leave more behind on a busy machine.
  const flags = ['-XX:+UseSerialGC', '-XX:MaxMetaspaceFreeRatio=20', '-XX:MinMetaspaceFreeRatio=10'];
  const recordReloads = (way) => record(javaCommand(jdk, ...flags, 'Starving', way, '3'), { env: steppedClock() }).recording;
  assert.notEqual(gate(recordReloads('drop-loaders')).status, 1);
  const [first] = heapprofJson(['explain', recordReloads('keep-loaders')]).findings;
  assert.deepEqual([first.rule, first.function], ['leak', 'Starving.reload']);
  assert.match(first.cause, /class loaders.*Metaspace/);
}
