// The command line, terminals and pipes, output files, and the exports' shapes.
import assert from 'node:assert/strict';
import { lstatSync, readFileSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { command, compile, folded, heapprof, heapprofJson, mustRun, record, run, scratch, start, until } from '../support/harness.mjs';

const ESCAPE = '\x1b';
const { recording } = record([compile('tests/programs/reading/phases.c')], { env: { HEAPPROF_INTERVAL: '1' } });

function saved(name, contents) {
  const path = join(scratch(), name);
  writeFileSync(path, contents);
  return path;
}

// A command that happens to be slow draws its progress, and erases it again.
const ERASED_PROGRESS = new RegExp(`(\\r[^\\r\\n${ESCAPE}]+${ESCAPE}\\[K)+\\r${ESCAPE}\\[K`, 'g');

function onTerminal(line, env = {}, cwd = undefined) {
  const { stdout } = run(['script', '-qec', `stty cols 80; ${command} ${line}`, '/dev/null'], { cwd, env: { TERM: 'xterm', NO_COLOR: '', ...env } });
  return stdout.replace(ERASED_PROGRESS, '');
}

const xpath = (path, query) => mustRun(['xmllint', '--xpath', query, path]).stdout.trim();

test('every command has help with examples, within 80 columns but for those', () => {
  const names = [...heapprof(['--help']).stdout.split('Examples')[0].matchAll(/^ {2}(\w+) /gm)].map((match) => match[1]);
  assert.equal(names.join(' '), 'run attach detach top report export info snapshot diff leaks explain holders live push serve spark prune');
  for (const name of names) {
    const { status, stdout } = heapprof([name, '--help']);
    assert.equal(status, 0);
    assert.match(stdout, new RegExp(`^Usage: heapprof ${name} [^]*\nExamples:\n[^]*heapprof ${name} `));
    const options = stdout.slice(stdout.indexOf('\nOptions:'), stdout.indexOf('\nExamples:'));
    assert.ok(options.split('\n').every((line) => line.length <= 80), name);
  }
  assert.equal(heapprof(['help', 'top']).stdout, heapprof(['top', '-h']).stdout);
  assert.match(heapprof(['--version']).stdout, /^heapprof \d+\.\d+\.\d+\n$/);
});

test('a mistake gets status 2 and the word that was meant', () => {
  for (const [args, advice] of [
    [[], /^Usage/],
    [['tpo'], /Did you mean 'heapprof top'/],
    [['--verison'], /Did you mean 'heapprof --version'/],
    [['-v'], /Did you mean 'heapprof --version'/],
    [['perl', 'job.pl'], /heapprof run perl/],
    [['flamegraph'], /heapprof report/],
    [['diff', recording, '--from', 'end', '--to', 'start', '--metric', 'peak'], /later than --to/],
    [[recording], /heapprof top \//],
    [['top'], /top needs an input/],
    [['top', recording, '--jsno'], /Did you mean --json/],
    [['top', recording, '-json'], /Did you mean --json/],
    [['top', recording, '--json=yes'], /takes no value/],
    [['top', recording, '--metric'], /needs a value/],
    [['top', recording, '--metric', 'peek'], /Did you mean 'peak'/],
    [['top', recording, '--heap', 'maloc'], /Did you mean 'malloc'/],
    [['top', recording, '-n', '-3'], /not a whole number/],
    [['top', recording, '--tag', 'rank'], /not KEY=VALUE/],
    [['top', recording, '--debug-dir', recording], /Not a directory/],
    [['export', recording], /needs --format/],
    [['export', recording, '--format', 'ppof'], /Did you mean 'pprof'/],
    [['report', recording], /needs -o/],
    [['report', recording, '-o', join(scratch(), 'picture.png')], /\.html or \.svg/],
  ]) {
    const { status, stdout, stderr } = heapprof(args);
    assert.deepEqual([status, stdout], [2, ''], args.join(' '));
    assert.match(stderr, advice);
  }
});

test('a terminal gets colour, fitted lines and the next command; NO_COLOR and pipes get no escapes', () => {
  const input = saved('long.folded', `main;${'very_long_name_'.repeat(20)} 5\n`);
  assert.ok(onTerminal(`top ${recording}`).includes(`${ESCAPE}[1;31mspike`));
  const plain = onTerminal(`top ${input}`, { NO_COLOR: '1' });
  assert.ok(!plain.includes(ESCAPE));
  assert.match(plain, /Next:[^]*heapprof report/);
  assert.equal(plain.split('\r\n').find((line) => line.includes('very_long')).length, 80);
  const piped = heapprof(['top', input]);
  assert.ok(piped.stdout.includes('very_long_name_'.repeat(20)) && !piped.stdout.includes(ESCAPE));
  assert.equal(piped.stderr, '');
  assert.match(onTerminal(`export ${recording} --format pprof`), /will not be written to a terminal/);
});

test('each command names next ones, which work and look at the same data', () => {
  const cwd = scratch();
  const selectors = "--ignore 'no such|function' --all-frames";
  for (const line of ['info', 'top', 'explain', 'diff --from start --metric alloc', 'explain --from start', 'snapshot -o moment']) {
    const shown = onTerminal(`${line} ${recording} ${selectors}`, { NO_COLOR: '1' }, cwd);
    const steps = shown.split('Next:\r\n')[1].trim().split('\r\n');
    for (const step of steps) {
      assert.ok(line.startsWith('snapshot') || step.includes(selectors), step);
      mustRun(['sh', '-c', step.replace('LATER', 'moment')], { cwd });
    }
  }
  assert.match(onTerminal(`export ${recording} -o a.pb.gz`, {}, cwd), /^Wrote a\.pb\.gz\. .*go tool pprof a\.pb\.gz/);
  assert.doesNotMatch(onTerminal(`info ${recording} --json`), /Next:/);
  assert.match(onTerminal(`snapshot ${recording} -o /dev/stdout`), /^.*a snapshot is not text/);
});

test('a reader that stops early gets no complaint', () => {
  const input = saved('many.folded', Array.from({ length: 30000 }, (_, i) => `main;function_${i} 1\n`).join(''));
  for (const words of ['top -n 0', 'top --json', 'export -f folded', 'report -f html -o -']) {
    assert.equal(mustRun(['sh', '-c', `'${command}' ${words} '${input}' | head -c 1`]).stderr, '', words);
  }
});

test('the table accounts for the functions that it does not list', () => {
  const input = saved('three.folded', 'a;b 60\na;c 30\na;d 10\n');
  assert.match(heapprof(['top', input, '-n', '1']).stdout, /60 +60\.0% +60 +b\n +40 in 2 more functions/);
  assert.deepEqual(heapprofJson(['top', input, '--sort', 'total', '-n', '2']).functions.map(({ name }) => name), ['a', 'b']);
});

test('recursion counts once in a total', () => {
  const top = heapprofJson(['top', saved('deep.folded', 'main;walk;walk;walk 7\nmain;walk 3\n')]);
  assert.deepEqual(top.functions.map(({ name, self, total }) => [name, self, total]), [['walk', 10, 10], ['main', 0, 10]]);
});

test('a hostile name stays text in the table, the JSON and the SVG', () => {
  const name = `</text><script>alert(1)</script>&]]>${ESCAPE}[2J`;
  const input = saved('hostile.folded', Buffer.concat([Buffer.from(`main;${name}`), Buffer.from([0xff]), Buffer.from(' 9\n')]));
  assert.ok(!heapprof(['top', input]).stdout.includes(ESCAPE));
  assert.equal(heapprofJson(['top', input]).functions[0].name, `${name}\ufffd`);
  const picture = join(scratch(), 'hostile.svg');
  assert.equal(heapprof(['report', input, '-o', picture]).status, 0);
  assert.equal(xpath(picture, 'count(//*[local-name()="script"])'), '0');
  assert.match(xpath(picture, 'string(//*[@class="listed"]/*[@class="name"])'), /^<\/text><script>/);
});

test('the flame graph lists its hogs, colours only them, and draws widths to scale', () => {
  const picture = join(scratch(), 'flame.svg');
  heapprof(['report', saved('shares.folded', 'main;hog 750\nmain;load;second 200\nmain;small 50\n'), '-o', picture]);
  const frame = (name, attribute) => xpath(picture, `string(//*[starts-with(@class,"frame")][starts-with(*,"${name} (")]/*/@${attribute})`);
  assert.deepEqual(xpath(picture, '//*[@class="listed"]/*[@class="name"]/text()').split('\n'), ['hog', 'second']);
  assert.equal(frame('hog', 'fill'), frame('second', 'fill'));
  assert.equal(new Set(['hog', 'load', 'small'].map((name) => frame(name, 'fill'))).size, 3);
  assert.ok(Math.abs(frame('hog', 'width') / frame('main', 'width') - 0.75) < 0.002);
  assert.ok(Number(frame('load', 'x')) >= Number(frame('hog', 'x')) + Number(frame('hog', 'width')));
});

test('folded stacks and speedscope hold the same stacks, and the total of top', () => {
  const stacks = folded([recording]);
  assert.equal(stacks.reduce((sum, { value }) => sum + value, 0), heapprofJson(['top', recording]).total);
  assert.equal(new Set(stacks.map(({ frames }) => frames.join(';'))).size, stacks.length);
  assert.deepEqual(stacks.find(({ value }) => value === 5e6).frames.slice(-2), ['main', 'spike']);
  const { shared, profiles: [profile] } = JSON.parse(heapprof(['export', recording, '--format', 'speedscope']).stdout);
  assert.deepEqual([profile.type, profile.unit], ['sampled', 'bytes']);
  const lines = profile.samples.map((sample, i) => `${sample.map((frame) => shared.frames[frame].name).join(';')} ${profile.weights[i]}`);
  assert.deepEqual(lines.sort(), stacks.map(({ frames, value }) => `${frames.join(';')} ${value}`).sort());
});

const writers = [['export', 'a.folded'], ['export', 'a.pb.gz'], ['export', 'a.speedscope.json'], ['report', 'a.svg'], ['report', 'a.html']];

test('an output replaces an earlier one, and is as private as its recording', () => {
  const folder = scratch();
  for (const [verb, name] of writers) {
    const path = join(folder, name);
    for (let time = 0; time < 2; time++) mustRun([command, verb, recording, '-o', path]);
    assert.equal(statSync(path).mode & 0o777, 0o600, name);
  }
  assert.equal(readdirSync(folder).length, writers.length);
});

test("an output never replaces an input or someone else's file", () => {
  const theirs = { 'a.svg': '<?xml version="1.0"?><svg/>', 'a.html': '<!doctype html>', 'a.speedscope.json': '{}' };
  const input = saved('in.folded', 'a;b 1\n');
  for (const [verb, name] of writers) {
    const contents = theirs[name] ?? 'a year of notes\n';
    const path = saved(name, contents);
    const { status, stderr } = heapprof([verb, input, '-o', path]);
    assert.deepEqual([status, readFileSync(path, 'utf8')], [2, contents]);
    assert.match(stderr, /will not overwrite/);
  }
  assert.match(heapprof(['export', input, '-o', input]).stderr, /will not overwrite an input/);
  assert.equal(heapprof(['export', input, '--format', 'folded', '-o', recording]).status, 2);
});

test('an output goes through a link, into an empty file or down a pipe, and a failure leaves nothing behind', () => {
  const [input, target, folder] = [saved('in.folded', 'a;b 1\n'), saved('empty', ''), scratch()];
  symlinkSync(target, join(folder, 'link.folded'));
  mustRun([command, 'export', input, '-o', join(folder, 'link.folded')]);
  assert.ok(lstatSync(join(folder, 'link.folded')).isSymbolicLink());
  assert.equal(readFileSync(target, 'utf8'), 'a;b 1\n');
  assert.equal(heapprof(['export', input, '-f', 'folded', '-o', '/dev/stdout']).stdout, 'a;b 1\n');

  assert.equal(heapprof(['report', input, '--at', 'never', '-o', join(folder, 'a.svg')]).status, 2);
  const limited = run(['sh', '-c', 'ulimit -f 1; exec "$@"', 'sh', command, 'report', recording, '-o', join(folder, 'a.svg')]);
  assert.match(limited.stderr, /a\.svg: cannot write/);
  assert.deepEqual(readdirSync(folder), ['link.folded']);
  const full = run(['sh', '-c', '"$@" > /dev/full', 'sh', command, 'top', input]);
  assert.deepEqual([full.status, /cannot write: No space/.test(full.stderr)], [2, true]);
});

test('a command that is kept waiting shows its progress, and erases it before its result', async () => {
  const slow = join(scratch(), 'slow');
  mustRun(['mkfifo', slow]);
  const terminal = start(['script', '-qec', `${command} top ${slow}`, '/dev/null'], { env: { TERM: 'xterm', NO_COLOR: '1' } });
  await until('the progress', () => terminal.output.stdout.includes('Reading ('));
  writeFileSync(slow, readFileSync(recording));
  assert.equal((await terminal.ended).status, 0);
  const result = terminal.output.stdout.replace(ERASED_PROGRESS, '');
  assert.match(result, /^phases \(pid \d+\): .* allocated/);
  assert.ok(!result.includes(ESCAPE));
});
