// Node.js under heapprof and under its own --heap-prof, against the plain run.
import { join } from 'node:path';
import { library, mustRun, root, scratch, start, until } from '../../tests/support/harness.mjs';
import { withInterval } from '../profilers.mjs';

const SERVER = join(root, 'examples/express-server');
const LOAD_SECONDS = 2;

/** @type {Record<string, () => { node: string[], env: Record<string, string> }>} */
const ways = {
  plain: () => ({ node: [process.execPath], env: {} }),
  heapprof: () => ({ node: [process.execPath], env: { LD_PRELOAD: library, HEAPPROF_OUT: scratch() } }),
  '--heap-prof': () => ({ node: [process.execPath, '--heap-prof', `--heap-prof-dir=${scratch()}`], env: {} }),
};

/** @param {string[]} args */
const milliseconds = (args) => async (/** @type {string} */ way) => {
  const { node, env } = ways[way]();
  const before = performance.now();
  mustRun([...node, ...args], { env });
  return performance.now() - before;
};

/** @param {string} way */
async function timePerRequest(way) {
  const { node, env } = ways[way]();
  const server = start([...node, join(SERVER, 'server.js'), '0'], { env });
  const url = await until('the server', () => server.output.stdout.trim());
  const { stdout } = mustRun([process.execPath, join(SERVER, 'load.js'), String(LOAD_SECONDS), url]);
  server.kill();
  await server.ended;
  return LOAD_SECONDS / parseInt(stdout);
}

/**
 * Each way's median over some rounds, in each of which all run side by side, in turning order.
 * @param {(way: string) => Promise<number>} measure
 * @param {number} rounds
 * @param {(profiled: number, plain: number) => number} compare
 */
async function beside(measure, rounds, compare) {
  const names = Object.keys(ways);
  /** @type {Record<string, number>[]} */
  const results = [];
  for (let round = 0; round < rounds; round++) {
    results.push({});
    for (const index of names.keys()) {
      const name = names[(index + round) % names.length];
      results[round][name] = await measure(name);
    }
  }
  const summary = (/** @type {string} */ name) => withInterval(results.map((result) => compare(result[name], result.plain)));
  return Object.fromEntries(names.slice(1).map((name) => [name, summary(name)]));
}

export default async function nodeSuite() {
  const typescript = join(root, 'node_modules/typescript/lib');
  const check = [join(typescript, 'tsc.js'), '--noEmit', '--typeRoots', scratch(), '--target', 'es2022', join(typescript, 'typescript.d.ts')];
  const ratio = (/** @type {number} */ profiled, /** @type {number} */ plain) => profiled / plain;
  const version = `Node.js ${process.versions.node}`;
  return [
    { measure: `${version}, the TypeScript compiler: time`, ...(await beside(milliseconds(check), 11, ratio)), target: '1.03' },
    { measure: `${version}, the express server: time a request`, ...(await beside(timePerRequest, 11, ratio)), target: '1.03' },
    { measure: `${version}, start-up: ms added`, ...(await beside(milliseconds(['-e', '0']), 61, (a, b) => a - b)), target: '10' },
  ];
}
