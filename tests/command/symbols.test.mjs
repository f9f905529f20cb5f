// The names, files and lines that each kind of build gives.
import assert from 'node:assert/strict';
import { readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { compile, heapprofJson, mustRun, scratch } from '../support/harness.mjs';
import { readStacks, recordExactly, source } from '../support/symbols.mjs';

const CALLERS = ['main', 'outer', 'middle', 'innermost'];

function build(compiler, name, flags) {
  const folder = scratch();
  mustRun([compiler, '-O2', '-w', ...flags, '-c', source(name), '-o', 'app.o'], { cwd: folder });
  mustRun([compiler, '-O2', '-w', ...flags, 'app.o', '-o', 'app'], { cwd: folder });
  return join(folder, 'app');
}

function lineOf(name, text) {
  return readFileSync(source(name), 'utf8').split('\n').findIndex((line) => line.includes(text)) + 1;
}

for (const [compiler, ...flags] of [
  ['gcc', '-g'],
  ['gcc', '-gdwarf-4', '-no-pie', '-fno-pie'],
  ['gcc', '-g', '-gz', '-flto'],
  ['gcc', '-g', '-gsplit-dwarf'],
  ['clang', '-g', '-fuse-ld=lld'],
  ['clang', '-g', '-gsplit-dwarf'],
]) {
  test(`inlined calls have their names, files and lines: ${compiler} ${flags.join(' ')}`, () => {
    const { recording } = recordExactly([build(compiler, 'inlined.c', flags)]);
    const { stackOf, stderr } = readStacks([recording]);
    assert.deepEqual(stackOf().slice(-4), CALLERS);
    assert.equal(stderr, '');

    const { functions } = heapprofJson(['top', recording]);
    CALLERS.forEach((name, i) => {
      const { file, line } = functions.find((entry) => entry.name === name);
      assert.deepEqual([file, line], [source('inlined.c'), lineOf('inlined.c', `line of ${CALLERS[i + 1] ?? 'malloc'}`)]);
    });
  });
}

test('without debug information, a clone has the name of its function', () => {
  const program = build('gcc', 'inlined.c', ['-O3']);
  assert.match(mustRun(['nm', program]).stdout, /outer\.constprop/);
  const { stackOf, stderr } = readStacks([recordExactly([program]).recording]);
  assert.deepEqual(stackOf().slice(-2), ['main', 'outer']);
  assert.equal(stderr, '');
});

const CPP_NAMES = [
  'shop::Cart::Cart',
  'shop::Cart::add',
  'shop::Cart::operator()',
  'shop::Cart::operator<',
  'shop::Cart::label',
  'shop::reserve<unsigned long>',
  'shop::restock',
  'shop::(anonymous namespace)::Shelf::fill<unsigned long>',
  'shop::checkout::{lambda}::operator()',
];

for (const [compiler, ...flags] of [
  ['g++', '-g', '-DINLINE=always_inline'],
  ['g++', '-g', '-DINLINE=noinline'],
  ['g++', '-DINLINE=noinline'],
  ['clang++', '-g', '-DINLINE=always_inline'],
]) {
  test(`C++ names are the same in every build: ${compiler} ${flags.join(' ')}`, () => {
    const { leafOf } = readStacks([recordExactly([build(compiler, 'names.cpp', flags)]).recording]);
    assert.deepEqual(CPP_NAMES.map((_, i) => leafOf(100001 + i)), CPP_NAMES);
  });
}

test('an OpenMP region has the name of its C++ function', () => {
  const { leafOf } = readStacks([recordExactly([build('g++', 'openmp.cpp', ['-g', '-fopenmp'])]).recording]);
  assert.deepEqual([leafOf(100001), leafOf(100002)], ['shop::restock', 'main']);
});

test('code does not take the lines of a function that the linker discarded', () => {
  // The discarded function is left at address 0, and is long enough to reach over main.
  const file = join(scratch(), 'app.c');
  const allocate = 'kept = __builtin_malloc(1000003);\n';
  writeFileSync(file, `void *volatile kept; int main(void) { ${allocate}} void unused(void) {\n${allocate.repeat(1000)}}`);
  const program = compile(file, ['-gdwarf-5', '-ffunction-sections', '-Wl,--gc-sections']);
  const [{ name, line }] = heapprofJson(['top', recordExactly([program]).recording]).functions;
  assert.equal(name, 'main');
  assert.ok(!line || line === 1, `line ${line}`);
});

for (const [mangling, flags, method] of [
  ['the default', [], /^<?names::store::Cache>?::grow$/],
  ['v0', ['-C', 'symbol-mangling-version=v0'], /^<names::store::Cache>::grow$/],
]) {
  test(`Rust names have no hashes, with ${mangling} mangling`, () => {
    const program = join(scratch(), 'names');
    mustRun(['rustc', '-O', '-g', ...flags, source('names.rs'), '-o', program]);
    const stack = readStacks([recordExactly([program]).recording]).stackOf();
    const inlined = stack.indexOf('names::store::make_block');
    assert.equal(stack[inlined - 2], 'names::main');
    assert.match(stack[inlined - 1], method);
    assert.doesNotMatch(stack.join(';'), /[0-9a-f]{16}|(^|;)_[RZ]/);
  });
}

test('a stripped frame is its module and offset, not the exported function before it', () => {
  const program = compile('tests/programs/symbols/inlined.c', ['-rdynamic']);
  const [, start, size] = mustRun(['nm', '-S', program]).stdout.match(/^(\w+) (\w+) t outer/m);
  mustRun(['strip', program]);
  const { stackOf, stderr } = readStacks([recordExactly([program]).recording]);

  const [caller, leaf] = stackOf().slice(-2);
  assert.equal(caller, 'main');
  const offset = parseInt(leaf.match(/^inlined\+0x(\w+)$/)[1], 16) - parseInt(start, 16);
  assert.ok(offset > 0 && offset < parseInt(size, 16), leaf);
  assert.match(stderr, /^[^\n]*no symbols for some frames in inlined [^\n]*\n[^]*--debug-dir/);
});

test('a library that took the place of an unloaded one does not take its names', () => {
  const plugin = (name, size) =>
    compile('tests/programs/symbols/plugin.c', ['-shared', '-fPIC', `-DNAME=${name}`, `-DSIZE=${size}`]);
  const host = compile('tests/programs/symbols/plugin_host.c');
  const { recording, stdout } = recordExactly([host, plugin('in_first', 1000001), plugin('in_other', 1000002)]);
  const [firstAddress, otherAddress] = stdout.split('\n');
  assert.equal(firstAddress, otherAddress);
  const { leafOf } = readStacks([recording]);
  assert.deepEqual([leafOf(1000001), leafOf(1000002)], ['in_first', 'in_other']);
});

function recordGeneratedCode(t) {
  const { recording, pid, stdout: address } = recordExactly([compile('tests/programs/symbols/generated_code.c')]);
  const map = `/tmp/perf-${pid}.map`;
  t.after(() => rmSync(map, { force: true }));
  return { recording, address, map };
}

test("generated code is named from the process's perf map, but not from an older process's", (t) => {
  const { recording, address, map } = recordGeneratedCode(t);

  writeFileSync(map, `${address} 40 moved away\r\n\nnonsense\n0x${address} 0x40 JS:*hot /srv/my app.js:12:3\r\n1000 8 other`);
  assert.equal(readStacks([recording]).leafOf(), 'hot');
  const { file, line } = heapprofJson(['top', recording]).functions[0];
  assert.deepEqual([file, line], ['/srv/my app.js', 12]);

  writeFileSync(map, `${address} 40 JS:^hot file:///srv/my%20app.mjs:12:3\n`);
  assert.equal(heapprofJson(['top', recording]).functions[0].file, '/srv/my app.mjs');

  const anHourAgo = Date.now() / 1000 - 3600;
  utimesSync(map, anHourAgo, anHourAgo);
  assert.doesNotMatch(readStacks([recording]).leafOf(), /hot/);
});

test('a perf map reads the same however it was saved', (t) => {
  const { recording, address, map } = recordGeneratedCode(t);

  const text = `${address} 40 JS:*größe /srv/app.js:12:3\n1000 8 other\n`;
  const saved = {
    'trailing blanks': text.replaceAll('\n', ' \t\n'),
    'CR alone': `2000 8 first\n${text}`.replaceAll('\n', '\r'),
    'a byte order mark': `\ufeff${text}`,
    'UTF-16': Buffer.from(`\ufeff${text}`, 'utf16le'),
    'big-endian UTF-16': Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
    'zeros at the end, as a crash leaves': text + '\0'.repeat(4096),
  };
  const read = Object.entries(saved).map(([form, bytes]) => {
    writeFileSync(map, bytes);
    const { name, file, line } = heapprofJson(['top', recording]).functions[0];
    return [form, name, file, line];
  });
  assert.deepEqual(read, Object.keys(saved).map((form) => [form, 'größe', '/srv/app.js', 12]));
});
