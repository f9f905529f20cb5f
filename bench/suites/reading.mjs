// The processor time and memory that the command takes on large inputs, and how they grow.
import { join } from 'node:path';
import { command, compile, mustRun, record, scratch } from '../../tests/support/harness.mjs';

const EVERY_BLOCK = { HEAPPROF_INTERVAL: '1', HEAPPROF_MAX_SIZE: '1G' };

// The arguments of dimensions.c, for an input and for one that is four times as large in one way.
const SHAPES = {
  stacks: (scale) => [25_000 * scale, 20, 10, 1],
  depth: (scale) => [25_000, 28 * scale, 10, 1],
  ticks: (scale) => [500, 20, 1000 * scale, 1],
  processes: (scale) => [500, 20, 10, 50 * scale],
};

function measure(name, input) {
  const output = name === 'report' ? ['-o', join(scratch(), 'report.html')] : [];
  const { stderr } = mustRun(['time', '-f', '%U %S %M', command, name, input, ...output]);
  const [user, system, kibibytes] = stderr.trim().split('\n').at(-1).split(' ').map(Number);
  return { seconds: user + system, mebibytes: kibibytes / 1024 };
}

const text = ({ seconds, mebibytes }) => `${seconds.toFixed(2)} s, ${mebibytes.toFixed(0)} MiB`;
const row = (input, cell) => ({ input, ...Object.fromEntries(['top', 'leaks', 'report'].map((name) => [`\`${name}\``, cell(name)])) });
const recorded = (program, args) => record([program, ...args.map(String)], { env: EVERY_BLOCK, timeout: 600_000 }).folder;

export default async function reading() {
  const million = recorded(compile('tests/programs/reading/many_stacks.c'), [1_000_000, 20]);
  const rows = [row('1,000,000 stacks, 20 rounds', (name) => text(measure(name, million)))];

  const dimensions = compile('bench/programs/dimensions.c');
  for (const [dimension, shape] of Object.entries(SHAPES)) {
    const inputs = [1, 4].map((scale) => recorded(dimensions, shape(scale)));
    rows.push(
      row(`4 times the ${dimension}`, (name) => {
        const [small, large] = inputs.map((input) => measure(name, input));
        return `${(large.seconds / small.seconds).toFixed(1)} times as long: ${text(large)}`;
      }),
    );
  }
  return rows;
}
