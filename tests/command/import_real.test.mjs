// Files that the other profilers write here and now, against their own tools and known truths.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { MIB, assertNear, compile, heapprof, heapprofJson, mustRun, root, scratch, selfOf } from '../support/harness.mjs';
import { goEnvironment, goPprof, goTop } from '../support/pprof.mjs';

const top = (file, metric) => heapprofJson(['top', file, '--metric', metric]);

// Runs a program in a new folder, and returns the last file that it left there.
function fileLeftBy(argv, env) {
  const folder = scratch();
  mustRun(argv, { cwd: folder, env });
  return join(folder, readdirSync(folder).sort().at(-1));
}

const goFolder = scratch();
mustRun(['go', 'run', join(root, 'tests/programs/profiles_itself.go')], { cwd: goFolder, env: goEnvironment, timeout: 600_000 });
const goFile = (name) => join(goFolder, name);

test("Go's heap profile gives pprof's figures for every metric", () => {
  const types = { alloc: 'alloc_space', live: 'inuse_space', 'alloc-count': 'alloc_objects', 'live-count': 'inuse_objects' };
  for (const [metric, type] of Object.entries(types)) {
    const ours = top(goFile('heap.pb.gz'), metric);
    const theirs = goTop(goFile('heap.pb.gz'), type);
    assert.equal(ours.total, theirs.total);
    assert.ok(theirs.flat['main.keepBlocks'] > 0);
    for (const [name, flat] of Object.entries(theirs.flat)) assert.equal(selfOf(ours, name), flat, name);
  }
});

test("a sampled profile's figures come with the error of its period", () => {
  const { self, error } = top(goFile('heap.pb.gz'), 'alloc').functions.find((entry) => entry.name === 'main.dropBlocks');
  assertNear(error, 1.96 * Math.sqrt(self * 512 * 1024), 0.15);
});

test('pprof is read without gzip too', () => {
  writeFileSync(goFile('heap.pb'), gunzipSync(readFileSync(goFile('heap.pb.gz'))));
  assert.deepEqual(top(goFile('heap.pb'), 'live').functions, top(goFile('heap.pb.gz'), 'live').functions);
});

test("Go's text profile is scaled as pprof scales it, and keeps its names", () => {
  for (const [metric, type, name] of [['live', 'inuse_space', 'main.keepBlocks'], ['alloc', 'alloc_space', 'main.dropBlocks']]) {
    const ours = top(goFile('heap.txt'), metric);
    assert.equal(ours.total, goTop(goFile('heap.txt'), type, ['-symbolize=none']).total);
    assert.equal(selfOf(ours, name), selfOf(top(goFile('heap.pb.gz'), metric), name));
  }
});

test('a pprof profile that is not of a heap is read, and says what it counts', () => {
  const { stdout, stderr } = heapprof(['top', goFile('goroutine.pb.gz'), '--json']);
  assert.equal(JSON.parse(stdout).total, goTop(goFile('goroutine.pb.gz'), 'goroutine').total);
  assert.match(stderr, /not a heap profile.*goroutine \(count\)/);
  assert.match(heapprof(['top', goFile('goroutine.txt')]).stderr, /a Go profile in text form/);
});

const twoSites = compile('tests/programs/two_sites.c');
const JEMALLOC = { LD_PRELOAD: 'libjemalloc.so.2', MALLOC_CONF: 'prof:true,prof_final:true,prof_accum:true,lg_prof_sample:15' };
const TCMALLOC = { LD_PRELOAD: 'libtcmalloc.so.4', HEAPPROFILE: 'dump' };

test("a jemalloc dump gives jeprof's figures, with the program's names", () => {
  const dump = fileLeftBy([twoSites], JEMALLOC);
  for (const [metric, option, name, truth] of [['live', '--inuse_space', 'keep_blocks', 32 * MIB], ['alloc', '--alloc_space', 'drop_pair', 64 * MIB]]) {
    const ours = top(dump, metric);
    const theirs = mustRun(['jeprof', '--text', '--show_bytes', option, twoSites, dump]).stdout;
    assertNear(ours.total, Number(theirs.match(/^Total: (\d+)/m)[1]), 1e-6);
    assert.equal(ours.functions[0].name, name);
    assertNear(ours.functions[0].self, truth, 0.2); // over 7 standard errors
  }
});

for (const flags of [['-no-pie'], ['-no-pie', '-Wl,-z,noseparate-code'], ['-pie', '-fPIE']]) {
  test(`code that was remapped for huge pages keeps its names in a jemalloc dump: ${flags.join(' ')}`, () => {
    const program = compile('tests/programs/two_sites.c', [...flags, join(root, 'tests/programs/remaps_code.c')]);
    const dump = fileLeftBy([program], JEMALLOC);
    assert.doesNotMatch(readFileSync(dump, 'utf8'), /r-xp .*two_sites/);
    const [ours] = top(dump, 'live').functions;
    assert.equal(ours.name, 'keep_blocks');
    if (flags.includes('-no-pie')) {
      const theirs = mustRun(['jeprof', '--text', '--show_bytes', program, dump]).stdout;
      assertNear(ours.self, Number(theirs.match(/^ *(\d+) .* keep_blocks$/m)[1]), 1e-6);
    }
  });
}

for (const [kind, flags] of [['position-independent', ['-pie', '-fPIE']], ['fixed-address', ['-no-pie']]]) {
  test(`a gperftools dump of a ${kind} program gives exact figures, with its names`, () => {
    const dump = fileLeftBy([compile('tests/programs/two_sites.c', flags)], TCMALLOC);
    assert.equal(selfOf(top(dump, 'live'), 'keep_blocks'), 32 * MIB);
    assert.equal(selfOf(top(dump, 'live'), 'drop_pair'), 0);
    assert.equal(selfOf(top(dump, 'alloc'), 'drop_pair'), 64 * MIB);
    assert.equal(selfOf(top(dump, 'alloc-count'), 'drop_pair'), 8192);
  });
}

test('a pprof file with only mappings is symbolized', () => {
  const file = join(scratch(), 'bare.pb.gz');
  goPprof(['-proto', '-symbolize=none', `-output=${file}`, fileLeftBy([twoSites], TCMALLOC)]);
  assert.ok(!gunzipSync(readFileSync(file)).includes('keep_blocks'));
  assert.equal(selfOf(top(file, 'live'), 'keep_blocks'), 32 * MIB);
});

test("Node's heap profile gives the sum of its nodes, by function", () => {
  const script = 'function hold() { const all = []; for (let i = 0; i < 400; i++) all.push(new Array(5000).fill(i)); return all; } globalThis.kept = hold();';
  const file = fileLeftBy([process.execPath, '--heap-prof', '--heap-prof-interval=32768', '-e', script]);
  const flatten = (node) => [node, ...node.children.flatMap(flatten)];
  const nodes = flatten(JSON.parse(readFileSync(file, 'utf8')).head);
  const sum = (some) => some.reduce((total, node) => total + node.selfSize, 0);
  const ours = heapprofJson(['top', file]);
  assert.equal(ours.metric, 'live');
  assert.equal(ours.total, sum(nodes));
  assert.equal(ours.functions[0].name, 'hold');
  // Now and then a sample falls in a built-in that it calls, which is its own too.
  assert.equal(ours.functions[0].self, sum(nodes.filter((node) => node.callFrame.functionName === 'hold').flatMap(flatten)));
});
