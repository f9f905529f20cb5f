import assert from 'node:assert/strict';
import { existsSync, readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { test } from 'node:test';
import { MIB, compile, heapprof, heapprofJson, library, mustRun, profiling, record, recordingsIn, run, scratch, selfOf, start, until } from '../support/harness.mjs';
import { stillClock } from '../support/stepped_clock.mjs';

const scenes = compile('tests/programs/scenes.c');

const info = (recording) => heapprof(['info', recording]).stdout;
const live = (recording, name) => selfOf(heapprofJson(['top', recording, '--metric', 'live']), name);
const programsIn = (folder) => recordingsIn(folder).map((path) => basename(path).split('.')[0]);

for (const [index, [how, state]] of [
  ['exit', /exited.* 3/],
  ['_exit', /exited.* 4/],
  ['exec', /executed another program/],
  ['SIGKILL', /abruptly/],
  ['a crash', /abruptly/],
].entries()) {
  test(`after ${how} the recording is whole, and says how it ended`, () => {
    const { recordings } = record([scenes, 'ends', String(index)], { cwd: scratch() });
    assert.equal(recordings.length, how === 'exec' ? 2 : 1);
    assert.equal(live(recordings[0], 'in_parent'), 20 * MIB);
    assert.match(info(recordings[0]), state);
  });
}

test('an idle process is seen running, with all its samples', async () => {
  const folder = scratch();
  const child = start([scenes, 'idles'], { env: profiling(folder) });
  await until('the program to idle', () => child.output.stdout);
  assert.match(info(folder), /running/);
  assert.equal(live(String(child.pid), 'in_parent'), 20 * MIB);
  child.kill('SIGKILL');
  await child.ended;
  assert.match(info(folder), /abruptly/);
});

test('a process whose main thread has left still has its resident memory, and its libraries found', () => {
  const cwd = scratch();
  compile('tests/hazards/dlopen_origin.plugin.c', ['-shared', '-fPIC'], join(cwd, 'plugin.so'));
  const { recording } = record([scenes, 'main_leaves'], { cwd });
  assert.ok(heapprofJson(['info', recording]).processes[0].resident.total > 64 * MIB);
  assert.ok(heapprofJson(['top', recording, '--focus', '^plugin_work$']).total > 16 * MIB);
});

test("a forked child has its own recording, and inherited blocks stay its parent's", () => {
  const { recording, recordings, pid } = record([scenes, 'forks']);
  const child = recordings.find((path) => path !== recording);
  assert.deepEqual([live(recording, 'in_parent'), live(recording, 'in_child')], [20 * MIB, 0]);
  assert.deepEqual([live(child, 'in_parent'), live(child, 'in_child')], [0, 30 * MIB]);
  assert.match(info(child), new RegExp(`parent.*${pid}`));
});

test('a thousand tiny processes leave no files, but a large or long-lived one does', () => {
  const script = `for i in $(seq 1000); do /bin/true; done; ${scenes} deep 1; LD_PRELOAD=${library} sleep 1.1; :`;
  const { folder, recordings, pid, stderr } = record(['sh', '-c', script], { env: stillClock() });
  assert.equal(stderr, '');
  assert.deepEqual(programsIn(folder), ['scenes', 'sh', 'sleep']);
  assert.match(info(recordings[0]), new RegExp(`parent.*${pid}`));
});

test('the table of descriptors is no wider than without the library', () => {
  const status = 'while read -r name value; do [ "$name" = FDSize: ] && echo "$value"; done </proc/self/status';
  const argv = ['sh', '-c', `${status}; sh -c '${status}; (${status}); :'; :`];
  assert.equal(record(argv).stdout, mustRun(argv).stdout);
});

test('descendants that change folder use the same one, with relative paths too', () => {
  const cwd = scratch();
  const env = { LD_PRELOAD: relative(cwd, library), HEAPPROF_OUT: 'made/on/demand' };
  assert.equal(mustRun(['sh', '-c', `cd /usr/share; ${scenes} deep 1; :`], { cwd, env }).stderr, '');
  assert.deepEqual(programsIn(join(cwd, 'made/on/demand')), ['scenes', 'sh']);
  mustRun(['sh', '-c', `cd /; ${scenes} deep 1; :`], { cwd, env: { LD_PRELOAD: library } });
  assert.deepEqual(programsIn(cwd), ['scenes', 'sh']);
});

test('a tiny descendant that is given a folder of its own gets a recording', () => {
  const own = scratch();
  record(['sh', '-c', `HEAPPROF_OUT=${own} /bin/true; :`]);
  assert.deepEqual(programsIn(own), ['true']);
});

test('a name that is taken, by a file or a link, is never written through', () => {
  const folder = scratch();
  const victim = join(scratch(), 'victim');
  const script = `echo mine > ${folder}/scenes.$$.heapprof; ln -s ${victim} ${folder}/scenes.$$.1.heapprof
    umask 0; LD_PRELOAD=${library} HEAPPROF_OUT=${folder} exec ${scenes} deep 1`;
  const { pid } = mustRun(['sh', '-c', script]);
  assert.equal(readFileSync(join(folder, `scenes.${pid}.heapprof`), 'utf8'), 'mine\n');
  assert.ok(!existsSync(victim));
  assert.equal(statSync(join(folder, `scenes.${pid}.2.heapprof`)).mode & 0o777, 0o600);
});

test('arguments are kept only on request, but for a script', () => {
  const script = join(scratch(), 'job.pl');
  writeFileSync(script, '1;');
  const holds = (argv, text, env) => readFileSync(record(argv, { env }).recording).includes(text);
  assert.ok(holds(['perl', '-w', script, '--password', 'hunter2'], script));
  assert.ok(!holds(['perl', '-w', script, '--password', 'hunter2'], 'hunter2', { TOKEN: 'hunter2' }));
  assert.ok(!holds(['perl', '-e', '$p = "hunter2"'], 'hunter2'));
  assert.ok(!holds([scenes, 'family', 'hunter2'], 'hunter2'));
  assert.ok(holds([scenes, 'family', 'hunter2'], 'hunter2', { HEAPPROF_ARGS: '1' }));
});

test('tags are stored', () => {
  const { recording } = record([scenes, 'deep', '1'], { env: { HEAPPROF_TAGS: 'env=prod, team = search ,' } });
  assert.ok(heapprofJson(['top', recording, '--tag', 'env=prod', '--tag', 'team=search']).total >= 64 * MIB);
});

test('sizes are read in each spelling', () => {
  for (const [text, bytes] of [['4096', 4096], ['512K', 524288], ['2MiB', 2 * MIB], ['1.5m', 1.5 * MIB], ['1 GB', 1024 * MIB], ['auto', 0]]) {
    const { recording } = record(['true'], { env: { HEAPPROF_INTERVAL: text } });
    assert.ok(readFileSync(recording).includes(`interval${String.fromCharCode(String(bytes).length)}${bytes}`), text);
  }
});

test('a bad value gets one line that names it, and the program and its children run on', () => {
  const notAFolder = join(scratch(), 'file');
  writeFileSync(notAFolder, '');
  for (const [name, value] of [
    ...['0', '-5', 'fast', '12Q', '1.5', '99999999999999999999999', 'a\nb'].map((text) => ['HEAPPROF_INTERVAL', text]),
    ['HEAPPROF_MAX_SIZE', '10'],
    ['HEAPPROF_TAGS', 'novalue'],
    ['HEAPPROF_ARGS', 'maybe'],
    ['HEAPPROF_OUT', join(notAFolder, 'below')],
  ]) {
    const temporary = scratch();
    const { status, stdout, stderr, recordings } = record(['sh', '-c', `${scenes} deep 1; echo done; exit 5`], { env: { [name]: value, TMPDIR: temporary } });
    assert.deepEqual([status, stdout, recordings, readdirSync(temporary)], [5, 'done\n', [], []], name);
    assert.match(stderr, new RegExp(`^heapprof: .*${name}.*\n$`));
  }
});

test('a descendant that is given a good value instead is recorded', () => {
  const { folder } = record(['sh', '-c', 'HEAPPROF_INTERVAL=4K /bin/true; :'], { env: { HEAPPROF_INTERVAL: 'fast' } });
  assert.deepEqual(programsIn(folder), ['true']);
});

test('complaining into a closed pipe does not kill the host', () => {
  const script = `pipe(R, W); close R; open STDERR, ">&W"; $ENV{LD_PRELOAD} = "${library}"; exec "true"`;
  assert.equal(run(['perl', '-e', script], { env: { HEAPPROF_INTERVAL: 'fast' } }).status, 0);
});

test('on a terminal, one line names the recording', () => {
  const folder = scratch();
  const { stdout } = mustRun(['script', '-qec', `LD_PRELOAD=${library} HEAPPROF_OUT=${folder} ${scenes} forks`, '/dev/null']);
  assert.match(stdout, new RegExp(`^heapprof: recording to ${folder}/scenes\\.\\d+\\.heapprof\r\n$`));
});
