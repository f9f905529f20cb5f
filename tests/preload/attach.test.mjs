// What a recording holds that began by attaching, and one of an allocator that is linked in.
import assert from 'node:assert/strict';
import { chmodSync, copyFileSync, existsSync, lstatSync, mkdirSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { archive, assertEndsWell, attach, childrenOf, detach, meanwhile, plugin, prefixedJemalloc, program, ready } from '../support/attach.mjs';
import { MIB, assertNear, command, heapprof, heapprofJson, mustRun, profiling, record, recordingsIn, root, run, scratch, start, until } from '../support/harness.mjs';
import { systemJdk } from '../support/java.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';
import { steppedClockAlone } from '../support/stepped_clock.mjs';

const EXACT = ['--interval', '1'];
const sources = join(root, 'tests/programs/attach');
const [ledger, release] = [program('ledger'), plugin()];
const under = (path, name, ...options) => heapprofJson(['top', path, '--focus', `(^|[.:])${name}$`, ...options]).total;

// One round of ledger.c: bytes allocated, and bytes still live.
function assertLedger(path, { seesMappings = true } = {}) {
  const truth = { keeps: [100_000, 100_000], frees_through_pointer: [200_000, 0], resizes: [300_000, 0], aligns: [400_000, 0], hands_to_plugin: [500_000, 0] };
  const [allocated, live] = ['alloc', 'live'].map((metric) => heapprofJson(['top', path, '--metric', metric, '-n', '1000']).functions);
  const totalOf = (functions, name) => functions.find((entry) => entry.name === name)?.total ?? 0;
  assert.deepEqual(Object.fromEntries(Object.keys(truth).map((name) => [name, [totalOf(allocated, name), totalOf(live, name)]])), truth);
  assert.deepEqual([totalOf(allocated, 'leaves_it_to_libc') > 100 * 1000, totalOf(live, 'leaves_it_to_libc')], [true, 0]);
  if (seesMappings) assert.equal(under(path, 'maps', '--heap', 'mmap', '--metric', 'live'), MIB / 2);
}

for (const [name, env] of [
  ['glibc', { DEEP: '1' }],
  ['jemalloc', { LD_PRELOAD: 'libjemalloc.so.2' }],
  ['tcmalloc', { LD_PRELOAD: 'libtcmalloc_minimal.so.4' }],
  ['mimalloc', { LD_PRELOAD: 'libmimalloc.so.2' }],
]) {
  test(`on ${name}, each block is counted once and no free is missed, in each of two recordings`, async () => {
    const child = await ready([ledger, release], { env });
    for (let round = 0; round < 2; round++) {
      await child.ask();
      const recording = attach(child.pid, EXACT);
      await child.ask();
      detach(child.pid);
      await child.ask();
      assertLedger(recording);
      assert.match(heapprof(['info', recording]).stdout, new RegExp(`allocator +${name}`));
    }
    await assertEndsWell(child);
  });
}

for (const [name, flags] of [
  ['jemalloc', [archive('libjemalloc_pic.a'), '-lm']],
  ['tcmalloc', ['-no-pie', archive('libtcmalloc_minimal.a'), '-lstdc++', '-lm']],
]) {
  test(`${name}, linked into the executable, is the malloc heap under attach and run`, async () => {
    const linked = program('ledger', flags);
    const child = await ready([linked]);
    const attached = attach(child.pid, EXACT);
    await child.ask();
    await assertEndsWell(child);
    assertLedger(attached);

    const folder = scratch();
    const { stderr } = heapprof(['run', '-o', folder, ...EXACT, linked], { input: '\n' });
    assert.doesNotMatch(stderr, /warning/);
    // tcmalloc's own mmap, in the executable, comes before any preloaded one.
    assertLedger(folder, { seesMappings: name !== 'tcmalloc' });
    assert.match(heapprof(['info', folder]).stdout, new RegExp(`allocator +${name}`));
  });
}

test("Rust's global allocator is seen by its prefixed names, and where it cannot be, the report says so", async () => {
  const [service, stripped] = ['service', 'stripped'].map((name) => join(scratch(), name));
  mustRun(['rustc', '-O', '-g', join(sources, 'global_alloc.rs'), '-L', dirname(prefixedJemalloc()), '-l', 'static=prefixed', '-o', service]);
  const assertSeen = (path) => {
    assert.deepEqual([under(path, 'keeps', '--metric', 'live'), under(path, 'drops'), under(path, 'drops', '--metric', 'live')], [4e6, 1e6, 0]);
    assert.doesNotMatch(heapprof(['top', path]).stderr, /not seen/);
  };
  for (const wrapper of [[], ['sh', '-c', '"$0"; true']]) {
    const folder = scratch();
    mustRun([command, 'run', '-o', folder, ...EXACT, ...wrapper, service], { input: '\n' });
    assertSeen(folder);
  }
  const child = await ready([service]);
  const attached = attach(child.pid, EXACT);
  await child.ask();
  assertSeen(attached);

  const { recording: blind } = record([service], { input: '\n' });
  for (const reader of ['top', 'live']) assert.match(heapprof([reader, blind]).stderr, /jemalloc linked in, .* not seen\n.*heapprof run/);
  mustRun(['strip', service, '-o', stripped]);
  assert.match(heapprof(['run', '-o', scratch(), stripped], { input: '\n' }).stderr, /not seen\n.*no symbols/);
  assert.match(heapprof(['attach', String((await ready([stripped])).pid), '-o', scratch()]).stderr, /not seen\n.*no symbols/);
});

test('every reader says that the recording began late, and points to holders', async () => {
  const child = await ready([ledger]);
  const recording = attach(child.pid);
  await child.ask();
  assert.ok(heapprofJson(['top', String(child.pid)]).total > 0, 'it can be read by its pid');
  assert.match(heapprof(['attach', String(child.pid), '-o', scratch()]).stderr, /already attached to/);
  detach(child.pid);
  for (const args of [['top'], ['leaks'], ['explain'], ['info'], ['export', '--format', 'folded'], ['report', '-o', join(scratch(), 'page.html')]]) {
    const { stderr } = heapprof([...args, recording]);
    assert.match(stderr, new RegExp(`began late.* already had [\\d.]+ .iB.*heapprof holders ${child.pid}`), args[0]);
    assert.doesNotMatch(stderr, /recording stopped/);
  }
  assert.match(heapprof(['info', recording]).stdout, /detached/);
  assert.match(heapprof(['detach', String(child.pid)]).stderr, /is not attached to/);
});

test('children that are forked while it is attached are recorded, and detached with it', async () => {
  const [child, folder] = [await ready([ledger]), scratch()];
  const forked = async () => (await child.ask('fork')) && childrenOf(child.pid).at(-1);
  await forked();
  attach(child.pid, [], folder);
  const during = await forked();
  assert.match(detach(child.pid), /and 1 of its descendants/);
  const after = await forked();
  assert.deepEqual(recordingsIn(folder), [child.pid, during].map((pid) => join(folder, `ledger.${pid}.heapprof`)).sort());
  assert.equal(under(folder, 'child_keeps', '--metric', 'live'), 16 * MIB);
  for (const pid of [during, after]) assert.ok(existsSync(attach(pid)));
  await assertEndsWell(child);
});

test('--for detaches and gives the verdict, also on Ctrl-C and when the process ends', async () => {
  const child = await ready([ledger]);
  const timed = await meanwhile('attach', child.pid, '-o', scratch(), '--for', '100ms');
  assert.deepEqual([timed.status, /detached from/.test(timed.stderr)], [0, true], timed.stderr);
  assert.match(timed.stdout, /^ledger \(pid \d+\)/);
  for (const [interrupt, message] of [[(watcher) => watcher.kill('SIGINT'), /detached from/], [() => child.stdin.end(), /ended before that: the process has ended/]]) {
    const watcher = start([command, 'attach', String(child.pid), '-o', scratch(), '--for', '1h']);
    await until('it to attach', () => watcher.output.stderr.includes('Detaching in'));
    await child.ask();
    interrupt(watcher);
    assert.equal((await watcher.ended).status, 0, watcher.output.stderr);
    assert.match(watcher.output.stderr, message);
    assert.match(watcher.output.stdout, /^ledger \(pid \d+\)/);
  }
});

test('--for shows on a terminal how far it has come', async () => {
  const child = await ready([ledger]);
  const terminal = start(['script', '-qec', `${command} attach ${child.pid} -o ${scratch()} --for 1h`, '/dev/null'], { env: { TERM: 'xterm' } });
  await until('the progress', () => /Recording: \d+% \(\d+ s\)/.test(terminal.output.stdout));
  await assertEndsWell(child);
  assert.equal((await terminal.ended).status, 0);
});

test('--for has a runtime that has grown collect its garbage before it detaches', async () => {
  const child = await ready([process.execPath, join(sources, 'grows.cjs')], { env: steppedClockAlone() });
  const folder = scratch();
  const watcher = start([command, 'attach', String(child.pid), '-o', folder, '--interval', '32K', '--for', '1h']);
  await until('it to attach', () => watcher.output.stderr.includes('Detaching in'));
  await child.ask();
  watcher.kill('SIGINT');
  assert.equal((await watcher.ended).status, 0, watcher.output.stderr);
  child.kill('SIGKILL');
  assert.match(watcher.output.stdout, /1\. hoard/);
  assert.doesNotMatch(watcher.output.stdout, /garbage/);
  assert.match(watcher.output.stderr, /holders \d+ +# which variable keeps/);
});

test('a cache that replaces entries from before is not called a leak, and one that keeps them is', async () => {
  const cache = compileScripted('tests/programs/attach/cache.c', ['-fno-builtin']);
  const [replaces, keeps] = await Promise.all([[], ['keep']].map(async (args) => {
    const child = await ready([cache, ...args]);
    const recording = attach(child.pid, ['--interval', '32K']);
    await child.ask();
    detach(child.pid);
    child.kill('SIGKILL');
    return heapprof(['leaks', recording, '--fail-above', '4M']);
  }));
  assert.deepEqual([replaces.status, keeps.status], [2, 1], replaces.stdout + keeps.stdout);
  assert.match(replaces.stdout.replace(/\s+/g, ' '), /may only be replacing blocks from before/);
});

test('a process that was started with the library is left alone', async () => {
  const child = await ready([ledger], { env: profiling(scratch()) });
  assert.match(heapprof(['attach', String(child.pid), '-o', scratch()]).stderr, /already being recorded/);
  assert.match(heapprof(['detach', String(child.pid)]).stderr, /is not attached to/);
});

test("Node's heap is recorded with its names, in workers too, each time", async () => {
  const child = await ready([process.execPath, '--expose-gc', join(sources, 'hoard.cjs')]);
  for (let round = 0; round < 2; round++) {
    await child.ask();
    const recording = attach(child.pid, ['--interval', '32K']);
    await child.ask();
    detach(child.pid);
    const live = (name) => under(recording, name, '--heap', 'js', '--metric', 'live');
    for (const name of ['keepInMain', 'keepInWorker']) assertNear(live(name), 16e6, 0.25, name);
    assert.ok(live('dropInMain') < 1e6);
  }
  await assertEndsWell(child);
});

test("the JVM's heap is recorded with its names, and so are Java's callers of malloc, each time", async () => {
  const classes = scratch();
  mustRun([systemJdk.javac, '-J-XX:TieredStopAtLevel=1', '-d', classes, join(sources, 'Hoard.java')]);
  const child = await ready([systemJdk.java, '-Xcheck:jni', '-XX:+UseG1GC', '-Xmx512m', '-cp', classes, 'Hoard']);
  // Threads come and go meanwhile, and grep passes over those.
  const hasOurThread = () => run(['sh', '-c', `grep -qsx heapprof /proc/${child.pid}/task/*/comm`]).status === 0;
  for (let round = 0; round < 2; round++) {
    const recording = attach(child.pid, ['--interval', '64K']);
    await until('its heap to be sampled', () => {
      child.stdin.write('probe\n');
      return heapprof(['top', recording]).stdout.includes('Hoard.probe') && hasOurThread();
    });
    await child.ask();
    await until('the sweep', () => under(recording, 'drop', '--heap', 'java', '--metric', 'live') < 2e6);
    detach(child.pid);
    assertNear(under(recording, 'keep', '--heap', 'java', '--metric', 'live'), 40e6, 0.25);
    assertNear(under(recording, 'keepNative', '--heap', 'malloc', '--metric', 'live'), 8 * MIB, 0.1);
    await until('the JVM to be left', () => !hasOurThread());
  }
  await assertEndsWell(child);
  assert.equal(child.output.stdout + child.output.stderr, 'ready\ndone\ndone\n');
});

async function assertFetched(child, pid) {
  const folder = scratch();
  const recording = attach(pid, EXACT, folder);
  assert.equal(dirname(recording), folder);
  await child.ask();
  assert.equal(under(folder, 'keeps'), 100_000);
  detach(pid);
  await assertEndsWell(child);
  assert.ok(lstatSync(recording).isFile());
  assert.ok(heapprofJson(['top', recording]).total > 1_500_000);
}

// Without root, the other user is one of a new user namespace's.
const isRoot = process.getuid() === 0;

test("another user's process, which can read neither the library nor the folder, is recorded", async () => {
  const copy = join(scratch(), 'ledger');
  chmodSync(dirname(copy), 0o755);
  copyFileSync(ledger, copy);
  const child = await ready([copy], isRoot ? { uid: 65534, gid: 65534 } : {});
  await assertFetched(child, child.pid);
});

for (const hasProc of [true, false]) {
  test(`a container with no copy of the library, ${hasProc ? 'and its own' : 'nor any'} /proc, is recorded`, async () => {
    const jail = scratch();
    for (const file of [ledger, ...mustRun(['ldd', ledger]).stdout.match(/\/\S+/g)]) {
      const inside = join(jail, file === ledger ? 'ledger' : file);
      mkdirSync(dirname(inside), { recursive: true });
      copyFileSync(file, inside);
    }
    for (const name of ['proc', 'tmp']) mkdirSync(join(jail, name));
    const child = await ready(['unshare', ...(isRoot ? [] : ['-r']), '--mount', '--pid', '--fork', '--kill-child', `--root=${jail}`, ...(hasProc ? ['--mount-proc'] : []), '/ledger']);
    await assertFetched(child, childrenOf(child.pid)[0]);
    assert.deepEqual(readdirSync(join(jail, 'tmp')), []);
  });
}
