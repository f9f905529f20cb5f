// The hazards under HEAPPROF_UNWINDER=libunwind, built so that every malloc of theirs needs it.
import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folded, heapprofJson, record, root, scratch } from '../support/harness.mjs';
import { buildHazard, hazardSources } from '../support/hazards.mjs';

const programs = scratch();
const extra = ['-Wl,--wrap=malloc', join(root, 'tests/programs/stacks/complex_malloc.S')];
let followed = 0;

for (const source of hazardSources) {
  test(`${source} passes`, () => {
    const program = buildHazard(source, programs, { extra });
    for (const interval of ['auto', '4K']) {
      const temporary = scratch();
      chmodSync(temporary, 0o1777);
      const env = { HEAPPROF_UNWINDER: 'libunwind', HEAPPROF_INTERVAL: interval, TMPDIR: temporary };
      const { stdout, stderr, status, recording } = record([program], { cwd: programs, env });
      assert.deepEqual([stdout, status], ['ok\n', 0], `${interval}: ${stderr}`);
      assert.equal(heapprofJson(['info', recording]).processes[0].unwinder, 'libunwind');
      const wrapped = folded([recording, '--all-frames']).map(({ frames }) => frames.join(' ')).filter((stack) => stack.includes('__wrap_malloc'));
      // It allocates before any constructor has run.
      if (source !== 'early_alloc.c') assert.deepEqual(wrapped.filter((stack) => /\] __wrap_malloc/.test(stack)), []);
      followed += wrapped.length;
    }
  });
}

test('libunwind had frames to follow', () => assert.ok(followed > hazardSources.length));
