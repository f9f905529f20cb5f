// Where symbols are found, and which files are refused.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { compile, freePort, mustRun, profiling, scratch, start, until } from '../support/harness.mjs';
import { EVERY_BLOCK, readStacks, recordExactly, source } from '../support/symbols.mjs';

const INLINED = 'tests/programs/symbols/inlined.c';
const UNNAMED = /^app\+0x[0-9a-f]+$/;
const original = compile(INLINED);
const rebuilt = compile(INLINED, ['-Dinnermost=impostor']);

function place(from, to) {
  mkdirSync(dirname(to), { recursive: true });
  copyFileSync(from, to);
  return to;
}

// A recorded copy of a program. `prepare` may change the copy first.
function recorded(from, prepare = () => {}) {
  const program = place(from, join(scratch(), 'app'));
  prepare(program);
  return { program, recording: recordExactly([program]).recording };
}

const strip = (program) => mustRun(['strip', program]);
const keepDebug = (program, to) => mustRun(['objcopy', '--only-keep-debug', program, to]);
const buildId = (program) => mustRun(['readelf', '-n', program]).stdout.match(/Build ID: (\w+)/)[1];

function splitWithLink(program) {
  keepDebug(program, join(dirname(program), 'app.dbg'));
  mustRun(['objcopy', '--strip-all', '--add-gnu-debuglink=app.dbg', program], { cwd: dirname(program) });
}

function assertNamed(args, options) {
  const { leafOf, stderr } = readStacks(args, options);
  assert.equal(leafOf(), 'innermost');
  assert.equal(stderr, '');
}

function assertUnnamed(args, warning) {
  const { leafOf, stderr } = readStacks(args);
  assert.match(leafOf(), UNNAMED);
  assert.match(stderr, warning);
}

test('a debug link is followed, beside the program and in .debug', () => {
  const { program, recording } = recorded(original, splitWithLink);
  assertNamed([recording]);
  const folder = dirname(program);
  mkdirSync(join(folder, '.debug'));
  renameSync(join(folder, 'app.dbg'), join(folder, '.debug/app.dbg'));
  assertNamed([recording]);
});

for (const [identity, flags] of [['build id', []], ['checksum', ['-Wl,--build-id=none']]]) {
  test(`a linked debug file with another ${identity} is not used`, () => {
    const { program, recording } = recorded(compile(INLINED, flags), splitWithLink);
    assertNamed([recording]);
    keepDebug(compile(INLINED, [...flags, '-Dinnermost=impostor']), join(dirname(program), 'app.dbg'));
    assertUnnamed([recording], /no symbols/);
  });
}

test('--debug-dir finds a file by its build id, whatever it is called', () => {
  const { program, recording } = recorded(original, strip);
  const id = buildId(program);
  for (const name of [`.build-id/${id.slice(0, 2)}/${id.slice(2)}.debug`, 'app', 'releases/7/anything']) {
    const folder = scratch();
    place(rebuilt, join(folder, 'app.debug'));
    place(original, join(folder, name));
    assertNamed([recording, '--debug-dir', folder]);
  }
});

test('a debug file alone names a deleted program', () => {
  const { program, recording } = recorded(original);
  const folder = scratch();
  keepDebug(program, join(folder, 'app.debug'));
  rmSync(program);
  assertUnnamed([recording], /cannot read .*app for its symbols: No such file/);
  assertNamed([recording, '--debug-dir', folder]);
});

test('a rebuilt program gives no names until the original is passed', () => {
  const { program, recording } = recorded(original);
  copyFileSync(rebuilt, program);
  const [before, now] = [original, rebuilt].map((file) => buildId(file).slice(0, 8));
  assertUnnamed([recording], new RegExp(`app was rebuilt since it was recorded \\(build id ${before}, now ${now}\\)`));
  assertNamed([recording, '--debug-dir', dirname(original)]);
});

test('without a build id, a program with another time gives no names', () => {
  const { program, recording } = recorded(compile(INLINED, ['-Wl,--build-id=none']));
  assertNamed([recording]);
  utimesSync(program, 1e9, 1e9);
  assertUnnamed([recording], /no build id, and its size, time or code differs/);
});

test('--sysroot holds the recorded paths, and absolute links stay inside it', () => {
  const { program, recording } = recorded(original);
  const sysroot = scratch();
  place(program, join(sysroot, 'opt/real'));
  mkdirSync(join(sysroot, dirname(program)), { recursive: true });
  symlinkSync('/opt/real', join(sysroot, program));
  copyFileSync(rebuilt, program);
  assertNamed([recording, '--sysroot', sysroot]);
});

// A dump has no build id, so any file at its path is taken for the program.
function dumpOf(program) {
  const dump = join(scratch(), 'app.heap');
  const record = '1: 1000003 [1: 1000003] @';
  writeFileSync(dump, `heap profile: ${record} heapprofile\n${record} 0x11001\nMAPPED_LIBRARIES:\n10000-20000 r-xp 0 0:0 1 ${program}\n`);
  return dump;
}

test("an absolute link that leads nowhere in --sysroot does not lead to this machine's file", () => {
  const sysroot = scratch();
  symlinkSync(original, join(sysroot, 'app'));
  assertUnnamed([dumpOf('/app'), '--sysroot', sysroot], /cannot read \/app for its symbols: No such file/);
});

test('an object file in place of a program names nothing', () => {
  assertUnnamed([dumpOf(compile(INLINED, ['-c'], join(scratch(), 'app')))], /no symbols/);
});

test('a FIFO in place of a program or a debug file does not block', () => {
  const { program, recording } = recorded(original, splitWithLink);
  for (const [path, warning] of [[join(dirname(program), 'app.dbg'), /no symbols/], [program, /no longer a program/]]) {
    rmSync(path);
    mustRun(['mkfifo', path]);
    assertUnnamed([recording], warning);
  }
});

test('a FIFO in place of a .dwo file leaves the symbol table', () => {
  const folder = scratch();
  mustRun(['cc', '-O2', '-g', '-gsplit-dwarf', '-c', source('inlined.c')], { cwd: folder });
  mustRun(['cc', 'inlined.o', '-o', 'app'], { cwd: folder });
  rmSync(join(folder, 'inlined.dwo'));
  mustRun(['mkfifo', join(folder, 'inlined.dwo')]);
  assert.equal(readStacks([recordExactly([join(folder, 'app')]).recording]).leafOf(), 'outer');
});

test('names that dwz moved to a shared file are found, and another shared file is not used', () => {
  const shareWithTwin = (program) => {
    const folder = dirname(program);
    mustRun(['dwz', '-m', join(folder, 'shared.dwz'), program, place(program, join(folder, 'twin'))]);
  };
  const { program, recording } = recorded(original, shareWithTwin);
  assertNamed([recording]);

  const shared = join(dirname(program), 'shared.dwz');
  const kept = dirname(place(shared, join(scratch(), 'moved')));
  const other = place(rebuilt, join(scratch(), 'app'));
  shareWithTwin(other);
  copyFileSync(join(dirname(other), 'shared.dwz'), shared);
  const { leafOf, stderr } = readStacks([recording]);
  assert.equal(leafOf(), 'outer');
  assert.match(stderr, /dwz file/);
  assertNamed([recording, '--debug-dir', kept]);
});

test('debug information that libdw cannot read leaves the symbol table, and a warning', () => {
  const withUnknownCompression = (program) => {
    mustRun(['objcopy', '--compress-debug-sections=zlib', program]);
    const [, offset] = mustRun(['readelf', '-SW', program]).stdout.match(/\.debug_info +PROGBITS +\w+ (\w+)/);
    const bytes = readFileSync(program);
    bytes[parseInt(offset, 16)] = 99;
    writeFileSync(program, bytes);
  };
  const withSupplement = (program) =>
    mustRun(['dwz', '--dwarf-5', '-m', `${program}.sup`, program, place(program, `${program}.twin`)]);
  for (const prepare of [withUnknownCompression, withSupplement]) {
    const { leafOf, stderr } = readStacks([recorded(original, prepare).recording]);
    assert.equal(leafOf(), 'outer');
    assert.match(stderr, /no lines or inlined frames for app: .* libdw cannot read/);
  }
});

test('MiniDebugInfo names the functions of a stripped program', () => {
  const { recording } = recorded(original, (program) => {
    const mini = `${program}.mini`;
    keepDebug(program, mini);
    mustRun(['strip', '--strip-debug', mini]);
    mustRun(['xz', mini]);
    mustRun(['objcopy', '--strip-all', `--add-section=.gnu_debugdata=${mini}.xz`, program]);
  });
  assert.deepEqual(readStacks([recording]).stackOf().slice(-2), ['main', 'outer']);
});

test('damaged debug information never crashes the command', () => {
  const { program, recording } = recorded(original);
  const sections = mustRun(['readelf', '-SW', program]).stdout.matchAll(/\.debug_\w+ +PROGBITS +\w+ (\w+) (\w+)/g);
  const intact = readFileSync(program);
  for (const [offset, size] of [...sections].map((match) => match.slice(1).map((hex) => parseInt(hex, 16)))) {
    const middle = offset + Math.floor(size / 2);
    writeFileSync(program, Buffer.from(intact).fill(0xff, middle, offset + size));
    assert.ok(readStacks([recording]).stackOf().length > 2);
  }
});

test("a running process's deleted program is read through /proc, as is its library for root", async () => {
  const host = compile('tests/programs/symbols/plugin_host.c');
  const plugin = compile('tests/programs/symbols/plugin.c', ['-shared', '-fPIC']);
  const child = start([host, plugin], { env: profiling(scratch(), EVERY_BLOCK) });
  await until('the call', () => child.output.stdout);
  const [mapping] = readFileSync(`/proc/${child.pid}/maps`, 'utf8').match(/^[0-9a-f-]+/);
  rmSync(host);
  rmSync(plugin);

  const stack = readStacks([String(child.pid)]).stackOf();
  assert.equal(stack.at(-3), 'main');
  assert.match(stack.at(-1), canRead(`/proc/${child.pid}/map_files/${mapping}`) ? /^in_plugin$/ : /^plugin\+0x/);
  child.stdin.end();
  await child.ended;
});

function canRead(path) {
  try {
    return readFileSync(path).length > 0;
  } catch {
    return false;
  }
}

test('a process whose main thread has ended is found by its id, and so is its deleted program', async () => {
  const program = compile('tests/programs/symbols/main_exits.c');
  const child = start([program], { env: profiling(scratch(), EVERY_BLOCK) });
  const isZombie = () => /State:\tZ/.test(readFileSync(`/proc/${child.pid}/status`, 'utf8'));
  await until('the main thread to end', () => child.output.stdout.includes('ready') && isZombie());
  rmSync(program);
  assert.equal(readStacks([`${child.pid}`]).leafOf(), 'outlive');
});

test('debuginfod supplies a deleted program, when DEBUGINFOD_URLS is set', async () => {
  const { program, recording } = recorded(original, strip);
  rmSync(program);
  const port = await freePort();
  const env = { LD_PRELOAD: compile('tests/programs/loopback_only.c', ['-shared', '-fPIC']) };
  const server = start(['debuginfod', '-p', port, '-d', ':memory:', '-F', dirname(original)], { env });
  const url = `http://127.0.0.1:${port}`;
  const isServed = () => fetch(`${url}/buildid/${buildId(original)}/debuginfo`).then((reply) => reply.ok, () => false);
  await until('debuginfod to index the program', isServed);

  assertUnnamed([recording], /cannot read/);
  assertNamed([recording], { env: { DEBUGINFOD_URLS: url, DEBUGINFOD_CACHE_PATH: scratch(), no_proxy: '*' } });
  server.kill('SIGKILL');
  await server.ended;
});
