// Debian's Node.js and JVM for aarch64, under qemu-user.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { MIB, assertNear, cache, folded, mustRun, root, scratch } from '../support/harness.mjs';
import { bytesUnder, classes } from '../support/java.mjs';

const sysroot = join(cache, 'arm64-runtimes');
const build = scratch();
const library = join(build, 'libheapprof.so');
const LONG = { timeout: 30 * 60_000 };

if (!existsSync(join(sysroot, 'complete'))) {
  mustRun([join(root, 'scripts/fetch-sysroot'), 'arm64', sysroot, 'libc6-dev', 'zlib1g-dev', 'libunwind-dev', 'nodejs', 'default-jre-headless'], LONG);
}
// The prerequisites that this sysroot lacks are the command's.
mustRun(['make', '-C', root, '--assume-old=prerequisites', `BUILD=${build}`, `CC=aarch64-linux-gnu-gcc --sysroot=${sysroot}`, library], {
  ...LONG,
  env: { PKG_CONFIG_SYSROOT_DIR: sysroot, PKG_CONFIG_LIBDIR: join(sysroot, 'usr/lib/aarch64-linux-gnu/pkgconfig') },
});

function emulate(program, args) {
  const folder = scratch();
  const settings = [`LD_PRELOAD=${library}`, `HEAPPROF_OUT=${folder}`, 'HEAPPROF_INTERVAL=64K'];
  const qemu = ['qemu-aarch64', '-cpu', 'max,pauth-impdef=on', '-L', sysroot, ...settings.flatMap((setting) => ['-E', setting])];
  const { stdout } = mustRun([...qemu, join(sysroot, program), ...args], LONG);
  return { stdout, stacksOf: (heap) => folded([folder, '--sysroot', sysroot, '--heap', heap]) };
}

test('Node.js: inlined functions keep their bytes, even when their objects are allocated as one', () => {
  const { stdout, stacksOf } = emulate('usr/bin/node', [join(root, 'tests/programs/node/inlined.cjs')]);
  const stacks = stacksOf('js');
  for (const [name, bytes] of Object.entries(JSON.parse(stdout))) assertNear(bytesUnder(stacks, name), bytes, 0.2, name);
});

test('the JVM: both heaps have Java frames', () => {
  const { stacksOf } = emulate('usr/lib/jvm/default-java/bin/java', ['-XX:+UseG1GC', '-cp', classes(), 'Names']);
  for (const heap of ['java', 'malloc']) assert.ok(bytesUnder(stacksOf(heap), 'Names.main') >= 16 * MIB, heap);
});
