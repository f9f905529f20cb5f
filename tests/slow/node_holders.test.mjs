// `heapprof holders` on every version of Node.js that it knows, from conda-forge.
import { join } from 'node:path';
import { install } from '../support/conda.mjs';
import { testNodeHolders } from '../support/node_holders_suite.mjs';

for (const version of process.env.NODE_VERSIONS?.split(' ') ?? [18, 20, 22, 24, 26]) {
  testNodeHolders(`Node.js ${version}`, () => join(install(`node${version}`, [`nodejs=${version}`], 'bin/node'), 'bin/node'));
}
