// conda-forge's newest compilers, with this machine's headers and libraries.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { install } from '../support/conda.mjs';
import { compile, folded, mustRun, record, root } from '../support/harness.mjs';

const machine = mustRun(['cc', '-dumpmachine']).stdout.trim();
const system = `--sysroot=/ -idirafter /usr/include/${machine} -B/usr/lib/${machine} -L/usr/lib/${machine} -Wl,-rpath-link,/usr/lib/${machine}`;

const compilers = {
  gcc() {
    const folder = join(install('gcc', [`gcc_impl_linux-${process.arch === 'arm64' ? 'aarch64' : '64'}`], 'bin'), 'bin');
    return `${join(folder, readdirSync(folder).find((name) => name.endsWith('-gcc')))} ${system}`;
  },
  clang() {
    const clang = join(install('clang', ['clang'], 'bin/clang'), 'bin/clang');
    return `${clang} --no-default-config --target=${machine} --start-no-unused-arguments ${system} --end-no-unused-arguments`;
  },
};

for (const [name, find] of Object.entries(compilers)) {
  test(`the newest ${name} builds the library and the command without a warning, and they work`, () => {
    const build = join(root, 'build', name);
    const { stderr } = mustRun(['make', '-C', root, '-k', `-j${availableParallelism()}`, `BUILD=${build}`, `CC=${find()}`, 'WERROR=-Werror'], {
      timeout: 30 * 60_000,
      // conda-forge's linkers cannot read the bitcode of its newest clang.
      env: { CCC_OVERRIDE_OPTIONS: '# x-flto=auto' },
    });
    assert.doesNotMatch(stderr, /warning|deprecated/i);

    const env = { LD_PRELOAD: join(build, 'libheapprof.so'), HEAPPROF_INTERVAL: '1' };
    const { recording } = record([compile('tests/programs/two_sites.c')], { env });
    const stacks = folded([recording]).map(({ frames, value }) => `${frames.join(';')} ${value}\n`).join('');
    assert.match(stacks, /;main;/);
    assert.equal(mustRun([join(build, 'heapprof'), 'export', '--format', 'folded', recording]).stdout, stacks);
  });
}
