// Every version of Node.js that the library knows, from conda-forge.
import { join } from 'node:path';
import { install } from '../support/conda.mjs';
import { testNode } from '../support/node_suite.mjs';

for (const version of process.env.NODE_VERSIONS?.split(' ') ?? [18, 20, 22, 24, 26]) {
  testNode(`Node.js ${version}`, () => join(install(`node${version}`, [`nodejs=${version}`], 'bin/node'), 'bin/node'));
}
