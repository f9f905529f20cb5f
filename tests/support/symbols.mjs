// For tests that record every block, and find a stack by the exact size of its one allocation.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { heapprof, record, root } from './harness.mjs';

export const EVERY_BLOCK = { HEAPPROF_INTERVAL: '1' };
export const SIZE = 1000003;

export const source = (name) => join(root, 'tests/programs/symbols', name);

export function recordExactly(argv) {
  const result = record(argv, { env: EVERY_BLOCK, input: '' });
  assert.equal(result.status, 0, result.stderr);
  return result;
}

// Returns the command's `stderr`, and `stackOf(size)`, whose frames are root first.
export function readStacks(args, options) {
  const { status, stdout, stderr } = heapprof(['export', '--format', 'folded', ...args], options);
  assert.equal(status, 0, stderr);
  const stackOf = (size = SIZE) => {
    const line = stdout.split('\n').find((candidate) => candidate.endsWith(` ${size}`));
    assert.ok(line, `no stack of ${size} bytes in:\n${stdout}`);
    return line.slice(0, line.lastIndexOf(' ')).split(';');
  };
  return { stderr, stackOf, leafOf: (size) => stackOf(size).at(-1) };
}
