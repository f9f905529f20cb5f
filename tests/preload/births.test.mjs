// When freed blocks were born, as the library records it and compaction keeps it.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { test } from 'node:test';
import { KIB, assertNear, compile, heapprofJson, record } from '../support/harness.mjs';

const year = compile('tests/programs/year.c', ['-rdynamic']);

function leaksAfterAYear(...args) {
  const { recording, stderr } = record([year, '1800', ...args], { env: { HEAPPROF_INTERVAL: '1', HEAPPROF_MAX_SIZE: '256K' } });
  assert.equal(stderr, '');
  assert.ok(statSync(recording).size <= 256 * KIB);
  return { ...heapprofJson(['leaks', recording]), blocks: heapprofJson(['top', recording, '--metric', 'alloc-count']).total };
}

test('after a year within the cap, births still tell a thousandth that leaks from the sessions around it', () => {
  const { leaks, blocks } = leaksAfterAYear('leak');
  assert.deepEqual(leaks.map((leak) => leak.function), ['branch']);
  assertNear(leaks[0].growth, (blocks / 1000) * 5000, 0.1);
  const healthy = leaksAfterAYear();
  assert.deepEqual([healthy.leaks, healthy.undecided], [[], []]);
});
