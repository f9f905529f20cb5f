// `heapprof holders` on the system's JVM. tests/slow/jvm.test.mjs has the other JDKs and collectors.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { command, heapprof, heapprofJson, MIB, mustRun, run, scratch, start, until } from '../support/harness.mjs';
import { javaCommand, systemJdk as jdk } from '../support/java.mjs';
import { assertKeepers, assertUnharmed, checkAllocatingFunctions, checkKeepers, startKeepers } from '../support/java_holders.mjs';

function assertRefused(args, pattern) {
  const { status, stdout, stderr } = heapprof(['holders', ...args.map(String)]);
  assert.deepEqual({ status, stdout }, { status: 2, stdout: '' });
  assert.match(stderr, pattern);
}

test('every kind of holder has its name and size, and the classes agree with jcmd', () => checkKeepers(jdk, []));

test('lambdas, anonymous classes, enums and cleaners give paths in the words of the program', async () => {
  const child = start(javaCommand(jdk, '-Xmx64m', '-XX:TieredStopAtLevel=1', 'Captors'));
  await until('the program to be ready', () => child.output.stdout.includes('ready'));
  const { stdout } = heapprof(['holders', `${child.pid}`]);
  assert.match(stdout, /Captors.TASKS > captured by a lambda in Captors\n/);
  assert.match(stdout, /TimerThread > queue > report, captured by Captors\$1\n/);
  assert.match(stdout, /MiB {2}Captors\$Registry.INSTANCE\b/);
  assert.match(stdout, /Captors.EXTRAS, a WeakHashMap of 1 byte\[\]\n/);
  assert.match(stdout, /Captors.SLICES, an ArrayList of 1 java.nio.DirectByteBuffer\n/);
  assert.doesNotMatch(stdout, /MiB .*(Cleaner|\$VALUES|> att|may clear, a)/);
});

test('with the library, each holder has the functions that allocated what it keeps', () => checkAllocatingFunctions(jdk, ['-XX:+UseG1GC']));

test('a dump with garbage in it, in gzipped pieces, gives the same holders', async () => {
  const child = await startKeepers(jdk, ['-XX:-UseCompressedOops']);
  const file = join(scratch(), 'dump');
  mustRun([join(jdk.home, 'bin/jcmd'), `${child.pid}`, 'GC.heap_dump', '-all', '-gz=1', file]);
  assertKeepers(heapprofJson(['holders', file]));
  const { stdout } = heapprof(['holders', file]);
  assert.match(stdout, /MiB {2}Keepers.ORDERS, a HashMap of 3,072 Keepers\$Order\n/);
  assert.match(stdout, /Keepers.PAIRS, a WeakHashMap of 100 java.lang.Object\[\]\n/);
  assert.match(stdout, /Keepers.chain, a list of 512 Keepers\$Link\n/);
  assert.match(stdout, /Keepers.OPEN, a ConcurrentHashMap\$KeySetView of 512 Keepers\$Order\n/);
  assert.doesNotMatch(stdout, /secret|lost/);
});

test("an OutOfMemoryError's dump names the holder, and a cut or damaged one is refused", () => {
  const file = join(scratch(), 'oom.hprof');
  run(javaCommand(jdk, '-Xmx16m', '-XX:+HeapDumpOnOutOfMemoryError', `-XX:HeapDumpPath=${file}`, 'Hoarder', '0'));
  const result = heapprofJson(['holders', file]);
  assert.match(result.holders[0].path[0], /^Hoarder\./);
  assert.ok(result.holders[0].retained > 8 * MIB);

  const whole = readFileSync(file);
  const packed = gzipSync(whole, { level: 1 });
  const changed = (bytes, at, ...values) => Buffer.concat([bytes.subarray(0, at), Buffer.from(values), bytes.subarray(at + values.length)]);
  for (const [bytes, pattern] of [
    ...[0, 10, 31, 5000, whole.length >> 1, whole.length - 9, whole.length - 1].map((size) => [whole.subarray(0, size), /is cut short/]),
    [packed.subarray(0, packed.length - 100), /is cut short/],
    [changed(packed, packed.length - 8, 1, 2, 3, 4), /is damaged: it cannot be decompressed/],
    [changed(whole, 22, 5), /is damaged: its addresses/],
    [changed(whole, 31, 0x77), /is damaged: a record is of a kind/],
    [Buffer.from('This is some text, and not a heap dump.\n'), /is damaged: it does not begin as a heap dump/],
  ]) {
    const bad = join(scratch(), 'bad.hprof');
    writeFileSync(bad, bytes);
    assertRefused([bad], new RegExp(`bad.hprof ${pattern.source}`));
  }
});

test('a JVM that does not accept attaching gets no signal, wherever the flag came from', async () => {
  const options = join(scratch(), 'options');
  writeFileSync(options, '-XX:+DisableAttachMechanism\n');
  for (const flags of [[], ['-XX:-UsePerfData'], ['-Xrs']]) {
    const child = await startKeepers(jdk, [`@${options}`, ...flags]);
    assertRefused([child.pid], /runs with -XX:\+DisableAttachMechanism/);
    await assertUnharmed(child);
    child.kill('SIGKILL');
  }
});

test('a process that has only loaded libjvm.so gets no signal', async () => {
  const child = start(['cat'], { env: { LD_PRELOAD: join(jdk.home, 'lib/server/libjvm.so') } });
  child.stdin.write('before\n');
  await until('the echo', () => child.output.stdout);
  assertRefused([child.pid], /has loaded a JVM, but none that can be asked/);
  child.stdin.end();
  assert.deepEqual(await child.ended, { status: 0, signal: null });
});

test('a JVM without counters is read, but not while stopped or with no place for the dump', async () => {
  const child = await startKeepers(jdk, ['-XX:-UsePerfData']);
  child.kill('SIGSTOP');
  await until('the stop', () => /State:\tT/.test(readFileSync(`/proc/${child.pid}/status`, 'utf8')));
  assertRefused([child.pid], /is stopped/);
  child.kill('SIGCONT');
  assertRefused([child.pid, '--dump-dir', join(scratch(), 'none')], /no place for a heap dump of up to .*none: No such file/);
  assertKeepers(heapprofJson(['holders', `${child.pid}`]));
  assert.ok(!existsSync(`/tmp/.attach_pid${child.pid}`));
  await assertUnharmed(child);
});

test("commands that start together, one with a thread's id, signal the JVM only once", async () => {
  const child = await startKeepers(jdk);
  const thread = readdirSync(`/proc/${child.pid}/task`).find((id) => readFileSync(`/proc/${id}/comm`, 'utf8') === 'VM Thread\n');
  const readers = [thread, `${child.pid}`, `${child.pid}`].map((id) => start([command, 'holders', id, '--json']));
  for (const reader of readers) {
    assert.equal((await reader.ended).status, 0, reader.output.stderr);
    assertKeepers(JSON.parse(reader.output.stdout));
  }
  await assertUnharmed(child);
});

test('no dump is left when the command and its group are killed', async () => {
  const child = await startKeepers(jdk);
  const dumps = scratch();
  for (const delay of [0, 20, 100]) {
    // The folder may come and go between two looks, but its event is kept.
    const watcher = watch(dumps);
    const reader = start([command, 'holders', `${child.pid}`, '--dump-dir', dumps], { detached: true });
    await once(watcher, 'change', { signal: AbortSignal.timeout(60_000) }).finally(() => watcher.close());
    await new Promise((later) => setTimeout(later, delay));
    if (reader.exitCode === null) process.kill(-reader.pid, 'SIGKILL');
    await reader.ended;
    await until('the folder to go', () => readdirSync(dumps).length === 0);
  }
  assertKeepers(heapprofJson(['holders', `${child.pid}`, '--dump-dir', dumps]));
  assert.deepEqual(readdirSync(dumps), []);
  await assertUnharmed(child);
});
