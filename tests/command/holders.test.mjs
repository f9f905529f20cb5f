// Who keeps native memory, in programs whose answers are known.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { MIB, assertNear, compile, folded, heapprof, heapprofJson, mustRun, profiling, root, scratch } from '../support/harness.mjs';
import { assertKnown, bytesOf, holder, holdersOf, ready } from '../support/holders.mjs';

const JEMALLOC = { LD_PRELOAD: 'libjemalloc.so.2' };
const known = compile('tests/programs/holders/known.c', ['-O1']);
const hideouts = compile('tests/programs/holders/hideouts.c');
const containers = compile('tests/programs/holders/containers.cpp', ['-O1']);
const lookalikes = compile('tests/programs/holders/lookalikes.cpp', ['-O1']);

function stripped(program) {
  mustRun(['strip', program, '-o', `${program}-stripped`]);
  return `${program}-stripped`;
}

function gcore(child) {
  const prefix = join(scratch(), 'core');
  mustRun(['gcore', '-o', prefix, String(child.pid)]);
  return `${prefix}.${child.pid}`;
}

test('on glibc, each global, local and lost byte is found, with its type and line', async () => {
  const child = await ready([known, '2']);
  const result = holdersOf(child);
  assertKnown(result, 2);
  assert.deepEqual([result.heap, result.notes], ['glibc', []]);
  const sessions = holder(result, 'sessions');
  assert.deepEqual(sessions.types.find((type) => type.name === 'struct session'), { name: 'struct session', bytes: 32768 * 136, blocks: 32768 });
  assert.match(readFileSync(sessions.file, 'utf8').split('\n')[sessions.line - 1], /^struct session \*sessions;/);
  assert.deepEqual([sessions.functions, result.lost_functions], [[], []]);
  const sizes = result.holders.map((entry) => entry.retained);
  assert.deepEqual(sizes, [...sizes].sort((a, b) => b - a));
  const roots = result.holders.filter((entry) => entry.path.length === 1);
  assert.equal(roots.reduce((sum, entry) => sum + entry.retained, result.lost), result.total);

  const text = heapprof(['holders', String(child.pid)]).stdout;
  assert.match(text, /sessions {2}\(known\.c:\d+\), a list of 32,768 struct session/);
  assert.match(text, /scratch, a local of worker, in thread \d+/);
  assert.match(text, /lost: nothing points to it/);
});

test("a variable's file has its folder, though it was compiled by a relative path", async () => {
  const program = join(scratch(), 'known');
  mustRun(['cc', '-g', '-pthread', '-D_GNU_SOURCE', '-I.', 'tests/programs/holders/known.c', '-o', program], { cwd: root });
  const result = holdersOf(await ready([program, '1']));
  for (const path of ['sessions', 'scratch, a local of worker']) {
    assert.equal(holder(result, path).file, join(root, 'tests/programs/holders/known.c'));
  }
});

test('on jemalloc, shared or linked in, the sizes are exact', async () => {
  const linkedIn = compile('tests/programs/holders/known.c', ['-O1', '-l:libjemalloc_pic.a', '-lm', '-lstdc++']);
  for (const child of [await ready([known, '2'], { env: JEMALLOC }), await ready([linkedIn, '2'])]) {
    const result = holdersOf(child);
    assert.equal(result.heap, 'jemalloc');
    assertKnown(result, 2, 0.005);
  }
});

test("memory that looks like jemalloc's tree by chance is not taken for it", async () => {
  const result = holdersOf(await ready([compile('tests/programs/holders/false_jemalloc.c')]));
  assertNear(holder(result, 'tables').retained, 2 * MIB, 0.01);
  assert.deepEqual([result.heap, result.unreached], ['glibc', 0]);
});

test('a static program, a fixed address and a heap outside the program break make no difference', async () => {
  assertKnown(holdersOf(await ready([compile('tests/programs/holders/known.c', ['-O1', '-static']), '2'])), 2);
  assertKnown(holdersOf(await ready([known, '2'], { env: { GLIBC_TUNABLES: 'glibc.malloc.hugetlb=2' } })), 2);
});

test('another allocator gets a rough answer that says so', async () => {
  const child = await ready([known, '2'], { env: { LD_PRELOAD: 'libmimalloc.so.2' } });
  const result = holdersOf(child);
  assert.equal(result.rough, true);
  assertNear(holder(result, 'sessions').retained, 10 * MIB, 0.25);
  assert.doesNotMatch(heapprof(['holders', String(child.pid)]).stdout, /Nothing is lost/);
});

test('a stripped program has the same sizes, under addresses', async () => {
  const result = holdersOf(await ready([stripped(known), '2']));
  assert.match(result.holders[0].path[0], /^known-stripped\+0x/);
  assertNear(result.holders[0].retained, 10 * MIB, 0.06);
  assertNear(result.lost, 4 * MIB, 0.06);
  assert.match(result.notes.join(), /known-stripped is stripped.*--debug-dir.*DEBUGINFOD_URLS.*heapprof attach \d+/);
});

test('C++ containers are looked through, and a cycle of shared_ptr is called one', async () => {
  for (const env of [{}, JEMALLOC]) {
    const child = await ready([containers], { env });
    const result = holdersOf(child);
    const blocksOf = (path, name) => holder(result, path).types.find((type) => type.name === name)?.blocks;
    assertNear(holder(result, 'registry.by_name > avatar').retained, 1000 * 10000, 0.03);
    assertNear(holder(result, 'registry.by_id > avatar').retained, 500 * 10000, 0.03);
    assertNear(blocksOf('registry.by_name', 'app::User'), 10000, 0.01);
    assertNear(blocksOf('registry.shapes', 'app::Circle'), 10000, 0.01);
    assertNear(blocksOf('pool::users', 'app::User'), 10000, 0.01);
    assert.equal(holder(result, 'registry.log').shape, 'std::deque');
    assertNear(result.lost_types.find((type) => type.name === 'app::Peer from make_shared').blocks, 5000, 0.02);
    assertNear(result.lost_in_cycles, result.lost, 0.001);
    assert.match(heapprof(['holders', String(child.pid)]).stdout, /is a cycle[^]*app::Peer from make_shared/);
  }
  const bare = holdersOf(await ready([stripped(containers)]));
  assert.ok(bare.holders.some((entry) => bytesOf(entry.types, 'app::Circle') > 0));
  assertNear(bare.lost_in_cycles, 5000 * 1032, 0.02);
});

test("Rust's collections are looked through, and a cycle of Rc is called one", async () => {
  const program = join(scratch(), 'app');
  mustRun(['rustc', '-g', '--edition', '2021', '--crate-name', 'app', join(root, 'tests/programs/holders/containers.rs'), '-o', program]);
  const child = await ready([program]);
  const result = holdersOf(child);
  assert.match(heapprof(['holders', String(child.pid)]).stdout, /a BTreeMap\n/);
  assertNear(holder(result, 'app::REGISTRY.by_name > avatar').retained, 1000 * 10000, 0.03);
  assertNear(holder(result, 'app::REGISTRY.by_id > avatar').retained, 500 * 10000, 0.03);
  assertNear(holder(result, 'app::LOG').retained, 340 * 10000, 0.05);
  assertNear(result.lost_in_cycles, 20000 * 536, 0.01);
});

test('a block is not lost wherever its only pointer hides', async () => {
  const fixed = compile('tests/programs/holders/hideouts.c', ['-no-pie']);
  for (const [program, env] of [[hideouts, {}], [hideouts, JEMALLOC], [fixed, {}]]) {
    const result = holdersOf(await ready([program], { env }));
    assert.deepEqual([result.lost, result.partial], [0, false]);
    assertNear(result.total, 12.7 * MIB, 0.04);
    for (const path of ['registry.index.by_name', 'per_thread', 'kept, a local of in_register', 'packed_list', 'tagged', 'aligned']) {
      assertNear(holder(result, path).retained, MIB, 0.07, path);
    }
    assert.equal(holder(result, 'packed_list').types[0].name, 'struct packed');
  }
});

test('nothing is lost in a process whose threads move pointers all the time', async () => {
  const restless = compile('tests/programs/holders/restless.c');
  for (const env of [{}, JEMALLOC]) {
    const child = await ready(['nice', '-n', '19', restless], { env });
    for (let i = 0; i < 4; i++) {
      const result = holdersOf(child);
      assert.deepEqual([result.unreached, result.rough], [0, false]);
      if (!result.partial) assertNear(result.blocks, 16384 + 64, 0.01);
    }
    child.kill('SIGKILL');
  }
});

test('a heap that grows while it is read is not called damaged', async () => {
  const child = await ready([compile('tests/programs/holders/growing.c')]);
  for (let i = 0; i < 3; i++) assert.deepEqual(holdersOf(child).notes, []);
});

test('a damaged heap gives a partial answer that says so', async () => {
  const result = holdersOf(await ready([hideouts, 'overrun']));
  assert.deepEqual([result.partial, result.lost], [true, 0]);
  assert.match(result.notes.join(), /damaged/);
  assertNear(holder(result, 'victims').retained, 62 * 10000, 0.04);
});

test("gcore's core gives the process's answer, and a cut one says that it is partial", async () => {
  const core = gcore(await ready([known, '2'], { env: { MALLOC_ARENA_MAX: '1' } }));
  assertKnown(holdersOf(core), 2);
  truncateSync(core, Math.floor(statSync(core).size / 2));
  const cut = holdersOf(core);
  assert.deepEqual([cut.partial, cut.lost], [true, 0]);
  assert.match(cut.notes.join(), /cut short/);
  truncateSync(core, 100);
  assert.match(heapprof(['holders', core]).stderr, /holds no memory/);
});

test('a core that leaves out a mapped file calls nothing lost, and any other loss in a core has a caveat', async () => {
  const child = await ready([lookalikes, 'file', join(scratch(), 'table')]);
  assert.equal(holdersOf(child).unreached, 0);
  const result = holdersOf(gcore(child));
  assert.deepEqual([result.lost, result.partial], [0, true]);
  assertNear(result.unreached, 100 * 50000, 0.03);
  assert.match(result.notes.join(), /leaves out 4\.00 KiB of mapped files/);
  assert.match(holdersOf(gcore(await ready([lookalikes, 'undumped']))).notes.join(), /MADV_DONTDUMP/);
});

test('a block that owns itself is a cycle, and one with an empty list or a short string is not', async () => {
  const result = holdersOf(await ready([lookalikes, 'self']));
  assertNear(result.lost, 4000 * 1032, 0.03);
  assertNear(result.lost_in_cycles, 2000 * 1032, 0.02);
});

test('a weak_ptr is named where it alone keeps a block, and shares none with an owner', async () => {
  const result = holdersOf(await ready([lookalikes, 'weak']));
  assertNear(holder(result, 'watchers > weak_ptr').retained, 750 * 1032, 0.03);
  assertNear(holder(result, 'owners').retained, 250 * 1032, 0.03);
});

test('a count of blocks without a type is not given as a length', async () => {
  const child = await ready([lookalikes, 'deque']);
  assert.match(heapprof(['holders', String(child.pid)]).stdout, /queue .*, a std::deque\n/);
});

test('a global that points at a mapping or past a block does not share it with a leftover word', async () => {
  const result = holdersOf(await ready([lookalikes, 'undumped']));
  assertNear(holder(result, 'table').retained, 100 * 50000, 0.001);
  assertNear(holder(result, 'past_end').retained, 100000, 0.001);
});

test('a snapshot, a page and a picture have the paths, and none of the data', async () => {
  const folder = scratch();
  const [small, large] = [await ready([known, '1']), await ready([known, '2'])];
  const save = (child, name) => {
    const { status, stdout } = heapprof(['holders', String(child.pid), '-o', join(folder, name)]);
    assert.equal(status, 0);
    assert.doesNotMatch(stdout + readFileSync(join(folder, name), 'latin1'), /s3cr3t/);
    return join(folder, name);
  };
  const [before, after] = [save(small, 'before.heapprof'), save(large, 'after.heapprof')];
  const stacks = folded([after]);
  assert.equal(stacks.reduce((sum, stack) => sum + stack.value, 0), holdersOf(large).total);
  assert.deepEqual(stacks.sort((a, b) => b.value - a.value)[0].frames, ['sessions', 'sessions > payload']);
  assert.deepEqual(heapprofJson(['explain', after]).findings.map((finding) => [finding.rule, finding.function]).slice(0, 2), [['lost', '[lost]'], ['holder', 'sessions']]);
  const [grown] = heapprofJson(['diff', before, after]).functions;
  assert.equal(grown.name, 'sessions > payload');
  assertNear(grown.self, 3 * MIB, 0.05);
  assert.match(readFileSync(save(large, 'holders.svg'), 'utf8'), /sessions/);
  assert.match(readFileSync(save(large, 'holders.html'), 'utf8'), /^<!doctype html/i);
});

test('bad input is refused by name, and no other file is overwritten', async () => {
  const [text, copy] = [join(scratch(), 'notes.txt'), join(scratch(), 'program')];
  writeFileSync(text, 'precious');
  copyFileSync(known, copy);
  const child = await ready([known, '1']);
  const refusals = [
    [[], /needs one process id or file/],
    [[text], /notes\.txt: not a core file/],
    [[copy], /program: not a core file/],
    [['/no/such/core'], /\/no\/such\/core: No such file/],
    [['4194305'], /4194305: no such file or process/],
    [[String(child.pid), '-o', text], /will not overwrite/],
  ];
  for (const [args, message] of refusals) {
    const { status, stdout, stderr } = heapprof(['holders', ...args]);
    assert.deepEqual([status, stdout], [2, '']);
    assert.match(stderr, message);
  }
  assert.equal(readFileSync(text, 'utf8'), 'precious');
});

test('with the library, a process and its core name the allocating functions', async () => {
  const child = await ready([known, '2'], { env: profiling(scratch(), { HEAPPROF_INTERVAL: '4096', MALLOC_ARENA_MAX: '1' }) });
  for (const result of [holdersOf(child), holdersOf(gcore(child))]) {
    assertKnown(result, 2);
    assertNear(bytesOf(holder(result, 'sessions').functions, 'make_payload'), 6 * MIB, 0.06);
    assertNear(bytesOf(holder(result, 'sessions').functions, 'make_session'), 4 * MIB, 0.07);
    assertNear(bytesOf(result.lost_functions, 'lose_buffer'), 2 * MIB, 0.06);
    assertNear(bytesOf(result.lost_functions, 'lose_ring'), 2 * MIB, 0.06);
  }
});
