// Whether a profiler is right, and whether it is harmless.
import { compile, heapprofJson, mustRun, run, scratch, selfOf } from '../../tests/support/harness.mjs';
import { buildHazard, hazardSources } from '../../tests/support/hazards.mjs';
import { PROFILERS, launchers, timed } from '../profilers.mjs';

const HANG_SECONDS = 10;

/** The worst relative error in allocated bytes among known_sites' functions. @param {string} name */
function worstError(name) {
  // heapprof reads jemalloc's dumps, and unbiases them as jeprof does.
  const { stdout, files } = timed(name, [compile('tests/workloads/known_sites.c')]);
  const top = heapprofJson(['top', '--metric', 'alloc', ...files]);
  const errors = stdout.trim().split('\n').map((line) => line.split(' ')).map(([site, bytes]) => Math.abs(selfOf(top, site) / Number(bytes) - 1));
  return `${(Math.max(...errors) * 100).toFixed(1)}%`;
}

/** @type {(name: string, program: string) => boolean} */
function passes(name, program) {
  const folder = scratch();
  const { argv, env } = launchers[name]([program], folder);
  const settings = Object.entries({ ...env, TMPDIR: folder }).map((pair) => pair.join('='));
  // Into a file, and timeout kills the whole group: a hung child would keep a pipe open.
  const script = `timeout -s KILL ${HANG_SECONDS} env "$@" >out 2>/dev/null </dev/null`;
  const { status } = run(['sh', '-c', script, 'sh', ...settings, ...argv], { cwd: folder });
  return status === 0 && /^ok$/m.test(mustRun(['cat', 'out'], { cwd: folder }).stdout);
}

export default async function trustSuite() {
  const folder = scratch();
  const hazards = hazardSources.map((source) => buildHazard(source, folder));
  const passed = (/** @type {string} */ name) => `${hazards.filter((program) => passes(name, program)).length} of ${hazards.length}`;
  return [
    { measure: 'hazards passed', ...Object.fromEntries(PROFILERS.map((name) => [name, passed(name)])) },
    { measure: 'worst error among seven sites of 0.25 to 7 GiB', heapprof: worstError('heapprof'), 'jemalloc prof': worstError('jemalloc prof') },
  ];
}
