// A short, repeatable run of every fuzz target. `make fuzz` searches for longer.
import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { mustRun, root, scratch } from '../support/harness.mjs';

// These two read the heap of a real process in each run, which takes up to a second.
const runsOf = (name) => ({ heap: 600, v8_heap: 60 })[name] ?? 20_000;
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
