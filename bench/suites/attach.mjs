// The pause that attaching causes, and what a malloc/free pair costs during it and after it.
import { attach, detach, ready } from '../../tests/support/attach.mjs';
import { compile, heapprof, profiling, scratch } from '../../tests/support/harness.mjs';

const ROUNDS = 15;

/** @param {number[]} values */
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** @param {string[]} argv */
async function pauseOf(argv) {
  const child = await ready(argv);
  const pauses = Array.from({ length: ROUNDS }, () => {
    const { stderr } = heapprof(['attach', String(child.pid), '-o', scratch()]);
    detach(child.pid);
    const [, number, unit] = stderr.match(/paused for ([\d.]+) (\S+)\./) ?? [];
    return Number(number) * (unit === 's' ? 1000 : unit === 'ms' ? 1 : 0.001);
  });
  child.kill('SIGKILL');
  return `${pauses[0]} at first, then ${median(pauses)}`;
}

/** @param {string} pairs */
async function nanosecondsOfPair(pairs) {
  const children = { plain: await ready([pairs]), preloaded: await ready([pairs], { env: profiling(scratch()) }), attached: await ready([pairs]), detached: await ready([pairs]) };
  attach(children.attached.pid);
  attach(children.detached.pid);
  detach(children.detached.pid);
  for (let round = 0; round < ROUNDS; round++) for (const child of Object.values(children)) await child.ask();
  return Object.entries(children).map(([name, child]) => {
    child.kill('SIGKILL');
    const seconds = child.output.stdout.match(/[\d.]+/g).map(Number);
    return { measure: `ns for a malloc/free pair, ${name}`, heapprof: (Math.min(...seconds) * 100).toFixed(1) };
  });
}

export default async function attachSuite() {
  const pairs = compile('bench/programs/pairs.c', ['-fno-builtin']);
  const hosts = { 'one thread': [pairs], '200 threads': [pairs, '200'], 'Node.js': [process.execPath, '-e', 'console.log("ready"); process.stdin.resume()'] };
  const rows = [];
  for (const [name, argv] of Object.entries(hosts)) rows.push({ measure: `ms of pause, ${name}`, heapprof: await pauseOf(argv), target: '50' });
  return [...rows, ...(await nanosecondsOfPair(pairs))];
}
