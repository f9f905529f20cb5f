import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { compile, heapprof, heapprofJson, mustRun, record, root, scratch } from '../support/harness.mjs';
import { largeStacks, stackSuite } from '../support/stack_suite.mjs';

function launch(argv, env = {}) {
  const { status, stderr, folder } = record(argv, { env });
  assert.equal(status, 0, stderr);
  return folder;
}

const program = stackSuite('cc', launch);
const LIBUNWIND = { HEAPPROF_UNWINDER: 'libunwind' };

test('with their tables hidden, real programs get nearly the stacks that libunwind finds with them', () => {
  for (const [hidden, ...argv] of [
    ['libsqlite3', 'sqlite3', ':memory:', 'with recursive c(x) as (select 1 union all select x + 1 from c where x < 500) select group_concat(hex(x)) from c group by x % 7'],
    ['program', 'perl', '-e', 'use POSIX; use Data::Dumper; print Dumper({ map { $_ => [$_] } 1 .. 200 })'],
  ]) {
    const { stderr } = mustRun(argv, { env: { LD_PRELOAD: join(root, 'build/tests/libagainst.so'), WITHOUT_TABLES: hidden } });
    const [, compared, differing, gaps] = stderr.match(/compared (\d+) differing (\d+)\ngaps (\d+)/).map(Number);
    assert.ok(compared > 300 && gaps > 0.9 * compared && differing < 0.02 * compared, `${argv[0]}: ${stderr}`);
  }
});

if (process.arch === 'x64') {
  test('an epilogue is read past popped arguments, a switch and a tail call', () => {
    const built = compile('tests/programs/stacks/x86_epilogues.c');
    assert.deepEqual(largeStacks(launch([built])), ['main [gap] before_switch allocate', 'main [gap] with_alloca tail_caller allocate']);
  });
}

// Not under an emulator, where /proc shows no code of the guest as executable.
test('generated code is found as the caller of a function without tables', () => {
  assert.match(largeStacks(launch([program, 'generated']))[0], /^main run_generated 0x[0-9a-f]+ (\[gap\] )?past_fatal_call allocate$/);
});

test('rules that are too complex name libunwind as the way out', () => {
  assert.match(heapprof(['top', launch([program, 'register'])]).stderr, /code of awkward whose unwind rules are too complex.*HEAPPROF_UNWINDER=libunwind/);
});

test('libunwind is loaded only when asked for, and the host sees neither it nor a descriptor', () => {
  const look = `
import ctypes, os
def has(name):
    try: return bool(ctypes.CDLL(name, os.RTLD_NOLOAD))
    except OSError: return False
print('libunwind' in open('/proc/self/maps').read(), has('libunwind.so.8'), has('liblzma.so.5'),
      hasattr(ctypes.CDLL(None), '_Unwind_Resume'), len(os.listdir('/proc/self/fd')))`;
  const [usual, asked] = [{}, LIBUNWIND].map((env) => record(['/usr/bin/python3', '-c', look], { env }).stdout);
  assert.match(usual, /^False False False False \d+\n$/);
  assert.equal(asked, usual.replace('False', 'True'));
});

test('a libunwind that cannot be loaded leaves the built-in unwinder, and a note', () => {
  const broken = scratch();
  for (const machine of ['x86_64', 'aarch64']) writeFileSync(join(broken, `libunwind-${machine}.so.8`), '');
  const folder = launch([program, 'library'], { ...LIBUNWIND, LD_LIBRARY_PATH: broken });
  assert.equal(heapprofJson(['info', folder]).processes[0].unwinder, 'builtin');
  assert.match(heapprof(['top', folder]).stderr, /libunwind could not be loaded/);
  assert.equal(largeStacks(folder).length, 2);
});

test('run --unwinder chooses one, and an unknown name is refused', () => {
  const folder = scratch();
  assert.equal(heapprof(['run', '-o', folder, '--unwinder', 'libunwind', program, 'register']).status, 0);
  assert.match(largeStacks(folder)[0], /^main outer /);
  assert.equal(heapprof(['run', '--unwinder', 'dwarf', 'true']).status, 2);
  assert.match(record(['true'], { env: { HEAPPROF_UNWINDER: 'dwarf' } }).stderr, /HEAPPROF_UNWINDER must be builtin or libunwind/);
});

test('memcheck reports neither the probes nor a scan of words that were never set', () => {
  // It would otherwise take malloc over from the library.
  const folder = launch(['valgrind', '-q', '--error-exitcode=7', '--soname-synonyms=somalloc=nouserintercepts', program, 'stale']);
  assert.deepEqual(largeStacks(folder), ['main serve [gap] image_serve_for_ever']);
});
