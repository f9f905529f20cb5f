// Drives tests/programs/on_command.c with every block recorded, so that all figures are exact.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compile, profiling, record, recordingsIn, scratch, start, until } from './harness.mjs';
import { pprofOf } from './pprof.mjs';

export const onCommand = compile('tests/programs/on_command.c');
const exact = { HEAPPROF_INTERVAL: '1' };

// Returns the recording of a run that obeyed the commands and ended.
export function recordCommands(commands, { env = {}, folder = scratch(), program = onCommand } = {}) {
  return record([program], { input: commands.map((line) => `${line}\n`).join(''), env: { ...exact, ...env }, folder }).recording;
}

// Writes another profiler's file from [function, live bytes] pairs, and returns its path.
export function writeLiveProfile(sites, file = join(scratch(), 'heap.pb')) {
  writeFileSync(file, pprofOf(['inuse_space/bytes'], sites.map(([name, bytes]) => [[name, 'main'], [bytes]])));
  return file;
}

// Gives a started child `tell(command)` and `finish()`.
export function obedient(child) {
  let told = 0;
  child.tell = async (line) => {
    child.stdin.write(`${line}\n`);
    told++;
    await until(`the answer to "${line}"`, () => child.output.stdout.length >= told * 'done\n'.length);
  };
  child.finish = () => {
    child.stdin.end();
    return child.ended;
  };
  return child;
}

export async function startOnCommand({ env = {}, folder = scratch() } = {}) {
  const child = obedient(start([onCommand], { env: profiling(folder, { ...exact, ...env }) }));
  await child.tell('churn 1');
  child.folder = folder;
  child.recording = recordingsIn(folder).find((path) => path === join(folder, `on_command.${child.pid}.heapprof`));
  return child;
}

// Runs a command without blocking, for tests that are its server too.
export async function finished(argv, options) {
  const child = start(argv, options);
  return { ...(await child.ended), ...child.output };
}
