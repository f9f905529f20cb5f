// conda-forge's CPython under heapprof and under memray, against the plain run.
import { join } from 'node:path';
import { install } from '../../tests/support/conda.mjs';
import { root } from '../../tests/support/harness.mjs';
import { launchers, slowdown, usage } from '../profilers.mjs';

export default async function pythonSuite() {
  const python = join(install('memray', ['python=3.13', 'memray'], 'bin/memray'), 'bin/python');
  /** @type {(...options: string[]) => import('../profilers.mjs').Launcher} */
  const memray = (...options) => ([, ...rest], folder) => ({ argv: [python, '-m', 'memray', 'run', '-q', ...options, '-o', join(folder, 'profile'), ...rest], env: {} });
  Object.assign(launchers, { memray: memray(), 'memray with objects': memray('--trace-python-allocators') });
  return ['compile', 'json', 'sql'].map((work) => {
    const argv = [python, join(root, 'bench/programs/python_work.py'), work];
    return {
      'Python 3.13, processor time': work,
      heapprof: slowdown('heapprof', argv, 15, usage),
      target: '1.05',
      memray: slowdown('memray', argv, 3, usage),
      'memray with objects': slowdown('memray with objects', argv, 3, usage),
    };
  });
}
