import assert from 'node:assert/strict';
import { test } from 'node:test';
import { join } from 'node:path';
import { MIB, assertNear, compile, folded, heapprof, heapprofJson, library, mustRun, record, root, run, scratch, selfOf } from '../support/harness.mjs';

const scenes = compile('tests/programs/scenes.c');
const EXACT = { env: { HEAPPROF_INTERVAL: '1' } };

// Checks { function: [allocated, live] }, counting what a function's inlined helpers take as its own.
function assertBytes(recording, expected, selectors = []) {
  const tops = ['alloc', 'live'].map((metric) => heapprofJson(['top', recording, '--metric', metric, ...selectors]));
  const total = (top, name) => top.functions.find((entry) => entry.name === name)?.total ?? 0;
  const actual = Object.keys(expected).map((name) => [name, tops.map((top) => total(top, name))]);
  assert.deepEqual(Object.fromEntries(actual), expected);
}

function stackOf(recording, leaf) {
  return folded([recording]).find(({ frames }) => frames.at(-1) === leaf).frames;
}

test('each function of the malloc family is counted once, and realloc frees the old block', () => {
  assertBytes(record([scenes, 'family'], EXACT).recording, {
    by_malloc: [1000, 1000],
    by_calloc: [2000, 2000],
    by_realloc: [4000, 3000],
    by_reallocarray: [5000, 5000],
    by_aligned_alloc: [6400, 6400],
    by_memalign: [7000, 7000],
    by_valloc: [8000, 8000],
    by_pvalloc: [9000, 9000],
    by_posix_memalign: [10000, 10000],
    fails_to_grow: [11000, 11000],
    shrinks_to_nothing: [12000, 0],
  });
});

test('a tiny program has a profile at the default interval', () => {
  assertNear(selfOf(heapprofJson(['top', record([scenes, 'family']).recording]), 'by_calloc'), 2000, 0.01);
});

test("a thread's first allocation is no likelier to be sampled than any other", () => {
  const { recording } = record([scenes, 'many_threads', '4000'], { env: { HEAPPROF_INTERVAL: '160' } });
  assertNear(selfOf(heapprofJson(['top', recording]), 'small_at_thread_start'), 4000 * 16, 0.2);
});

test('a stack of 300 frames is whole, and one of 5,000 is marked as cut', () => {
  const whole = stackOf(record([scenes, 'deep', '300']).recording, 'descend');
  assert.equal(whole.filter((name) => name === 'descend').length, 300);
  assert.equal(whole[0], '_start');
  const cut = stackOf(record([scenes, 'deep', '5000']).recording, 'descend');
  assert.deepEqual([cut[0], cut.length], ['[cut]', 1 + 384]);
});

test('stacks pass through a realigned frame and a signal handler', () => {
  const frames = stackOf(record([scenes, 'interrupted']).recording, 'realigned');
  const known = ['_start', 'main', 'interrupted', 'in_handler', 'realigned'];
  assert.deepEqual(frames.filter((name) => known.includes(name)), known);
});

test('stacks pass through a frame of a MiB', () => {
  const stacks = folded([record([scenes, 'huge_frame']).recording]).filter(({ frames }) => frames.at(-1) === 'huge_frame');
  assert.deepEqual(stacks.map(({ frames, value }) => [frames[0], frames.at(-2), value]), [['_start', 'main', 128 * MIB]]);
});

test('stacks in perl, sqlite3 and the C++ compiler are the same as libunwind takes', () => {
  const compiler = mustRun(['c++', '-print-prog-name=cc1plus']).stdout.trim();
  for (const argv of [
    ['perl', '-MPod::Usage', '-e', '@a = sort { "$a" cmp "$b" } map { [$_] } 1..2000'],
    ['sqlite3', ':memory:', 'create table t as select value v from generate_series(1, 3000); create index i on t(v);'],
    [compiler, '-quiet', '-O2', '-o', '/dev/null'],
  ]) {
    const input = 'template <int N> int f(int x) { return N ? x * f<(N ? N - 1 : 0)>(x + 1) : x; } int g(int x) { return f<30>(x); }';
    const { stderr } = mustRun(argv, { input: argv[0] === compiler ? input : '', env: { LD_PRELOAD: join(root, 'build/tests/libagainst.so') } });
    const [, compared, differing] = stderr.match(/compared (\d+) differing (\d+)/).map(Number);
    assert.ok(compared > 300, `${argv[0]}: ${stderr}`);
    assert.equal(differing, 0, argv[0]);
  }
});

test('mappings are counted exactly, through partial unmapping, remapping, committing and brk', () => {
  const { recording, stdout } = record([scenes, 'mappings']);
  assertBytes(
    recording,
    {
      unmaps_in_part: [16 * MIB, 12 * MIB],
      remaps: [34 * MIB, 32 * MIB],
      commits_in_part: [13 * MIB, 10 * MIB],
      maps_a_file: [4 * MIB, 3 * MIB],
      moves_the_break: [5 * MIB, 3 * MIB],
    },
    ['--heap', 'mmap'],
  );
  const random = heapprofJson(['top', recording, '--heap', 'mmap', '--metric', 'live', '--focus', 'maps_at_random']);
  assert.equal(random.total, Number(stdout));
  assert.ok(heapprofJson(['top', recording]).total < MIB, 'they are not part of the default heaps');
});

test('marks, labels and thread names select allocations', () => {
  const { recording } = record([scenes, 'api'], EXACT);
  const sites = (...selectors) =>
    heapprofJson(['top', recording, ...selectors]).functions.map(({ name }) => name).filter((name) => name.startsWith('by_')).sort();
  assert.deepEqual(sites('--at', 'loaded'), ['by_memalign']);
  assert.deepEqual(sites('--tag', 'tenant=acme'), ['by_memalign']);
  assert.deepEqual(sites('--tag', 'tenant=a=b, c'), ['by_pvalloc']);
  assert.deepEqual(sites('--tag', 'phase=load'), ['by_aligned_alloc', 'by_memalign', 'by_pvalloc']);
  assert.deepEqual(sites('--thread', 'indexer'), ['by_calloc']);
  assert.deepEqual(sites('--thread', 'flusher'), ['by_valloc']);
});

test('heapprof.h does nothing without the library, and works in a position-dependent program', () => {
  assert.equal(mustRun([scenes, 'api']).stderr, '');
  const fixed = compile('tests/programs/scenes.c', ['-fno-pie', '-no-pie']);
  const { recording } = record([fixed, 'api'], EXACT);
  assert.equal(heapprofJson(['top', recording, '--tag', 'tenant=acme']).total >= 7000, true);
  assert.doesNotMatch(heapprof(['top', recording]).stderr, /own malloc/);
});

const allocators = compile('tests/programs/allocators.cpp');
const newHandler = compile('tests/hazards/new_handler.cpp');
const newReplaced = compile('tests/hazards/new_replaced.cpp', ['-rdynamic']);

for (const [name, file] of [
  ['jemalloc', 'libjemalloc.so.2'],
  ['tcmalloc', 'libtcmalloc_minimal.so.4'],
  ['mimalloc', 'libmimalloc.so.2'],
]) {
  test(`${name} works behind the library, with its own entry points`, () => {
    for (const bindNow of ['', '1']) {
      const env = { HEAPPROF_INTERVAL: '1', LD_PRELOAD: `${library} ${file}`, LD_BIND_NOW: bindNow };
      const { recording, stderr, stdout } = record([allocators], { env });
      assert.deepEqual([stdout, stderr], ['ok\n', '']);
      assertBytes(recording, {
        by_new: [6000, 1000],
        by_aligned_new: [4096, 1024],
        by_malloc: [6000, 5000],
        by_mallocx: name === 'jemalloc' ? [16000, 9000] : [0, 0],
      });
      assert.match(heapprof(['info', recording]).stdout, new RegExp(name));
      assert.equal(record([newReplaced], { env }).stdout, 'ok\n');
      // Not every allocator passes this one, so the outcome must only be the same as without us.
      const outcome = ({ status, signal, stdout }) => ({ status, signal, stdout });
      const cwd = scratch();
      assert.deepEqual(outcome(record([newHandler], { cwd, env })), outcome(run([newHandler], { cwd, env: { LD_PRELOAD: file } })));
    }
  });
}

test('a program with its own malloc is told so', () => {
  const { recording, status } = record([compile('tests/programs/own_malloc.c', ['-fno-builtin'])]);
  assert.equal(status, 0);
  assert.match(heapprof(['top', recording]).stderr, /own malloc/);
});

for (const argv of [
  ['sqlite3', ':memory:', 'create table t as select value v, hex(value * 7919) h from generate_series(1, 20000); create index i on t(h); select count(distinct h) from t;'],
  ['perl', '-e', 'my %h; $h{"key$_"} = [($_) x 8] for 1..10000; my $s; $s .= "$_," for sort keys %h; print length $s'],
]) {
  test(`exact counts of ${argv[0]} agree with valgrind's`, () => {
    const { stderr } = mustRun(['valgrind', '--undef-value-errors=no', '--run-libc-freeres=no', ...argv]);
    const [, blocks, bytes] = stderr.replaceAll(',', '').match(/total heap usage: (\d+) allocs \d+ frees (\d+) bytes/).map(Number);
    const { recording } = record(argv, EXACT);
    assertNear(heapprofJson(['top', recording]).total, bytes, 0.01, 'bytes');
    assertNear(heapprofJson(['top', recording, '--metric', 'alloc-count']).total, blocks, 0.01, 'blocks');
  });
}

test('the library exports only what it interposes, and needs only libc', () => {
  const exported = mustRun(['nm', '-D', '--defined-only', '--format=just-symbols', library]).stdout.trim().split('\n');
  const libc = mustRun(['cc', '-print-file-name=libc.so.6']).stdout.trim();
  const interposable = new Set(mustRun(['nm', '-D', '--format=just-symbols', libc]).stdout.split('\n').map((name) => name.split('@')[0]));
  assert.deepEqual(exported.filter((name) => !interposable.has(name) && !/^(heapprof_api_|JVM_|__asan_default_options$)/.test(name)), []);
  const needed = [...mustRun(['readelf', '-d', library]).stdout.matchAll(/NEEDED.*\[(.*)\]/g)].map((match) => match[1]);
  assert.deepEqual(needed.filter((name) => !name.startsWith('ld-linux')), ['libc.so.6']);
});

test('the library imports nothing that a sanitizer intercepts and that an allocation could reach', () => {
  const imported = mustRun(['nm', '-D', '--undefined-only', '--format=just-symbols', library]).stdout.trim().split('\n').map((name) => name.split('@')[0]);
  const plain = /^(_ITM_|_dl_find_object$|_r_debug$|__(cxa_finalize|environ|errno_location|gmon_start__|libc_single_threaded|libc_stack_end|stack_chk_\w+)$|environ$|getauxval$|getpagesize$|strerrordesc_np$)/;
  const fromConstructorOrRuntimes = ['__register_atfork', 'on_exit', 'dlclose', 'dlerror', 'dlinfo', 'dlmopen', 'dlopen', 'dlsym', 'malloc_usable_size'];
  const ofThreadsWithoutSanitizer = /^pthread_(attr_\w+|key_(create|delete)|self|setspecific)$/;
  assert.deepEqual(imported.filter((name) => !plain.test(name) && !ofThreadsWithoutSanitizer.test(name) && !fromConstructorOrRuntimes.includes(name)), []);
});
