// Cross-compiles the library and the command for aarch64, and runs them under qemu-user.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { MIB, cache, folded, heapprofJson, mustRun, recordingsIn, root, run, scratch, selfOf } from '../support/harness.mjs';
import { buildHazard, hazardSources } from '../support/hazards.mjs';
import { stackSuite } from '../support/stack_suite.mjs';

const sysroot = join(cache, 'arm64');
const build = join(root, 'build/aarch64');
const compilers = { cc: 'aarch64-linux-gnu-gcc', cxx: 'aarch64-linux-gnu-g++' };
const LONG = { timeout: 30 * 60_000 };

if (!['complete', 'usr/include/Zydis/Zydis.h'].every((file) => existsSync(join(sysroot, file)))) {
  const packages = ['libc6-dev', 'libstdc++6', 'zlib1g-dev', 'libdw-dev', 'libiberty-dev', 'libjansson-dev', 'libprotobuf-c-dev', 'libcurl4-openssl-dev', 'libmicrohttpd-dev', 'libncurses-dev', 'libunwind-dev', 'libzydis-dev'];
  mustRun([join(root, 'scripts/fetch-sysroot'), 'arm64', sysroot, ...packages], LONG);
}
mustRun(['make', '-C', root, `-j${availableParallelism()}`, 'BUILD=build/aarch64', `CC=${compilers.cc} --sysroot=${sysroot}`], {
  ...LONG,
  env: { PKG_CONFIG_SYSROOT_DIR: sysroot, PKG_CONFIG_LIBDIR: join(sysroot, 'usr/lib/aarch64-linux-gnu/pkgconfig') },
});

const qemu = ['qemu-aarch64', '-cpu', 'max,pauth-impdef=on', '-L', sysroot];

function emulate(argv, interval, env = {}) {
  const folder = scratch();
  const settings = [`LD_PRELOAD=${build}/libheapprof.so`, `HEAPPROF_OUT=${folder}`, `HEAPPROF_INTERVAL=${interval}`, 'HEAPPROF_SEED=1', `TMPDIR=${scratch()}`];
  settings.push(...Object.entries(env).map(([name, value]) => `${name}=${value}`));
  return { folder, ...run([...qemu, ...settings.flatMap((setting) => ['-E', setting]), ...argv], { cwd: folder }) };
}

function crossCompile(source, ...flags) {
  const program = join(scratch(), 'program');
  mustRun([compilers.cc, '-O2', '-g', '-D_GNU_SOURCE', `-I${root}`, join(root, source), ...flags, '-o', program]);
  return program;
}

test('estimates agree with the truth, and the aarch64 command reads the same as this one', () => {
  const { folder, stdout } = emulate([crossCompile('tests/workloads/known_sites.c')], 'auto');
  const top = JSON.parse(mustRun([...qemu, join(build, 'heapprof'), 'top', folder, '--json']).stdout);
  assert.equal(top.total, heapprofJson(['top', folder]).total);
  const truths = stdout.trim().split('\n').map((line) => line.split(' '));
  assert.equal(truths.length, 7);
  for (const [name, bytes] of truths) {
    assert.ok(Math.abs(selfOf(top, name) - bytes) <= 4 * Math.sqrt(bytes * 0.5 * MIB), name);
  }
});

for (const flags of [['-fomit-frame-pointer'], ['-mbranch-protection=standard']]) {
  test(`stacks, mappings and forks are right with ${flags}`, () => {
    const scenes = crossCompile('tests/programs/scenes.c', ...flags);
    const { frames } = folded([emulate([scenes, 'deep', '300'], 'auto').folder]).find(({ value }) => value === 64 * MIB);
    assert.deepEqual([frames[0], frames.filter((name) => name === 'descend').length], ['_start', 300]);
    const mapped = heapprofJson(['top', emulate([scenes, 'mappings'], 'auto').folder, '--heap', 'mmap', '--metric', 'live', '--focus', 'unmaps_in_part']);
    assert.equal(mapped.total, 12 * MIB);
    const each = recordingsIn(emulate([scenes, 'forks'], 'auto').folder).map((path) => heapprofJson(['top', path, '--metric', 'live']).total);
    assert.deepEqual(each.map((bytes) => Math.round(bytes / MIB)).sort(), [20, 30]);
  });
}

stackSuite(compilers.cc, (argv, env) => emulate(argv, 'auto', env).folder);

// The emulator cannot execute further programs or install seccomp filters, has a thread of its own,
// ignores limits on address space, and does not wipe pages in a child that runs no fork handlers.
// jit_register_frame is x86-64 code.
const BEYOND_THE_EMULATOR = /^(jit_register_frame|inherited_sandbox|exec_fails|fd_count|no_cycle_counter|exit_while_allocating|fd_first_open|rlimit_fsize|spawn_children|sandboxed|single_threaded|rlimit_as|short_threads|raw_clone)\./;
const programs = scratch();

for (const source of hazardSources.filter((name) => !BEYOND_THE_EMULATOR.test(name))) {
  test(`${source} passes`, () => {
    const program = buildHazard(source, programs, compilers);
    for (const interval of ['auto', '1']) {
      const { stdout, stderr, status, folder } = emulate([program], interval);
      assert.deepEqual([stdout, status], ['ok\n', 0], stderr);
      assert.ok(heapprofJson(['top', folder]).total > 0);
    }
  });
}
