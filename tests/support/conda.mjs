// Programs from conda-forge, for the slow suites.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { mustRun } from './harness.mjs';

const MINUTE = 60_000;

// Returns a folder in the cache, after installing the packages there unless it has the file `proof`.
export function install(name, packages, proof) {
  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'heapprof-tests', name);
  if (!existsSync(join(prefix, proof))) {
    mustRun(['micromamba', 'create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', ...packages], { timeout: 30 * MINUTE });
  }
  return prefix;
}
