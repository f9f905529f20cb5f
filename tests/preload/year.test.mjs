// What a year in production brings: many children, and ever new names and stacks.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { KIB, MIB, assertNear, compile, folded, heapprof, heapprofJson, library, mustRun, profiling, record, recordingsIn, scratch, selfOf, start, until } from '../support/harness.mjs';
import { stillClock } from '../support/stepped_clock.mjs';

const family = compile('tests/programs/host/family.c');
const STILL = { env: stillClock() };
const leftOut = (recording) => heapprofJson(['info', recording]).processes[0].left_out;
const diskUse = (paths) => paths.reduce((sum, path) => sum + statSync(path).blocks * 512, 0);

test('every living descendant is in the totals, however quiet', async () => {
  const folder = scratch();
  const server = start([family, 'waiting', '30', '6144'], { env: profiling(folder) });
  await until('the workers', () => server.output.stdout);
  const { processes } = heapprofJson(['info', folder, '--all']);
  assert.deepEqual(processes.map(({ state }) => state), Array(32).fill('running'));
  assert.equal(selfOf(heapprofJson(['top', folder, '--metric', 'live']), 'fill_cache'), 30 * 6 * MIB);
  for (const { pid } of processes.slice(0, 3)) assert.equal(heapprofJson(['info', `${pid}`]).processes[0].pid, pid);
  server.stdin.end();
  await server.ended;
});

for (const shell of ['sh', 'bash']) {
  test(`a loop of ${shell} leaves one small file, which counts the commands`, () => {
    const { folder, recording, stderr } = record([shell, '-c', 'i=0; while [ $i -lt 500 ]; do /bin/true; i=$((i + 1)); done'], STILL);
    assert.deepEqual([stderr, readdirSync(folder).length], ['', 1]);
    assert.equal(leftOut(recording).brief.processes, 500);
    assert.match(heapprof(['info', folder]).stdout, /left out +500 descendants that ended within a second/);
  });
}

test('brief commands that are killed leave next to nothing either', () => {
  const { recording, recordings } = record(['bash', '-c', 'for i in {1..100}; do yes | head -1; done'], STILL);
  assert.ok(recordings.length <= 3, `${recordings.length} files`);
  assert.equal(leftOut(recording).brief.processes, 201 - recordings.length);
});

test('brief descendants that add up to something are a warning', () => {
  const { folder, recording } = record([family, 'serial', '100', '100'], STILL);
  assert.deepEqual(leftOut(recording).brief, { processes: 100, alloc: (99 + 64) * 100 * KIB });
  assert.match(heapprof(['top', folder]).stderr, /leave out 100 descendants .*15\.9 MiB/);
});

test('a small finished recording takes 8 KiB at most, and is whole', () => {
  const counting = compile('tests/programs/counting.c');
  for (const argv of [['true'], ['ls', '-l', '/usr'], [counting, '3', '20000']]) {
    const { recording } = record(argv, { env: argv[0] === counting ? { ...STILL.env, HEAPPROF_INTERVAL: '1' } : {} });
    assert.ok(statSync(recording).size <= 8 * KIB && diskUse([recording]) <= 8 * KIB, `${argv}: ${statSync(recording).size} bytes`);
    assert.equal(heapprof(['top', recording]).stderr.includes('recording'), false);
    if (argv[0] === counting) assert.equal(heapprofJson(['top', recording]).total, 20000 * 1000);
  }
});

const FILES = 32;
const SMALL_FOLDER = { HEAPPROF_MAX_FOLDER: `${FILES * 256}K` };

for (const [ending, env, most] of [['serial', SMALL_FOLDER, FILES], ['killed', { HEAPPROF_MAX_FOLDER: '1M' }, 16 * 4]]) {
  test(`a child for each request cannot fill the folder, but the largest is kept (${ending})`, () => {
    const { folder, recording, recordings, stderr } = record([family, ending, '300', '9000'], { env });
    assert.equal(stderr, '');
    assert.ok(recordings.length >= most - 1 && recordings.length <= most + 3, `${recordings.length} files`);
    assert.ok(diskUse(recordings) <= recordings.length * 8 * KIB);
    assert.equal(leftOut(recording).no_room.processes, 301 - recordings.length);
    assert.equal(Math.max(...folded(['--by', 'pid', folder]).map(({ value }) => value)), 64 * 9000 * KIB);
    assert.match(heapprof(['top', folder]).stderr, /leave out \d+ descendants that started when the folder was full[^]*heapprof prune/);
  });
}

test('the bound holds for the folder, however often the server is started', () => {
  const folder = scratch();
  for (let run = 0; run < 10; run++) record([family, 'serial', '8', '9000'], { env: { HEAPPROF_MAX_FOLDER: '1M' }, folder });
  // Each run keeps its first process, and its first child and its last, which stand out.
  assert.ok(recordingsIn(folder).length <= 4 + 10 * 3, `${recordingsIn(folder).length} files`);
});

test('prune keeps the counts for as long as a descendant lives, and deletes a truncated file', async (t) => {
  const folder = scratch();
  const sleeper = Number(record(['sh', '-c', 'sleep 100 >/dev/null 2>&1 & echo $!'], { folder }).stdout);
  t.after(() => process.kill(sleeper, 'SIGKILL'));
  await until('the sleeper', () => recordingsIn(folder).some((path) => basename(path).startsWith('sleep.')));
  writeFileSync(join(folder, 'rotated.1.heapprof'), '');
  const pruned = heapprofJson(['prune', folder, '--keep', '1']);
  assert.deepEqual([pruned.deleted.map(({ file }) => basename(file)), pruned.in_use], [['rotated.1.heapprof'], 2]);
});

test('in a full folder the living are still seen, and nothing that was there is removed', async () => {
  const { folder, recordings } = record([family, 'serial', '100', '9000'], { env: SMALL_FOLDER });
  const server = start([family, 'waiting', '20', '1024'], { env: profiling(folder, SMALL_FOLDER) });
  await until('the workers', () => server.output.stdout);
  assert.equal(heapprofJson(['info', folder, '--all']).processes.filter(({ state }) => state === 'running').length, 22);
  server.stdin.end();
  await server.ended;
  assert.deepEqual(recordings.filter((path) => !recordingsIn(folder).includes(path)), []);
});

test('at the default settings, children leave most of a small disk free', () => {
  const script = 'mount -t tmpfs -o size=2m none "$1"; HEAPPROF_OUT=$1 LD_PRELOAD=$2 "$3" killed 1500 9000; df --output=pcent "$1"';
  const { stdout } = mustRun(['unshare', '--map-root-user', '--mount', 'sh', '-ec', script, 'sh', scratch(), library, family]);
  assert.ok(Number(stdout.match(/(\d+)%/)[1]) <= 55, stdout);
});

test('nothing is created inside a chroot, and the children there are counted', () => {
  const [jail, folder] = [scratch(), scratch()];
  mkdirSync(join(jail, 'tmp'));
  const variables = Object.entries(profiling(folder)).map((pair) => pair.join('='));
  const { stderr } = mustRun(['unshare', '--map-root-user', 'env', ...variables, family, 'jailed', '5', '9000', jail]);
  assert.deepEqual([stderr, readdirSync(jail, { recursive: true })], ['', ['tmp']]);
  const [recording] = recordingsIn(folder);
  assert.equal(selfOf(heapprofJson(['top', recording]), 'fill_cache'), 16 * MIB);
  assert.equal(leftOut(recording).unreachable.processes, 5);
  assert.match(heapprof(['top', folder]).stderr, /leave out 5 descendants that could make no file/);
});

test('nor does a program that is executed there create anything', () => {
  const [jail, folder] = [scratch(), scratch()];
  const script = `cd "$1"; mkdir usr tmp; mount --rbind /usr usr; for d in bin lib lib64; do ln -s usr/$d $d; done; cp "$2" "$3" .
    HEAPPROF_OUT=$4 LD_PRELOAD=/libheapprof.so:$2 /usr/sbin/chroot . /family serial 3 9000 2>/dev/null; find tmp`;
  const { stdout } = mustRun(['unshare', '--map-root-user', '--mount', 'sh', '-ec', script, 'sh', jail, library, family, folder]);
  assert.equal(stdout, 'ok\ntmp\n');
  assert.deepEqual(readdirSync(jail).sort(), ['bin', 'family', 'lib', 'lib64', 'libheapprof.so', 'tmp', 'usr']);
  assert.equal(leftOut(recordingsIn(folder)[0]).unreachable.processes, 1);
  for (const name of ['bin', 'lib', 'lib64']) rmSync(join(jail, name));
});

test('nor does one that has mounted something else over the folder', () => {
  const [folder, inner] = [scratch(), scratch()];
  const script = `unshare --map-root-user --mount sh -c 'mount --bind ${inner} ${folder}; ${family} serial 1 9000'; :`;
  const { recording } = record(['sh', '-c', script], { folder: join(folder, 'out') });
  assert.deepEqual(readdirSync(inner), []);
  assert.ok(leftOut(recording).unreachable.processes > 0);
});

const lateLeak = compile('tests/programs/host/late_leak.c');

for (const [way, note] of [['names', /thread names or label values/], ['labels', /thread names or label values/], ['stacks', /more stacks than/], ['shifting', /more stacks than/]]) {
  test(`a leak that starts after endless ${way} is named, and every reader tells of the limit`, () => {
    const { recording, stderr } = record([lateLeak, way, '30000'], { env: { HEAPPROF_MAX_SIZE: '1M', HEAPPROF_INTERVAL: '1' } });
    assert.equal(stderr, '');
    const live = heapprofJson(['top', recording, '--metric', 'live']);
    assertNear(selfOf(live, 'late_leak'), 1e8, 0.05);
    assertNear(live.total, 1e8, 0.0001);
    if (way === 'names' || way === 'labels') assert.equal(selfOf(heapprofJson(['top', recording]), 'serve'), 30000 * 2 * MIB);
    const output = join(scratch(), 'page.html');
    for (const args of [['top'], ['info'], ['leaks'], ['explain'], ['export', '--format', 'folded'], ['report', '-o', output]]) {
      assert.match(heapprof([...args, recording]).stderr, note, args[0]);
    }
  });
}

test('a leak in JavaScript that starts after endless generated functions is named', () => {
  const script = `for (let i = 0; i < 6000; i++) new Function(\`return function generated\${i}() { return new Array(8000).fill(0); }\`)()();
    const kept = []; function lateLeak() { kept.push(new Array(8000).fill(0)); }
    for (let i = 0; i < 1500; i++) lateLeak();`;
  const { recording } = record([process.execPath, '-e', script], { env: { HEAPPROF_MAX_SIZE: '256K', HEAPPROF_INTERVAL: '32K' } });
  assert.match(heapprof(['top', recording]).stderr, /more stacks than/);
  assertNear(heapprofJson(['top', recording, '--heap', 'js', '--focus', '^lateLeak$']).total, 1500 * 64000, 0.25);
});
