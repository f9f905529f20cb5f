// `heapprof holders` on 6 million JavaScript objects: from outside, and in V8's snapshot beside
// npm's memlab. Then on a snapshot of over 4 GiB. Needs 6 GiB of free memory, and 5 GiB of disk.
import assert from 'node:assert/strict';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, readdirSync, rmSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { MIB, assertNear, cache, command, mustRun, root, scratch, until } from '../../tests/support/harness.mjs';
import { holder, ready } from '../../tests/support/holders.mjs';

const GIB = 1024 * MIB;
const LONG = { timeout: 3_600_000 };
const mebibytes = (bytes) => `${(bytes / MIB).toFixed(0)} MiB`;

function timed(argv, options) {
  const { stdout, stderr } = mustRun(['time', '-f', '%U %S %M', ...argv], { ...LONG, ...options });
  const [user, system, kibibytes] = stderr.trim().split('\n').at(-1).split(' ').map(Number);
  return { stdout, seconds: user + system, memory: 1024 * kibibytes };
}

function holders(input) {
  const result = timed([command, 'holders', String(input), '--json']);
  return { ...result, ...JSON.parse(result.stdout) };
}

// Parses the file and finds its dominators, as each of memlab's analyses does first.
function memlab(snapshot) {
  const cwd = join(cache, 'memlab');
  if (!existsSync(join(cwd, 'node_modules/@memlab/heap-analysis'))) {
    mkdirSync(cwd, { recursive: true });
    mustRun(['npm', 'install', '--prefix', cwd, '--ignore-scripts', '--no-audit', '--no-fund', '@memlab/heap-analysis'], LONG);
  }
  const script = 'require("@memlab/heap-analysis").getFullHeapFromFile(process.argv[1])';
  return timed([process.execPath, '--max-old-space-size=8192', '-e', script, snapshot], { cwd });
}

// V8 would need some 40 GiB to write such a file. Here the stack keeps an array of records, each
// of which has a string, a shape and a prototype.
function writeHugeSnapshot(path, records) {
  const file = openSync(path, 'w');
  const rows = (rowOf) => {
    for (let first = 0; first < records; first += 10_000) {
      writeSync(file, Array.from({ length: 10_000 }, (_, i) => rowOf(first + i)).join(''));
    }
  };
  const meta = {
    node_fields: ['type', 'name', 'id', 'self_size', 'edge_count', 'trace_node_id', 'detachedness'],
    node_types: [['hidden', 'array', 'string', 'object', 'synthetic']],
    edge_fields: ['type', 'name_or_index', 'to_node'],
    edge_types: [['context', 'element', 'property', 'internal']],
  };
  const header = { meta, node_count: 3 + 2 * records, edge_count: 1 + 5 * records };
  writeSync(file, `{"snapshot":${JSON.stringify(header)},\n"nodes":[4,0,1,0,1,0,0\n,3,1,3,32,${records},0,0\n,0,2,5,72,0,0,0\n`);
  rows((i) => `,3,3,${7 + 4 * i},32,3,0,0\n,2,${7 + i},${9 + 4 * i},56,1,0,0\n`);
  writeSync(file, '],\n"edges":[1,1,7\n');
  rows((i) => `,1,${i},${7 * (3 + 2 * i)}\n`);
  rows((i) => `,2,4,${7 * (4 + 2 * i)}\n,2,5,14\n,3,6,14\n,3,6,14\n`);
  writeSync(file, '],\n"strings":["(Stack roots)","Array","system / Map","Record","token","__proto__","map"');
  rows((i) => `,\n"${String(i).padStart(40, 'x')}"`);
  writeSync(file, ']}');
  closeSync(file);
}

const row = (measure, { seconds, memory }, target = '') => ({
  measure, 'processor time': `${seconds.toFixed(1)} s`, memory: mebibytes(memory), target,
});
const statusOf = ({ pid }, key) => 1024 * readFileSync(`/proc/${pid}/status`, 'utf8').match(`${key}:\\s*(\\d+)`)[1];

export default async function nodeHolders() {
  const cwd = scratch();
  const program = join(root, 'tests/programs/holders/many_objects.cjs');
  const child = await ready([process.execPath, '--heapsnapshot-signal=SIGUSR2', program, '6000000'], { cwd }, 600);
  const before = statusOf(child, 'VmRSS');
  const outside = holders(child.pid);
  const rise = statusOf(child, 'VmRSS') - before;

  child.kill('SIGUSR2');
  const name = await until('the snapshot', () => readdirSync(cwd)[0], 600);
  const snapshot = join(cwd, name);
  await until('its end', () => mustRun(['tail', '-c', '3', snapshot]).stdout === '"]}', 1200);
  const peak = statusOf(child, 'VmHWM');
  child.kill('SIGKILL');
  const [ours, theirs, size] = [holders(snapshot), memlab(snapshot), statSync(snapshot).size];
  assertNear(holder(outside, 'sessions').retained, holder(ours, 'sessions').retained, 0.1);

  const records = 28e6;
  writeHugeSnapshot(snapshot, records);
  const [huge, hugeSize] = [holders(snapshot), statSync(snapshot).size];
  rmSync(snapshot);
  assert.equal(huge.holders[0].retained, 32 + 72 + 88 * records);

  const pause = `paused ${((1000 * outside.pause * GIB) / before).toFixed(0)} ms a GiB, grew ${((100 * rise) / before).toFixed(1)}%`;
  const ratios = `${(theirs.seconds / ours.seconds).toFixed(0)} times the time, ${(theirs.memory / ours.memory).toFixed(1)} times the memory`;
  return [
    row(`a process of ${mebibytes(before)} with ${(outside.blocks / 1e6).toFixed(1)} million objects: ${pause}`, outside, '1,000 ms, 10%'),
    row(`its snapshot of ${mebibytes(size)}, for which it grew to ${mebibytes(peak)}`, ours),
    row(`memlab on the same: ${ratios}`, theirs, '10 and 4 times'),
    row(`a made-up snapshot of ${(hugeSize / GIB).toFixed(1)} GiB, with ${(huge.blocks / 1e6).toFixed(0)} million objects`, huge, 'opens'),
  ];
}
