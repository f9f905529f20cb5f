// Builds the programs of tests/hazards/. Each passes if it prints "ok" and exits with 0.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { mustRun, root } from './harness.mjs';

const folder = join(root, 'tests/hazards');

export const hazardSources = readdirSync(folder).filter((name) => /^\w+\.(c|cpp)$/.test(name));

export function buildHazard(source, into, { cc = 'cc', cxx = 'c++', extra = [] } = {}) {
  const name = source.replace(/\..*/, '');
  const build = (file, ...flags) => {
    const own = readFileSync(join(folder, file), 'utf8').match(/^ \* Flags: (.*?)( \*\/)?$/m)?.[1].split(' ') ?? [];
    mustRun([file.endsWith('.cpp') ? cxx : cc, '-O2', '-g', '-pthread', join(folder, file), ...own, ...extra, ...flags]);
  };
  for (const plugin of [`${name}.plugin`, `${name}_b.plugin`]) {
    if (existsSync(join(folder, `${plugin}.c`))) build(`${plugin}.c`, '-shared', '-fPIC', '-o', join(into, `${plugin}.so`));
  }
  build(source, '-rdynamic', '-Wl,-rpath,$ORIGIN', '-o', join(into, name));
  return join(into, name);
}
