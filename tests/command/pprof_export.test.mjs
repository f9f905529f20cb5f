// The pprof export, as Go's pprof reads it.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { MIB, command, compile, heapprof, heapprofJson, mustRun, record, scratch } from '../support/harness.mjs';
import { goPprof, goTop } from '../support/pprof.mjs';

function exported(inputs, format = 'pprof') {
  const file = join(scratch(), 'export');
  mustRun([command, 'export', ...inputs, '--format', format, '-o', file]);
  return file;
}

const byName = (top, key) => Object.fromEntries(top.functions.filter((entry) => entry.total).map((entry) => [entry.name, entry[key]]));

const twoSites = compile('tests/programs/two_sites.c');
const exactly = (tags) => record([twoSites], { env: { HEAPPROF_INTERVAL: '1', HEAPPROF_TAGS: tags } }).recording;
const exact = exactly('service=shop,zone=a');
const exactExport = exported([exact]);
const raw = goPprof(['-raw', '-symbolize=none', exactExport]).stdout;
const sampled = record([compile('tests/workloads/known_sites.c')]).recording;
const sampledExport = exported([sampled]);

for (const [metric, sampleType] of [['alloc', 'alloc_space'], ['live', 'inuse_space']]) {
  test(`pprof shows the functions and figures of top for ${metric}`, () => {
    const ours = heapprofJson(['top', sampled, '--metric', metric]);
    const theirs = goTop(sampledExport, sampleType, ['-symbolize=none']);
    assert.ok(ours.total > 1000 * MIB);
    assert.equal(theirs.total, ours.total);
    assert.deepEqual(theirs.flat, byName(ours, 'self'));
    assert.deepEqual(theirs.cumulative, byName(ours, 'total'));
  });
}

test('fractions of objects add up to the total of top', () => {
  const { total } = heapprofJson(['top', sampled, '--metric', 'alloc-count']);
  assert.equal(goTop(sampledExport, 'alloc_objects').total, Math.round(total));
});

test('the export is gzip, with the sample types of a Go heap profile', () => {
  assert.deepEqual([...readFileSync(exactExport).subarray(0, 2)], [0x1f, 0x8b]);
  assert.match(raw, /^PeriodType: space bytes$/m);
  assert.match(raw, /^alloc_objects\/count alloc_space\/bytes\[dflt\] inuse_objects\/count inuse_space\/bytes$/m);
  assert.match(raw, /^ +1024 +33554432 +1024 +33554432: /m);
});

test("an earlier export is replaced, but not another program's gzip file", () => {
  const file = exported([exact]);
  const again = () => heapprof(['export', sampled, '--format', 'pprof', '-o', file]).status;
  assert.equal(again(), 0);
  assert.deepEqual(readFileSync(file), readFileSync(sampledExport));
  writeFileSync(file, gzipSync('not ours'));
  assert.equal(again(), 2);
});

test('the first mapping is the program, with its build id', () => {
  const buildId = mustRun(['readelf', '-n', twoSites]).stdout.match(/Build ID: (\w+)/)[1];
  assert.ok(raw.match(/^Mappings\n1: \S+ (.*)$/m)[1].startsWith(`${twoSites} ${buildId} [FN]`));
});

test('a stripped program keeps its addresses, and is left for pprof to symbolize', () => {
  const stripped = compile('tests/programs/two_sites.c', ['-s', '-no-pie']);
  const text = goPprof(['-raw', '-symbolize=none', exported([record([stripped]).recording])]).stdout;
  assert.doesNotMatch(text.match(/^Mappings\n.*/m)[0], /\[/);
  assert.match(text, /: (0x4\w{5}) M=1 two_sites\+\1 /);
});

test('inlined frames share a location, whose address addr2line agrees with', () => {
  const start = BigInt(raw.match(/^Mappings\n1: (\w+)/m)[1]);
  const locations = [...raw.matchAll(/: (0x\w+) M=1 drop_pair \S+:(\d+).*\n +drop_blocks /g)];
  assert.equal(locations.length, 2);
  for (const [, address, line] of locations) {
    const answer = mustRun(['addr2line', '-f', '-e', twoSites, (BigInt(address) - start).toString(16)]).stdout;
    assert.match(answer, new RegExp(`^drop_pair\n\\S+two_sites.c:${line}\\b`));
  }
});

test('addresses are the same for another run of the program, and never 0', () => {
  const addresses = (text) => [...text.matchAll(/^ +\d+: (0x\w+) M=/gm)].map((match) => match[1]).sort();
  const again = goPprof(['-raw', '-symbolize=none', exported([exactly('')])]).stdout;
  assert.ok(addresses(raw).length > 3 && !addresses(raw).includes('0x0'));
  assert.deepEqual(addresses(again), addresses(raw));
});

test('each process keeps its own tags in a merged export', () => {
  const file = exported([exact, exactly('service=shop,zone=b')]);
  const kept = (filter) => goTop(file, 'inuse_space', [`-tagfocus=${filter}`]).flat.keep_blocks;
  assert.equal(kept('service=shop'), 64 * MIB);
  assert.equal(kept('zone=b'), 32 * MIB);
  assert.equal(kept('thread=two_sites'), 64 * MIB);
  const back = heapprofJson(['top', file, '--metric', 'live', '--tag', 'zone=a']);
  assert.equal(byName(back, 'self').keep_blocks, 32 * MIB);
});

test('C++ names reach pprof whole, and bad bytes as U+FFFD', () => {
  const input = join(scratch(), 'names.folded');
  writeFileSync(input, Buffer.from('main;Cache<int>::operator() 7\nmain;caf\xe9 5\n', 'latin1'));
  assert.deepEqual(goTop(exported([input]), 'samples').flat, { main: 0, 'Cache<int>::operator()': 7, 'caf\ufffd': 5 });
});

for (const format of ['pprof', 'folded', 'speedscope']) {
  test(`the ${format} export reads back with the same figures`, () => {
    const before = heapprofJson(['top', sampled]);
    const after = heapprofJson(['top', exported([sampled], format)]);
    assert.equal(after.total, before.total);
    assert.deepEqual(byName(after, 'total'), byName(before, 'total'));
  });
}
