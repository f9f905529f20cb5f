// The checks of `heapprof holders` that every JDK and collector must pass.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { assertNear, command, folded, MIB, mustRun, profiling, scratch, start, until } from './harness.mjs';
import { javaCommand } from './java.mjs';

export async function startKeepers(jdk, flags = [], options = {}) {
  const child = start(javaCommand(jdk, '-Xmx256m', '-XX:TieredStopAtLevel=1', ...flags, 'Keepers'), options);
  await until('the program to be ready', () => child.output.stdout.includes('ready') || child.exitCode !== null);
  assert.equal(child.exitCode, null, child.output.stdout + child.output.stderr);
  return child;
}

// It still runs, and has printed nothing that it would not have.
export async function assertUnharmed(child) {
  child.stdin.write('\n');
  await until('an answer', () => child.output.stdout.includes('alive') || child.exitCode !== null || child.signalCode);
  assert.equal(child.output.stdout, 'ready\nalive 1536\n');
  assert.doesNotMatch(child.output.stderr, /agent|WARNING/);
}

export function holderAt(result, ...path) {
  const holder = result.holders.find((one) => one.path.join('|') === path.join('|'));
  assert.ok(holder, `no ${path.join(' > ')} among:\n${result.holders.slice(0, 40).map((one) => one.path.join(' > ')).join('\n')}`);
  return holder;
}

const PLUGIN = ['Keepers.LISTENERS', 'class loader Keepers$PluginLoader, of a Keepers$Plugin', 'Keepers$Plugin.DATA'];

// What tests/programs/java/Keepers.java keeps, in MiB.
const KEPT = [
  [12, 'Keepers.ORDERS'],
  [10, 'Keepers.SLICES'],
  [9, ...PLUGIN],
  [8, 'Keepers.AUDIT', 'trail'],
  [6, 'a local of Keepers.main', 'thread 1'],
  [4, 'ThreadLocal Keepers.RECENT'],
  [3, 'a running Keepers$Worker', 'backlog'],
  [2, 'Keepers.SORTED'],
  [2, 'Keepers.RECENTLY_USED'],
  [2, 'Keepers.OPEN'],
  [2, 'Keepers.chain'],
];

export function assertKeepers(result, flags = []) {
  // From JDK 25 on, the main thread's id is 3.
  for (const holder of result.holders) holder.path = holder.path.map((name) => name.replace(/^thread 3$/, 'thread 1'));
  for (const [size, ...path] of KEPT) assertNear(holderAt(result, ...path).retained, size * MIB, 0.06, path.join(' > '));
  // Shenandoah clears them in any collection that was asked for.
  if (!flags.includes('-XX:+UseShenandoahGC')) {
    assertNear(holderAt(result, 'nothing but soft references, which the JVM may clear').retained, 7 * MIB, 0.06, 'what is softly held');
  }
  const shared = result.holders.find(({ path }) => /^shared by Keepers.(LEFT|RIGHT) and Keepers.(LEFT|RIGHT)$/.test(path[0]));
  assertNear(shared.retained, 5 * MIB, 0.06, 'what two lists share');
  assert.ok(holderAt(result, 'Keepers.WATCHERS').retained < MIB / 2, 'weak references hold nothing');
  assert.deepEqual(holderAt(result, 'Keepers.SLICES').types[0], { name: 'native memory', bytes: 10 * MIB, blocks: 10 });
  assert.equal(result.lost, 0);
  assert.doesNotMatch(JSON.stringify(result), /secret/);
}

const PRIMITIVES = { B: 'byte', C: 'char', D: 'double', F: 'float', I: 'int', J: 'long', S: 'short', Z: 'boolean' };

function histogram(jdk, pid) {
  const { stdout } = mustRun([join(jdk.home, 'bin/jcmd'), '-J-XX:TieredStopAtLevel=1', `${pid}`, 'GC.class_histogram']);
  const totals = new Map();
  for (const [, bytes, brackets, element] of stdout.matchAll(/^ *\d+: +\d+ +(\d+) +(\[*)(\S+)/gm)) {
    const name = (brackets ? (PRIMITIVES[element] ?? element.slice(1, -1)) : element) + '[]'.repeat(brackets.length);
    totals.set(name, (totals.get(name) ?? 0) + Number(bytes));
  }
  return totals;
}

function assertHistogram(jdk, pid, snapshot) {
  const ours = new Map();
  for (const { frames, value } of folded([snapshot, '--by', 'type', '--metric', 'live'])) {
    const name = frames[0].replace('type=', '');
    ours.set(name, (ours.get(name) ?? 0) + value);
  }
  const theirs = histogram(jdk, pid);
  const own = [...theirs.keys()].filter((name) => /^Keepers\$(Order|Link|Tiny|Wide|Mixed|Last|Audit)/.test(name));
  assert.equal(own.length, 8);
  for (const name of [...own, 'java.util.LinkedList$Node']) assert.equal(ours.get(name), theirs.get(name), name);
  // The JVM has some thousands of these to itself.
  assertNear(ours.get('byte[]'), theirs.get('byte[]'), 0.01, 'byte[]');
}

export async function checkKeepers(jdk, flags) {
  const child = await startKeepers(jdk, flags);
  const [dumps, snapshot] = [scratch(), join(scratch(), 'holders.heapprof')];
  const { stdout, stderr } = mustRun([command, 'holders', `${child.pid}`, '--json', '--dump-dir', dumps, '-o', snapshot]);
  const [, heap] = stderr.match(/its heap, of ([\d.]+) MiB. Expect a pause of up to [\d.]+ s, .* up to about [\d.]+ MiB of disk/);
  assert.ok(heap > 60 && heap < 200, stderr);
  assertKeepers(JSON.parse(stdout), flags);
  assert.deepEqual(readdirSync(dumps), []);
  assertHistogram(jdk, child.pid, snapshot);
  await assertUnharmed(child);
}

export async function checkAllocatingFunctions(jdk, flags) {
  const child = await startKeepers(jdk, [...flags, '-Xcheck:jni'], { env: profiling(scratch(), { HEAPPROF_INTERVAL: '32K' }) });
  // The second time, the first one's references are still there.
  for (let round = 0; round < 2; round++) {
    const result = JSON.parse(mustRun([command, 'holders', `${child.pid}`, '--json']).stdout);
    assertKeepers(result, flags);
    for (const [name, size, ...path] of [
      ['Keepers.readOrder', 12, 'Keepers.ORDERS'],
      ['Keepers.copyOrder', 8, 'Keepers.AUDIT'],
      ['Keepers$Plugin.<init>', 9, ...PLUGIN],
      ['Keepers.sliceOfNewBuffer', 10, 'Keepers.SLICES'],
    ]) {
      const [first] = holderAt(result, ...path).functions;
      assert.equal(first?.name, name);
      assertNear(first.bytes, size * MIB, 0.1, name);
    }
    assert.deepEqual(result.holders.filter(({ path, retained }) => /JNI/.test(path[0]) && retained > MIB), []);
  }
  await assertUnharmed(child);
}
