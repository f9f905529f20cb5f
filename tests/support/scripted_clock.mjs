// Builds programs whose recordings do not depend on the machine's speed. See tests/programs/scripted_clock.c.
import { basename, join } from 'node:path';
import { compile, mustRun, profiling, root, scratch, start, until } from './harness.mjs';

const CLOCK = join(root, 'tests/programs/scripted_clock.c');
const EXPORTED = '-Wl,--export-dynamic-symbol=__*_clock_gettime';

export const compileScripted = (source, flags = []) => compile(source, ['-x', 'c', CLOCK, '-x', 'none', EXPORTED, ...flags]);

export function compileScriptedRust(source, flags = []) {
  const program = join(scratch(), basename(source, '.rs'));
  const linked = [compile(CLOCK, ['-c', '-fPIC']), EXPORTED].map((argument) => `-Clink-arg=${argument}`);
  mustRun(['rustc', '-g', ...flags, ...linked, join(root, source), '-o', program]);
  return program;
}

const aMinuteAgo = Math.floor(Date.now() / 1000) - 60;

// The variable for a run whose time matters beside others': it starts this long after a recent moment.
export const startingAt = (seconds) => ({ SCRIPTED_START: String(aMinuteAgo + seconds) });

// Profiles a program that says "idle" when its work is done, and waits for that. A running process is
// as old as its last record or as the real clock says, whichever is more. So this one starts in the future.
export async function startUntilIdle(argv, folder, env = {}, options = {}) {
  const child = start(argv, { ...options, env: profiling(folder, { ...env, ...startingAt(3600) }) });
  await until(`${argv[0]} to idle`, () => child.output.stdout.includes('idle'));
  return child;
}
