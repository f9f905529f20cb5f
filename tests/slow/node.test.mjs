// Every version of Node.js that the library knows, from conda-forge.
import { join } from 'node:path';
import { test } from 'node:test';
import { checkNodeGarbage, checkNodeHeapLimit, checkWebAssemblyGrowth } from '../support/collector_suite.mjs';
import { install } from '../support/conda.mjs';
import { testNode } from '../support/node_suite.mjs';

for (const version of process.env.NODE_VERSIONS?.split(' ') ?? [18, 20, 22, 24, 26]) {
  testNode(`Node.js ${version}`, () => join(install(`node${version}`, [`nodejs=${version}`], 'bin/node'), 'bin/node'));
}

for (const version of process.env.NODE_VERSIONS?.split(' ') ?? [18, 20, 22, 24, 26]) {
  const node = () => join(install(`node${version}`, [`nodejs=${version}`], 'bin/node'), 'bin/node');
  test(`Node.js ${version}: the heap's limit is the one that was set`, () => checkNodeHeapLimit(node()));
  test(`Node.js ${version}: it collects its garbage when asked`, () => checkNodeGarbage(node()));
  test(`Node.js ${version}: a WebAssembly memory that grows is a leak`, () => checkWebAssemblyGrowth(node()));
}
