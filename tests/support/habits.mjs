// Records the programs that the tests of leaks, diff and explain share.
import { profiling, recordingsIn, scratch, start } from './harness.mjs';
import { compileScripted } from './scripted_clock.mjs';

export const buildHabits = () => compileScripted('tests/programs/analysis/habits.c', ['-fno-optimize-sibling-calls']);

// Resolves to the recording. Several can run at once.
export async function recordSoon(argv, env = {}) {
  const folder = scratch();
  const { status } = await start(argv, { env: profiling(folder, env) }).ended;
  if (status !== 0) throw new Error(`${argv.join(' ')} gave ${status}`);
  return recordingsIn(folder)[0];
}
