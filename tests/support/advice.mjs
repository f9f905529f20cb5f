// Checks that a rule finds a fault, that its advice fits, and that following it ends the finding.
import assert from 'node:assert/strict';
import { heapprofJson, profiling, scratch, start } from './harness.mjs';

async function findingsOf(argv, env) {
  const folder = scratch();
  const child = start(argv, { env: profiling(folder, env) });
  assert.equal((await child.ended).status, 0, child.output.stderr);
  return heapprofJson(['explain', folder]).findings;
}

// The advice is followed by the program itself, or else by `mendedEnv` or `mendedArgv`.
export async function assertAdviceWorks(argv, { rule, blames, says, never, env, mendedEnv, mendedArgv }) {
  const [before, after] = await Promise.all([
    findingsOf(argv, env),
    findingsOf(mendedArgv ?? (mendedEnv ? argv : [...argv, 'mended']), { ...env, ...mendedEnv }),
  ]);
  const finding = before.find((candidate) => candidate.rule === rule);
  assert.ok(finding, JSON.stringify(before));
  if (blames) assert.match(finding.function, new RegExp(`\\b${blames}\\b`));
  assert.match(finding.fix, says);
  if (never) assert.doesNotMatch(finding.fix, never);
  assert.deepEqual(after.filter((candidate) => candidate.rule === rule), []);
}
