// How long the command takes on large inputs.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { command, compile, mustRun, record, scratch } from '../../tests/support/harness.mjs';

const EVERY_BLOCK = { HEAPPROF_INTERVAL: '1', HEAPPROF_MAX_SIZE: '1G' };

// The best of a few runs, with its largest resident size.
function measure(args, runs) {
  const results = Array.from({ length: runs }, () => {
    const { stderr } = mustRun(['time', '-f', '%e %M', command, ...args]);
    const [seconds, kibibytes] = stderr.trim().split('\n').at(-1).split(' ').map(Number);
    return { seconds, megabytes: (kibibytes * 1024) / 1e6 };
  });
  return results.sort((a, b) => a.seconds - b.seconds)[0];
}

const text = ({ seconds, megabytes }) => `${seconds.toFixed(2)} s, ${megabytes.toFixed(0)} MB`;

export default async function reading() {
  const program = compile('tests/programs/reading/many_stacks.c');
  const recordingOf = (...args) => record([program, ...args], { env: EVERY_BLOCK }).recording;
  const small = measure(['top', recordingOf('100000')], 3);
  const large = measure(['top', recordingOf('1000000')], 1);

  const [one, fleet] = [recordingOf('200', '20'), scratch()];
  for (let i = 0; i < 1000; i++) copyFileSync(one, join(fleet, `copy.${i}.heapprof`));
  const merged = measure(['top', fleet], 2);

  return [
    { measure: '`top` on 100,000 stacks', value: text(small), target: '1 s' },
    {
      measure: '`top` on 1,000,000 stacks',
      value: `${text(large)} (${(large.seconds / small.seconds).toFixed(1)} times as long)`,
      target: 'linear',
    },
    { measure: '`top` on 1,000 recordings of 200 stacks and 20 rounds', value: text(merged), target: '5 s, 500 MB' },
  ];
}
