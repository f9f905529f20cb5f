// A short, repeatable run of every fuzz target. `make fuzz` searches for longer.
import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { mustRun, root, scratch } from '../support/harness.mjs';

// A run of v8_heap reads a whole Node.js, which takes a second.
const runsOf = (name) => (name === 'v8_heap' ? 60 : 20_000);
const targets = readdirSync(join(root, 'tests/fuzz')).filter((name) => name.endsWith('.c'));

mustRun(['make', '-C', root, `-j${availableParallelism()}`, 'fuzzers'], { timeout: 30 * 60_000 });

for (const name of targets.map((file) => file.slice(0, -2))) {
  test(`the ${name} parser survives ${runsOf(name)} mutated inputs`, () => {
    const corpus = scratch();
    const seeds = [join(root, 'tests/fuzz/seeds', name)].filter(existsSync);
    const options = ['-seed=1', `-runs=${runsOf(name)}`, `-artifact_prefix=${root}/build/fuzz/${name}-`];
    mustRun([join(root, 'build/fuzz', name), ...options, corpus, ...seeds], { timeout: 10 * 60_000 });
    assert.ok(readdirSync(corpus).length > 0, 'no input reached new code');
  });
}
