// Records the programs that the tests of leaks, diff and explain share.
import { compile, profiling, recordingsIn, scratch, start } from './harness.mjs';

export const buildHabits = () => compile('tests/programs/analysis/habits.c', ['-fno-optimize-sibling-calls']);

// Resolves to the recording. These programs mostly sleep, so several can run at once.
export async function recordSoon(argv, env = {}) {
  const folder = scratch();
  const { status } = await start(argv, { env: profiling(folder, env) }).ended;
  if (status !== 0) throw new Error(`${argv.join(' ')} gave ${status}`);
  return recordingsIn(folder)[0];
}
