// Real Open MPI, with the example whose last rank leaks.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { assertNear, command, folded, heapprofJson, mustRun, recordingsIn, root, scratch } from '../support/harness.mjs';

const STEPS = 400;
const LEAKED = STEPS * 8 * 2 ** 15;

const folder = scratch();
const onThisMachine = ['--allow-run-as-root', '--oversubscribe', '--mca', 'btl', 'self,vader', '--mca', 'pml', 'ob1', '--mca', 'oob_tcp_if_include', 'lo', '--mca', 'mpi_yield_when_idle', '1'];
const solver = [join(root, 'build/examples/mpi_solver'), String(STEPS)];
const job = mustRun(['mpirun', ...onThisMachine, '-n', '4', command, 'run', '-o', folder, '--interval', '16K', '--', ...solver], { env: { HEAPPROF_SEED: '1' } });

test('the job gives its usual output, and each rank a recording', () => {
  // The middle of a binomial spread over 800 half-steps: 1000 * C(800, 400) / 2^800.
  assert.equal(job.stdout, 'after 400 steps the hot spot is at 28.20\n');
  assert.equal(recordingsIn(folder).length, 4);
});

test('--by rank shows the leak in the last rank alone', () => {
  const stacks = folded([folder, '--metric', 'live', '--by', 'rank']).filter(({ frames }) => frames.at(-1) === 'halo_exchange');
  assert.deepEqual(stacks.map(({ frames }) => frames[0]), ['rank=3']);
  assertNear(stacks[0].value, LEAKED, 0.01);
});

test('explain names the rank and the function', () => {
  const { findings } = heapprofJson(['explain', folder]);
  assert.ok(findings.some((finding) => finding.function === 'halo_exchange' && /rank 3 .* the median/i.test(JSON.stringify(finding))), JSON.stringify(findings));
});
