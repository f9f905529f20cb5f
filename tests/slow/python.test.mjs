import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { install } from '../support/conda.mjs';
import { heapprof, heapprofJson } from '../support/harness.mjs';
import { pythonSuite, recordScene } from '../support/python_suite.mjs';

const pythonOf = (name, ...packages) => join(install(name, packages, 'bin/python'), 'bin/python');

for (const version of ['3.10', '3.11', '3.12', '3.13', '3.14']) pythonSuite(pythonOf(`python-${version}`, `python=${version}`));

test("CPython's own mimalloc is not called unseen", () => {
  const { recording } = recordScene(pythonOf('python-3.14', 'python=3.14'), 'plain');
  assert.doesNotMatch(heapprof(['top', recording]).stderr, /linked in|not profiled/);
});

test('a free-threaded build gets native profiling and a note', () => {
  const { recording } = recordScene(pythonOf('python-free-threaded', 'python-freethreading=3.14'), 'plain');
  assert.match(heapprof(['top', recording]).stderr, /runs on Python, whose own heap is not seen.*with the GIL/s);
  assert.equal(heapprofJson(['info', recording]).processes[0].heaps.python, undefined);
});
