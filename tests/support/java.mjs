// JDKs, the Java test programs, and the checks that every JDK and collector must pass.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  assertNear, compile, folded, heapprofJson, MIB, mustRun, profiling, record, recordingsIn, root, run, scratch, selfOf, start, until,
} from './harness.mjs';

const programs = join(root, 'tests/programs/java');

export function jdkOf(javac) {
  const home = dirname(dirname(realpathSync(javac)));
  return { home, java: join(home, 'bin/java'), javac: join(home, 'bin/javac') };
}

export const systemJdk = jdkOf(mustRun(['sh', '-c', 'command -v javac']).stdout.trim());

export const javaSources = [
  ...readdirSync(programs).filter((name) => name.endsWith('.java')).map((name) => join(programs, name)),
  join(root, 'tests/workloads/MemoryHog.java'),
  join(root, 'examples/LeakyService.java'),
];

let compiled;

// The folder of the programs' classes, which run on Java 8 and later.
export function classes() {
  if (!compiled) {
    compiled = scratch();
    mustRun([systemJdk.javac, '-J-XX:TieredStopAtLevel=1', '--release', '8', '-Xlint:-options', '-d', compiled, ...javaSources]);
  }
  return compiled;
}

export function javaCommand(jdk, ...args) {
  return [jdk.java, '-cp', classes(), ...args];
}

export function compileWithJni(name, flags = ['-shared', '-fPIC'], output = join(scratch(), `lib${name}.so`)) {
  const headers = ['include', 'include/linux'].flatMap((folder) => ['-isystem', join(systemJdk.home, folder)]);
  return compile(join(programs, `${name}.c`), [...headers, ...flags], output);
}

// Records a program, which must end as it does without the library, with the same output.
export function recordUnnoticed(argv, options = {}) {
  const outcome = ({ status, signal, stdout, stderr }) => ({ status, signal, stdout, stderr });
  const profiled = record(argv, { cwd: scratch(), ...options });
  assert.deepEqual(outcome(profiled), outcome(run(argv, { cwd: scratch(), ...options })));
  return profiled;
}

// Starts a program, calls `inspect` with its recording, and kills it.
export async function whileRunning(argv, inspect, env = {}) {
  const folder = scratch();
  const child = start(argv, { env: profiling(folder, env) });
  try {
    return await inspect(await until('the recording', () => recordingsIn(folder)[0]), child);
  } finally {
    child.kill('SIGKILL');
    await child.ended;
  }
}

export function filesIn(folder) {
  return readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'base64')]);
}

export function bytesUnder(stacks, ...frames) {
  const path = `;${frames.join(';')};`;
  return stacks.filter((stack) => `;${stack.frames.join(';')};`.includes(path)).reduce((sum, stack) => sum + stack.value, 0);
}

export function assertNoAddresses(stacks) {
  assert.deepEqual(stacks.flatMap((stack) => stack.frames).filter((frame) => /0x[0-9a-f]|\[unknown\]/.test(frame)), []);
}

// The line of a program that ends in the comment "line of NAME".
function markedLine(file, name) {
  return 1 + readFileSync(join(programs, file), 'utf8').split('\n').findIndex((line) => line.endsWith(`// line of ${name}`));
}

function assertChargedToLine(args, file, method) {
  const { functions } = heapprofJson(['top', ...args, '-n', '0']);
  const entry = functions.find(({ name }) => name === `${file.replace('.java', '')}.${method}`);
  assert.deepEqual([entry.file, entry.line], [file, markedLine(file, method)]);
}

// The JVM's sampler takes no seed, so a fine interval keeps chance far from the limits.
const FINE = { HEAPPROF_INTERVAL: '64K' };

export function checkMemoryHog(jdk, flags, { hasJavaHeap = true, env = FINE } = {}) {
  const { recording, status, stdout, stderr } = record(javaCommand(jdk, '-Xmx2g', ...flags, 'MemoryHog'), { env });
  assert.deepEqual({ status, stdout, stderr }, { status: 0, stdout: '80000\n', stderr: '' });

  const native = folded([recording, '--heap', 'malloc', '--metric', 'live']);
  assertNear(bytesUnder(native, 'MemoryHog.keepDirectBuffers', 'java.nio.ByteBuffer.allocateDirect'), 256 * MIB, 0.15);
  assertNear(bytesUnder(native, 'MemoryHog.forgetDeflaters', 'java.util.zip.Deflater.<init>'), 256 * MIB, 0.15);
  assertNoAddresses(native);
  if (!hasJavaHeap) return recording;

  assert.equal(heapprofJson(['top', recording, '--metric', 'alloc']).functions[0].name, 'MemoryHog.createMemoryHog');
  const heap = folded([recording, '--heap', 'java']);
  for (const [callers, width] of [[['foo1'], 1000], [['foo1', 'bar1'], 2000], [['foo2'], 2000], [['foo2', 'bar2'], 4000]]) {
    const path = ['main', ...callers, 'createMemoryHog'].map((method) => `MemoryHog.${method}`);
    assertNear(bytesUnder(heap, ...path), 20_000 * 8 * width, 0.2, path.join(' > '));
  }
  return recording;
}

export function checkStress(jdk, flags, rounds) {
  const argv = javaCommand(jdk, '-Xmx256m', ...flags, 'Stress', `${rounds}`);
  const { recording, status } = recordUnnoticed(argv, { env: { HEAPPROF_INTERVAL: '16K' } });
  assert.equal(status, 7);
  // Each plugin's class was unloaded long before the recording is read.
  const native = folded([recording, '--heap', 'malloc']);
  assertNear(bytesUnder(native, 'Stress$Plugin.call', 'java.nio.ByteBuffer.allocateDirect'), rounds * 4 * MIB, 0.25);
  assertNoAddresses(folded([recording]));
  return recording;
}

export function checkJniLibrary(jdk, flags = []) {
  const { recording, status } = record(javaCommand(jdk, '-Xbatch', ...flags, 'Codec', compileWithJni('codec')));
  assert.equal(status, 0);
  const selection = [recording, '--heap', 'malloc', '--metric', 'live', '--focus', 'allocate_context'];
  const stacks = folded(selection);
  assertNear(bytesUnder(stacks, 'Codec.main', 'Codec$$Lambda.accept', 'Codec.lambda$main$0', 'Codec.decode', 'Codec.openContext'), 64 * MIB, 0.01);
  assert.deepEqual([...new Set(stacks.map((stack) => `${stack.frames[0]} ${stack.frames.at(-1)}`))], ['Codec.main allocate_context']);
  assertChargedToLine(selection, 'Codec.java', 'decode');
}

export async function checkLifetimes(jdk, flags) {
  await whileRunning(javaCommand(jdk, '-Xmx1g', ...flags, 'Lifetimes'), async (recording, child) => {
    const top = (metric, ...more) => heapprofJson(['top', recording, '--heap', 'java', '--metric', metric, ...more]);
    await until('the program to go idle', () => child.output.stdout.includes('idle'));
    await until('the deaths to be recorded', () => selfOf(top('live'), 'Lifetimes.drop') < MIB);
    assertNear(selfOf(top('live'), 'Lifetimes.keep'), 64 * MIB, 0.2, 'what is kept');
    assertNear(selfOf(top('live-count'), 'Lifetimes.keep'), MIB, 0.2, 'the objects that are kept');
    assert.ok(selfOf(top('peak'), 'Lifetimes.drop') > 120 * MIB);
    const types = folded([recording, '--heap', 'java', '--by', 'type']);
    assertNear(bytesUnder(types, 'type=Lifetimes$Order'), 64 * MIB, 0.2, 'the class');
    assert.ok(bytesUnder(types, 'type=int[][]') > 120 * MIB);
    assertChargedToLine([recording, '--heap', 'java'], 'Lifetimes.java', 'keep');
  }, FINE);
}

export function checkOutOfMemory(jdk, flags) {
  const { recording, status, stdout, stderr } = record(javaCommand(jdk, '-Xmx64m', ...flags, 'Hoarder', '0'));
  assert.notEqual(status, 0);
  assert.match(stdout + stderr, /OutOfMemoryError/);
  const [first] = heapprofJson(['top', recording, '--metric', 'live', '--heap', 'java']).functions;
  assert.equal(first.name, 'Hoarder.rememberSession');
  return recording;
}

export function checkRedefinition(jdk, flags, rounds) {
  const [manifest, jar] = ['manifest', 'agent.jar'].map((name) => join(scratch(), name));
  writeFileSync(manifest, 'Premain-Class: Redefiner\nCan-Redefine-Classes: true\n');
  mustRun([join(systemJdk.home, 'bin/jar'), 'cfm', jar, manifest]);
  const recording = checkStress(jdk, [...flags, `-javaagent:${jar}`], rounds);
  assert.ok(bytesUnder(folded([recording, '--heap', 'malloc']), 'Stress.compress') > 100 * MIB);
}

export function checkMixedSizes(jdk) {
  const { recording } = record(javaCommand(jdk, '-XX:+UseG1GC', '-Xmx256m', 'MixedSizes'));
  const top = heapprofJson(['top', recording, '--heap', 'java']);
  for (const size of ['small', 'medium', 'large', 'huge']) assertNear(selfOf(top, `MixedSizes.${size}`), 2048 * MIB, 0.3, size);
}

export function checkLargeArrays(jdk) {
  // A marking cycle would free the arrays too, so none is started.
  const flags = ['-XX:+UseG1GC', '-Xms128m', '-Xmx128m', '-Xmn8m', '-XX:-G1UseAdaptiveIHOP', '-XX:InitiatingHeapOccupancyPercent=100'];
  const { recording, stdout } = record(javaCommand(jdk, ...flags, 'LargeArrays'), { env: FINE });
  assert.equal(stdout, '0\n', 'full collections');
  const live = heapprofJson(['top', recording, '--heap', 'java', '--metric', 'live']);
  assertNear(selfOf(live, 'LargeArrays.keep'), 24 * MIB, 0.01, 'what is kept');
  assert.deepEqual([selfOf(live, 'LargeArrays.hold'), selfOf(live, 'LargeArrays.churn')], [0, 0]);
}

export function checkNames(jdk) {
  const { recording } = record(javaCommand(jdk, 'Names'));
  for (const heap of ['java', 'malloc']) {
    assert.ok(bytesUnder(folded([recording, '--heap', heap]), 'Names$$LambdaTable.größe𝒳𝒳') >= 16 * MIB, heap);
  }
}

export function checkJavac(jdk) {
  const [plain, profiled] = [{}, profiling(scratch())].map((env) => {
    const output = scratch();
    const { stdout, stderr } = mustRun([jdk.javac, '-J-XX:TieredStopAtLevel=1', '-Xlint:all', '-d', output, ...javaSources], { env });
    return { stdout, stderr, files: filesIn(output) };
  });
  assert.ok(plain.files.length >= javaSources.length);
  assert.deepEqual(profiled, plain);
}
