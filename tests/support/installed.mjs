// For the tests of installing.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { compile, mustRun, recordingsIn, root, scratch } from './harness.mjs';

// Installs what is already built, and leaves this machine's loader cache alone.
export function makeHere(target, ...settings) {
  return mustRun(['make', '-C', root, '--no-print-directory', '-o', 'all', target, 'LDCONFIG=true', ...settings]);
}

// Profiles the example with an installed command, and checks that it finds the hog.
export function assertProfiles(heapprof) {
  const cwd = scratch();
  const options = { cwd, env: { TMPDIR: scratch() } };
  assert.match(mustRun([heapprof, 'run', compile('examples/hog.c')], options).stderr, /createMemoryHog/);
  const [recording] = recordingsIn(cwd);
  const top = JSON.parse(mustRun([heapprof, 'top', recording, '--json'], options).stdout);
  assert.equal(top.functions[0].name, 'createMemoryHog');
  for (const report of ['hog.html', 'hog.svg']) {
    mustRun([heapprof, 'report', recording, '-o', report], options);
    mustRun(['grep', '-q', 'createMemoryHog', join(cwd, report)]);
  }
}
