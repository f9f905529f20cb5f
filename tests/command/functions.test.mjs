// A function is a name and the place that defines it.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync, renameSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { command, compile, folded, heapprofJson, mustRun, scratch, start, until } from '../support/harness.mjs';
import { readStacks, recordExactly, source } from '../support/symbols.mjs';

// Each build has its own copy of the sources, in another folder.
function buildNamesakes(compiler, flags, { shared = false } = {}) {
  const cwd = scratch();
  cpSync(source('namesakes'), cwd, { recursive: true });
  mkdirSync(join(cwd, 'bin'));
  let parts = ['disk/util.cpp', 'net/util.cpp'];
  if (shared) {
    parts = parts.map((part, i) => {
      mustRun([compiler, '-O2', ...flags, '-shared', '-fPIC', '-fvisibility-inlines-hidden', '-Wl,-Bsymbolic-functions', part, '-o', `bin/lib${i}.so`], { cwd });
      return join(cwd, `bin/lib${i}.so`);
    });
  }
  mustRun([compiler, '-O2', ...flags, 'main.cpp', ...parts, '-o', 'bin/app'], { cwd });
  return recordExactly([join(cwd, 'bin/app')]).recording;
}

function rowsOf(inputs, name) {
  const { functions } = heapprofJson(['top', ...inputs]);
  return Object.fromEntries(functions.filter((row) => row.name === name).map(({ label, self }) => [label, self]));
}

const GROWS = { 'grow (main.cpp)': 4e6, 'grow (net/util.cpp)': 2e6, 'grow (disk/util.cpp)': 1e6 };
const recording = buildNamesakes('g++', ['-g']);

for (const [compiler, flags, options, grows] of [
  ['g++', ['-g', '-flto'], {}, GROWS],
  ['clang++', ['-g', '-fuse-ld=lld'], {}, GROWS],
  ['g++', ['-g'], { shared: true }, GROWS],
  ['g++', [], {}, { 'grow (main.cpp)': 4e6, 'grow (util.cpp #2)': 2e6, 'grow (util.cpp)': 1e6 }],
  ['g++', [], { shared: true }, { 'grow (main.cpp)': 4e6, 'grow (lib1.so/util.cpp)': 2e6, 'grow (lib0.so/util.cpp)': 1e6 }],
]) {
  test(`static namesakes are apart, and a header's copies are one: ${compiler} ${flags.join(' ')} ${options.shared ? 'in libraries' : ''}`, () => {
    const built = buildNamesakes(compiler, flags, options);
    const snapshot = join(scratch(), 'moment');
    mustRun([command, 'snapshot', built, '-o', snapshot]);
    for (const input of [built, snapshot]) {
      assert.deepEqual(rowsOf([input], 'grow'), grows);
      assert.deepEqual(rowsOf([input], 'reserve<char>'), { 'reserve<char>': 70000 });
      assert.deepEqual(rowsOf([input], 'make_buffer'), { make_buffer: 7000 });
    }
  });
}

test('every output tells namesakes apart', async () => {
  const labels = Object.keys(GROWS);
  const leaves = (input) => Object.fromEntries(folded([input]).filter(({ value }) => value >= 1e6).map(({ frames, value }) => [frames.at(-1), value]));
  assert.deepEqual(leaves(recording), GROWS);
  for (const name of ['a.pb.gz', 'a.speedscope.json']) {
    const path = join(scratch(), name);
    mustRun([command, 'export', recording, '-o', path]);
    assert.deepEqual(leaves(path), GROWS, name);
  }
  const server = start([command, 'serve', recording, '--listen', '127.0.0.1:0']);
  const address = await until('the server', () => server.output.stderr.match(/Serving on (http\S+)/)?.[1]);
  const metrics = await (await fetch(new URL('/metrics', address))).text();
  for (const label of labels) assert.ok(metrics.includes(`function="${label}"} ${GROWS[label]}\n`), label);
  for (const words of [['top'], ['report', '-f', 'svg', '-o', '-']]) {
    const { stdout } = mustRun([command, ...words, recording]);
    assert.deepEqual(labels.filter((label) => !stdout.includes(label)), [], words[0]);
  }
});

const traded = buildNamesakes('g++', ['-g', '-DDISK_SIZE=2000000', '-DNET_SIZE=1000000']);

test('builds from different folders are merged by name and file', () => {
  assert.deepEqual(rowsOf([recording, traded], 'grow'), { 'grow (main.cpp)': 8e6, 'grow (net/util.cpp)': 3e6, 'grow (disk/util.cpp)': 3e6 });
});

for (const line of [
  'gcc -g -O1 -ffunction-sections -fuse-ld=lld -Wl,--icf=all',
  'clang -O1 -ffunction-sections -fuse-ld=lld -Wl,--icf=all -DLINKAGE=static',
  'gcc -O1 -ffunction-sections -fuse-ld=gold -Wl,--icf=all',
  'gcc -g -O1 -ffunction-sections -fuse-ld=gold -Wl,--icf=all -DLINKAGE=static',
  'gcc -g -O2 -fipa-icf -DLINKAGE=static',
  'gcc -O2 -flto',
]) {
  test(`folded code has both of its names: ${line}`, () => {
    const program = join(scratch(), 'identical');
    mustRun([...line.split(' '), source('identical.c'), '-o', program]);
    const [{ name, line: number }] = heapprofJson(['top', recordExactly([program]).recording]).functions;
    assert.deepEqual([name, number ?? 0], ['new_invoice or new_order', 0]);
  });
}

test('so has a function that GCC folded and then inlined', () => {
  const program = compile('tests/programs/symbols/identical_inlined.c');
  assert.doesNotMatch(mustRun(['nm', program]).stdout, /new_/);
  assert.equal(readStacks([recordExactly([program]).recording]).leafOf(1001003), 'new_invoice or new_order');
});

test("a symbol that does not demangle gives way to DWARF's name", () => {
  for (const compiler of ['g++', 'clang++']) {
    const program = join(scratch(), 'app');
    mustRun([compiler, '-O1', '-g', '-std=c++20', source('unknown_mangling.cpp'), '-o', program]);
    assert.equal(readStacks([recordExactly([program]).recording]).leafOf(), 'shop::Cart::grow');
  }
});

const reloader = compile('tests/programs/symbols/plugin_reloader.c');

for (const identity of ['sha1', 'none']) {
  // Two builds of one layout, size and time, as a reproducible build makes them.
  const plugins = Object.entries({ in_first: 1000001, in_other: 1000002 }).map(([name, size]) =>
    compile('tests/programs/symbols/plugin.c', ['-shared', '-fPIC', '-g0', `-Wl,--build-id=${identity}`, `-DNAME=${name}`, `-DSIZE=${size}`]));

  function recordSteps(steps) {
    const [path, next, original] = [scratch(), scratch(), scratch()].map((folder) => join(folder, 'plugin.so'));
    for (const [from, to] of [[plugins[0], path], [plugins[0], original], [plugins[1], next]]) {
      cpSync(from, to);
      utimesSync(to, 1, 1);
    }
    assert.equal(statSync(path).size, statSync(next).size);
    const { recording: made } = recordExactly([reloader, path, ...steps.map((step) => (step === 'replace' ? next : step))]);
    if (!steps.includes('replace')) renameSync(next, path);
    return { made, originals: dirname(original) };
  }

  for (const steps of ['load work unload', 'load replace work', 'load work unload replace load work']) {
    test(`a plugin does not take the names of the one that replaces it: ${steps}, build id ${identity}`, () => {
      const { made, originals } = recordSteps(steps.split(' '));
      const { leafOf, stderr } = readStacks([made]);
      assert.match(leafOf(1000001), /^plugin\.so\+0x/);
      assert.match(stderr, /plugin\.so was (changed or )?rebuilt/);
      if (steps.endsWith('load work')) assert.equal(leafOf(1000002), 'in_other');
      assert.equal(readStacks([made, '--debug-dir', originals]).leafOf(1000001), 'in_first');
    });
  }
}

test('diff matches namesakes by their files, so that a trade between them shows', () => {
  const { functions } = heapprofJson(['diff', recording, traded]);
  const changes = functions.filter(({ self }) => self !== 0).map(({ file, self }) => [file.split('/').slice(-2).join('/'), self]);
  assert.deepEqual(changes, [['disk/util.cpp', 1e6], ['net/util.cpp', -1e6]]);
  assert.match(mustRun([command, 'diff', recording, traded]).stdout, /grow \(disk\/util\.cpp\)[^]*grow \(net\/util\.cpp\)/);
  const page = join(scratch(), 'diff.svg');
  mustRun([command, 'diff', recording, traded, '-o', page]);
  assert.match(readFileSync(page, 'utf8'), /grow \(disk\/util\.cpp\)/);
});
