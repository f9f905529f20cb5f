// Programs from conda-forge, for the slow suites.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { cache, mustRun } from './harness.mjs';

const MINUTE = 60_000;

// Returns a folder in the cache, after installing the packages there unless it has the file `proof`.
export function install(name, packages, proof) {
  const prefix = join(cache, name);
  if (!existsSync(join(prefix, proof))) {
    mustRun(['micromamba', 'create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', ...packages], { timeout: 30 * MINUTE });
  }
  return prefix;
}
