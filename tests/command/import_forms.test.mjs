// The variants of each format, damaged and foreign files, and the limits.
import assert from 'node:assert/strict';
import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { MIB, assertNear, folded, heapprof, heapprofJson, scratch } from '../support/harness.mjs';
import { pprofOf, protobuf } from '../support/pprof.mjs';

const folder = scratch();
let fileCount = 0;

function fileOf(contents) {
  const path = join(folder, `input${fileCount++}`);
  writeFileSync(path, contents);
  return path;
}

// { "root;leaf": value }
function stacksOf(contents, ...options) {
  return Object.fromEntries(folded([fileOf(contents), ...options]).map(({ frames, value }) => [frames.join(';'), value]));
}

const topOf = (contents, ...options) => heapprofJson(['top', fileOf(contents), ...options]);
const warningsOf = (contents) => heapprof(['top', fileOf(contents)]).stderr;

function assertRefusedFile(path, cause) {
  const { status, stdout, stderr } = heapprof(['top', path]);
  assert.equal(status, 2, stderr);
  assert.equal(stdout, '');
  assert.ok(stderr.includes(path), stderr);
  assert.match(stderr, cause);
}

const assertRefused = (contents, cause) => assertRefusedFile(fileOf(contents), cause);
const scaledUp = (bytes, blocks, interval) => bytes / (1 - Math.exp(-bytes / blocks / interval));

const v8Node = (functionName, url, lineNumber, selfSize, children = [], columnNumber = 0) => ({ callFrame: { functionName, url, lineNumber, columnNumber }, selfSize, children });
const v8Profile = (...children) => JSON.stringify({ head: v8Node('(root)', '', -1, 0, children) }, null, 1);
const speedscope = (...profiles) => JSON.stringify({ $schema: 'https://www.speedscope.app/file-format-schema.json', shared: { frames: [{ name: 'main' }, { name: 'grow' }] }, profiles }, null, 1);

// Each of these holds one stack, main;grow, of 64 MiB in one block.
const SYMBOLS = '--- symbol\nbinary=app\n0x1000 grow\n0x1fff main\n---\n--- heap\n';
const TEXTS = {
  folded: 'main;grow 67108864\n',
  V8: v8Profile(v8Node('main', 'a.js', 0, 0, [v8Node('grow', 'a.js', 5, 64 * MIB)])),
  speedscope: speedscope({ type: 'sampled', unit: 'bytes', samples: [[0, 1]], weights: [64 * MIB] }),
  jemalloc: `${SYMBOLS}heap_v2/524288\n  t*: 9: 9 [0: 0]\n@ 0x1000 0x2000\n  t*: 1: 67108864 [0: 0]\n  t0: 1: 67108864 [0: 0]\n`,
  gperftools: `${SYMBOLS}heap profile: 1: 67108864 [1: 67108864] @ heapprofile\n1: 67108864 [1: 67108864] @ 0x1000 0x2000\n`,
  Go: 'heap profile: 1: 67108864 [1: 67108864] @ heap/1048576\n1: 67108864 [1: 67108864] @ 0x11 0x21\n#\t0x10\tgrow+0x10\t/a.go:3\n#\t0x20\tmain+0x20\t/a.go:9\n\n# runtime.MemStats\n# Alloc = 5\n',
  Java: '--- heapz 1 ---\nformat = java\n  67108864 1 @ 0x1 0x2\n\n 0x1 grow (A.java:3)\n 0x2 main (A.java:9)\n',
};

for (const [format, text] of Object.entries(TEXTS)) {
  test(`a ${format} file reads the same however it was saved`, () => {
    const forms = [
      text,
      text.trimEnd(),
      `\ufeff\n${text.replaceAll('\n', ' \r\n\r\n')}`,
      Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
      gzipSync(text),
    ];
    for (const form of forms) assert.deepEqual(stacksOf(form), { 'main;grow': 64 * MIB });
    assert.equal(warningsOf(text), '');
  });
}

test('a profile can come through a pipe, and in several gzip members', () => {
  const input = Buffer.concat([gzipSync('a;b 2\n'), gzipSync('a;c 3\n')]);
  assert.equal(heapprofJson(['top', '-'], { input }).total, 5);
});

test('folded stacks may hold spaces, semicolons, tabs and decimals', () => {
  const top = topOf('my app;operator new(unsigned long) 8\n a ; ;Ljava/io/File;::read;\t4\nmain;<[u8; 32]>::new 1.5\nmain;<[u8; 32]>::new 0.5e0\n 1\n');
  const selves = top.functions.filter((entry) => entry.self).map((entry) => [entry.name, entry.self]);
  assert.deepEqual(selves, [['operator new(unsigned long)', 8], ['Ljava/io/File;::read', 4], ['<[u8; 32]>::new', 2], ['[unknown]', 1]]);
});

test('a folded file has one value for every metric', () => {
  for (const metric of ['alloc', 'live', 'peak', 'alloc-count', 'live-count']) assert.equal(topOf('a;b 7\n', '--metric', metric).total, 7);
});

test('comments are passed over, and stray lines are left out with a warning', () => {
  const text = '# took 5\n// by hand\na;b 1\nlost 3 events!\n#private;c 2\n';
  assert.deepEqual(stacksOf(text), { 'a;b': 1, '#private;c': 2 });
  assert.match(warningsOf(text), /left out 1 line .* line 4/);
});

test('a stack whose figure is not a plain number is not left out quietly', () => {
  assertRefused('a;b 5\na;c 1,234\n', /line 2: "1,234" is not a plain number/);
  assertRefused('a;b 1e999\n', /does not fit in 64 bits/);
});

test('a differential file gives its second figures, but a name may end in a number', () => {
  assert.deepEqual(stacksOf('a;b 1 10\na;c 20 2\n'), { 'a;b': 10, 'a;c': 2 });
  assert.match(warningsOf('a;b 1 10\n'), /two figures a stack/);
  assert.deepEqual(stacksOf('a;worker 1 10\na;c 2\n'), { 'a;worker 1': 10, 'a;c': 2 });
});

test('V8 functions of one name are told apart by where they are', () => {
  const top = topOf(v8Profile(
    v8Node('', 'a.js', 1, 50), v8Node('', 'a.js', 2, 40), v8Node('', 'a.js', 2, 35, [], 80),
    v8Node('run', 'a.js', 3, 20, [v8Node('run', 'a.js', 3, 10)]), v8Node('run', 'b.js', 3, 5),
  ));
  assert.deepEqual(top.functions.map((entry) => entry.self), [50, 40, 35, 30, 5]);
});

test("a V8 profile may be the inspector's whole answer, and hold half a character", () => {
  assert.deepEqual(stacksOf(`{"id":1,"result":{"profile":${v8Profile(v8Node('f\ud83d\u{1f600}', '', 0, 9))}}}`), { 'f\ufffd\u{1f600}': 9 });
});

test("speedscope's events give each stack the time for which it was on top", () => {
  const events = [['O', 0, 0], ['O', 1, 2], ['C', 1, 7], ['C', 0, 8]].map(([type, frame, at]) => ({ type, frame, at }));
  assert.deepEqual(stacksOf(speedscope({ type: 'evented', unit: 'milliseconds', events })), { main: 3, 'main;grow': 5 });
});

test('each kind of text dump is scaled by its own interval', () => {
  const record = '10: 40960 [10: 40960] @ 0x1000\n';
  const kinds = { 'heap_v2/524288': 524288, 'heapz_v2/8192': 8192, 'heap/8192': 4096, heapprofile: 0, growthz: 0 };
  for (const [kind, interval] of Object.entries(kinds)) {
    const { total } = topOf(`heap profile: 1: 1 [1: 1] @ ${kind}\n${record}`);
    assert.equal(total, Math.trunc(scaledUp(40960, 10, interval)), kind);
  }
  assert.equal(topOf('--- heapz 1 ---\n 40960 10 @ 0x1\n').total, Math.trunc(scaledUp(40960, 10, 524288)));
  assertNear(topOf('heap_v2/8192\n@ 0x1000\n t*: 10: 40960 [0: 0]\n').total, scaledUp(40960, 10, 8192), 1e-5);
});

test('a dump without totals of allocation shows what is live', () => {
  assert.equal(topOf(TEXTS.jemalloc).metric, 'live');
  assert.equal(topOf('%warn\nheap profile: 1: 8 [1: 8] @ heap_v2/2\n1: 8 [1: 8] @ 0x1000\n').metric, 'live');
  assert.equal(topOf(TEXTS.gperftools).metric, 'alloc');
});

test('a file without counts of objects does not claim to have none, even after an export', () => {
  const exported = join(folder, 'v8.pb.gz');
  assert.equal(heapprof(['export', fileOf(TEXTS.V8), '--format', 'pprof', '-o', exported]).status, 0);
  for (const path of [fileOf(TEXTS.V8), fileOf(TEXTS.speedscope), exported]) {
    assert.equal(heapprofJson(['top', path, '--metric', 'live']).total, 64 * MIB);
    assert.equal(heapprof(['top', path, '--metric', 'live-count']).status, 2);
  }
});

test('both kinds of memory map turn addresses into offsets in files', () => {
  const records = 'heap profile: 1: 8 [1: 8] @ heapprofile\n1: 8 [1: 8] @ 0x7011 0x5021 0x9001\n';
  const long = 'MAPPED_LIBRARIES:\n5000-6000 r-xp 00002000 08:01 7   /gone/my app (deleted)\n7000-8000 r-xp 00000000 08:01 8 /gone/libjemalloc.so.2\n';
  const short = '--- Memory map: ---\nbuild=/gone\n 5000-6000: $build/app (@2000) abc123\n 7000-8000: /gone/libz.so\n';
  assert.deepEqual(stacksOf(records + long), { '0x9000;my app+0x2020': 8 });
  assert.deepEqual(stacksOf(records + short), { '0x9000;app+0x2020;libz.so+0x10': 8 });
  assert.match(warningsOf(records + short), /\/gone\/app/);
});

test("a dump's program is its first mapping that is no library", () => {
  const map = ['libz.so.1', 'plugin.so', 'heat.solver'].map((name, i) => `${i + 1}000-${i + 2}000 r-xp 0 0:0 1 /gone/${name}\n`);
  const dump = `heap profile: 1: 8 [1: 8] @ heapprofile\n1: 8 [1: 8] @ 0x3001\nMAPPED_LIBRARIES:\n${map.join('')}`;
  assert.match(heapprof(['info', '-'], { input: dump }).stdout, /program +heat\.solver/);
});

test('a dump that ends before its memory map is read, with a warning', () => {
  const text = 'heap_v2/2\n@ 0x1000\n t*: 1: 4096 [0: 0]\n@ 0x20';
  assert.equal(topOf(text).total, 4096);
  assert.match(warningsOf(text), /may be cut short/);
});

test("jeprof's symbols give inlined frames", () => {
  assert.deepEqual(stacksOf(TEXTS.jemalloc.replace('grow', 'outer--It::operator----inner')), { 'main;outer;It::operator--;inner': 64 * MIB });
});

test("pprof's columns are understood under other writers' names", () => {
  const totals = (columns, metrics) => metrics.map((metric) => topOf(pprofOf(columns, [[['grow'], columns.map((_, i) => i + 2)]]), '--metric', metric).total);
  assert.deepEqual(totals(['objects/count', 'space/bytes'], ['live-count', 'live']), [2, 3]);
  assert.deepEqual(totals(['allocations/count', 'size/kilobytes'], ['live-count', 'live']), [2, 3072]);
  assert.deepEqual(totals(['cpu-time/nanoseconds', 'alloc-size/bytes', 'heap-live-size/bytes'], ['alloc', 'live']), [3, 4]);
  assert.deepEqual(totals(['samples/count', 'cpu/nanoseconds'], ['alloc']), [3]);
});

test('a pprof difference keeps its signs', () => {
  const top = topOf(pprofOf(['inuse_space/bytes'], [[['grow', 'main'], [900]], [['shrink', 'main'], [-1000]]]));
  assert.equal(top.total, -100);
  assert.deepEqual([top.functions[0].self, top.functions.at(-1).self], [900, -1000]);
});

test('damage is named', () => {
  const whole = pprofOf(['space/bytes'], [[['grow'], [1]]]);
  assertRefused(whole.subarray(0, -2), /damaged pprof profile: it is cut short/);
  assertRefused(Buffer.concat([whole, protobuf([[2, [[1, 5], [2, 1]]]])]), /a location that is not there/);
  assertRefused(Buffer.concat([whole, protobuf([[2, []]])]), /wrong number of values/);
  assertRefused(Buffer.concat([whole, protobuf([[1, [[1, 99]]]])]), /a string that is not there/);
  assertRefused(gzipSync(whole).subarray(0, -9), /gzip data is cut short/);
  assertRefused(TEXTS.V8.slice(0, -9), /JSON is cut short/);
  assertRefused(speedscope({ samples: [[2]], weights: [1] }), /a frame that is not there/);
  assertRefused('heap profile: soon\n', /damaged heap profile/);
});

test('missing, empty and unknown files are refused', () => {
  assertRefusedFile(join(folder, 'missing'), /no such file/i);
  for (const empty of ['', ' \r\n', gzipSync('')]) assertRefused(empty, /empty/);
  for (const other of ['Dear all,\nwe meet in room 12\n', '{"name": "package"}', '1\n2\n', Buffer.from([1, 0, 2, 0xff, 0, 0, 9])])
    assertRefused(other, /not a recording or a profile/);
});

test("other tools' files are named for what they are", () => {
  assertRefused(gzipSync('v 10400 3\nx b /usr/bin/ls\nt 1 0\n'), /heaptrack recording/);
  assertRefused('desc: (none)\ncmd: ls\ntime_unit: i\n', /massif/);
  assertRefused('PERFILE2h\0\0\0\0\0\0\0', /perf\.data.*\n.*perf script/);
  assertRefused('{"snapshot":{"meta":{"node_fields":["type"]}},"nodes":[]}', /\.heapsnapshot.*\n.*heapprof holders/);
  assertRefused('{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"}}]}', /\.cpuprofile/);
  assertRefusedFile('/bin/sh', /a program/);
});

test('a huge file is refused unread, as what it is if that is known', () => {
  for (const [head, cause] of [['a;b 1\n', /limit of 512 MiB/], ['JAVA PROFILE 1.0.2\0', /hprof.*\n.*heapprof holders/]]) {
    const path = fileOf(head);
    truncateSync(path, 4096 * MIB);
    assertRefusedFile(path, cause);
  }
});

test('gzip that inflates without end is refused', () => {
  assertRefused(Buffer.concat(Array(4096).fill(gzipSync(Buffer.alloc(4 * MIB)))), /expands to more than the limit of 256 MiB/);
  assertRefused(gzipSync(gzipSync(gzipSync('a 1\n'))), /2 layers of gzip/);
});

test('deep nesting is refused', () => {
  assertRefused(`{"head":${'{"selfSize":1,"children":['.repeat(100_000)}`, /deeper than the limit of 2,048 levels/);
  assertRefused(`${'a;'.repeat(40_000)}b 1\n`, /deeper than the limit of 32,768 frames/);
  assert.equal(topOf(`${'a;'.repeat(32_767)}b 1\n`).total, 1);
});

test('a small file that comes to a great deal is refused', () => {
  const head = (name) => protobuf([[1, [[1, 1], [2, 2]]], [6, ''], [6, 'space'], [6, 'bytes'], [6, name], [5, [[1, 1], [2, 3]]]]);
  const location = (lines) => protobuf([[4, [[1, 1], ...Array(lines).fill([4, [[1, 1]]])]]]);
  const many = (count, fields) => Buffer.concat(Array(count).fill(protobuf(fields)));
  const samples = many(10_000, [[2, [[1, 1], [2, 1]]]]);
  assertRefused(Buffer.concat([head('f'), location(30_000), samples]), /limit of 50,000,000 frames/);
  assertRefused(Buffer.concat([head('f'.repeat(MIB)), location(1), samples]), /limit of 4.00 GiB of stacks/);
  assertRefused(Buffer.concat([head('f'.repeat(MIB)), location(1000), samples]), /limit of 512 MiB of names/);
  assertRefused(Buffer.concat([head('f'), protobuf([[2, [[2, 1], ...Array(2000).fill([3, []])]]])]), /limit of 1,024 labels/);
  assertRefused(`{"selfSize":[${'{},'.repeat(4_000_000)}`, /limit of 4,000,000 JSON objects/);
});
