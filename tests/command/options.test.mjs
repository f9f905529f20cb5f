// Goes through the option tables: whatever a command takes has an effect, and the rest is refused.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { command, heapprof, heapprofJson, profiling, recordingsIn, scratch, start, until } from '../support/harness.mjs';
import { readCommands } from '../support/help.mjs';
import { compileScripted, startingAt } from '../support/scripted_clock.mjs';

const commands = readCommands();
const program = compileScripted('tests/programs/reading/every_option.c');
const [fleet, sysroot, cwd] = [scratch(), scratch(), scratch()];
await Promise.all([0, 1].map((rank) => start([program], { env: profiling(fleet, { HEAPPROF_INTERVAL: '1', HEAPPROF_TAGS: `rank=${rank}`, ...startingAt(0) }) }).ended));
const [recording] = recordingsIn(fleet);

// Only --debug-dir or --sysroot finds the program.
const moved = join(sysroot, program);
mkdirSync(dirname(moved), { recursive: true });
renameSync(program, moved);
writeFileSync(join(cwd, 'suppressions'), 'leak:leak_in_main\n');

let received = '';
const server = createServer((request, response) => {
  const hash = createHash('sha1');
  request.on('data', (data) => hash.update(data)).on('end', () => {
    received += `${request.url} ${hash.digest('hex')}\n`;
    response.writeHead(request.url.includes('/write') ? 204 : 200).end();
  });
});
await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
after(() => server.close());
const url = `http://127.0.0.1:${server.address().port}`;

// Each way of using a command that reads inputs.
const USES = {
  top: [[]],
  report: [['-o', 'out.html'], ['-o', 'out.svg']],
  export: [['-f', 'folded'], ['-o', 'out.pb.gz']],
  info: [[]],
  snapshot: [['-o', 'out.snapshot']],
  diff: [['--from', '10%'], ['--from', '10%', '--json']],
  leaks: [[]],
  explain: [[], ['--from', '10%']],
  live: [[]],
  push: [['--again', '--pyroscope', url], ['--again', '--influx', url]],
  serve: [['--listen', '127.0.0.1:0']],
};

// Values that make a difference to this run. An option with choices is tried with each of them.
const VALUES = {
  heap: 'mmap', at: '30%', focus: 'in_worker', ignore: 'in_main', thread: 'worker', tag: 'rank=1', by: 'thread',
  'debug-dir': dirname(moved), sysroot, limit: '1', from: '40%', to: '30%', output: 'other.svg', 'fail-above': '1',
  suppress: 'suppressions', sites: '1', service: 'shop', 'add-tag': 'a=b', every: '100ms', prefix: 'p', database: 'd',
  bucket: 'b',
};

// These need more than this run can offer, and have tests of their own.
const TESTED_ELSEWHERE = [
  'help', 'all-frames', 'blame', 'all', 'llm', 'diff', 'delay', 'follow', 'again', 'retries', 'state', 'pyroscope', 'influx', 'statsd',
  'tenant', 'org', 'auth-user', 'password-file', 'token-file', 'listen', 'allow-host', 'own', 'not-own', 'dump-dir',
];

// One way of using a command is enough for these.
const FILTERS = ['heap', 'focus', 'ignore', 'thread', 'tag', 'debug-dir', 'sysroot'];

// These ask for what the result is anyway. InfluxDB's --every tells a later push from a backlog.
const ALREADY_SO = ['leaks --metric', 'explain --metric', 'live --ascii', 'report -o out.svg --no-source', `push --again --influx ${url} --every`];

async function served(child) {
  const address = await until('the server', () => child.exitCode !== null || child.output.stderr.match(/Serving on (http\S+)/)?.[1]);
  if (address === true) return '';
  const pages = await Promise.all(['/', '/metrics'].map(async (path) => (await fetch(new URL(path, address))).text()));
  child.kill('SIGTERM');
  // The edition is the time at which the page was packed.
  return pages.join('').replace(/ data-edition='[^']*'/, '');
}

// All that a command line gives, or null if it is refused.
async function outcome(name, words) {
  received = '';
  const finds = words.some((word) => ['--debug-dir', '--sysroot', '--unfound'].includes(word)) ? [] : ['--debug-dir', dirname(moved)];
  const child = start([command, name, fleet, ...finds, ...words.filter((word) => word !== '--unfound')], { cwd });
  let result = name === 'serve' ? await served(child) : '';
  const { status } = await child.ended;
  assert.ok([0, 1, 2].includes(status), child.output.stderr);
  for (const file of ['out.html', 'out.svg', 'out.pb.gz', 'out.snapshot', 'other.svg'].filter((one) => existsSync(join(cwd, one)))) {
    result += file + readFileSync(join(cwd, file), 'latin1');
    rmSync(join(cwd, file));
  }
  return status === 2 ? null : [status, child.output.stdout, result, received].join('\n');
}

async function isIgnored(name, use, option, plain) {
  // info shows no names, and so needs them only to match them.
  const words = option.name.match(/debug-dir|sysroot/) ? [...use, '--unfound', '--ignore', 'in_main'] : use;
  const before = words === use ? plain : await outcome(name, words);
  const values = option.choices.length > 0 ? option.choices.toReversed() : [VALUES[option.name]];
  assert.ok(!option.argument || values[0], `VALUES lacks --${option.name}`);
  for (const value of values) {
    if ((await outcome(name, [...words, `--${option.name}`, ...(option.argument ? [value] : [])])) !== before) return false;
  }
  return true;
}

for (const { name, options } of commands.filter(({ readsInputs }) => readsInputs)) {
  test(`each option of ${name} changes its result or is refused`, async () => {
    const ignored = [];
    for (const use of USES[name]) {
      const plain = await outcome(name, use);
      assert.ok(plain && plain === (await outcome(name, use)), `${name} ${use.join(' ')} must give one result twice`);
      for (const option of options.filter((one) => use === USES[name][0] || !FILTERS.includes(one.name))) {
        const line = [name, ...use, `--${option.name}`].join(' ');
        const exempt = TESTED_ELSEWHERE.includes(option.name) || ALREADY_SO.includes(line) || (!option.argument && use.includes(`--${option.name}`));
        if (!exempt && (await isIgnored(name, use, option, plain))) ignored.push(line);
      }
    }
    assert.deepEqual(ignored, []);
  });
}

function assertRefused(words, pattern) {
  const { status, stdout, stderr } = heapprof(words, { cwd });
  assert.deepEqual([status, stdout], [2, ''], words.join(' '));
  assert.match(stderr, pattern, words.join(' '));
}

test('an option is refused without what it needs, with what it excludes, and with a value that is no choice', () => {
  for (const { name, options } of commands) {
    const given = (wanted) => {
      const { argument, choices } = options.find((option) => option.name === wanted);
      return [`--${wanted}`, ...(argument ? [choices[0] ?? '1'] : [])];
    };
    for (const option of options) {
      if (option.needs.length > 0) assertRefused([name, ...given(option.name)], new RegExp(`--${option.name} (needs|goes with) --${option.needs[0]}`));
      if (option.choices.length > 0) assertRefused([name, `--${option.name}=none`], new RegExp(`The choices are: ${option.choices.join(', ')}\\.`));
      for (const other of option.excludes) assertRefused([name, ...given(option.name), ...given(other)], /cannot go with/);
    }
  }
});

test('the heaps that are completed are those that are taken', () => {
  const { suggestions } = commands.find(({ name }) => name === 'top').options.find(({ name }) => name === 'heap');
  assertRefused(['top', recording, '--heap', 'none'], new RegExp(`The choices are: ${suggestions.join(', ')}\\.`));
});

test('no option cancels another in silence', () => {
  assertRefused(['diff', recording, '--at', '50%', '--to', 'end'], /--at cannot go with --to/);
  assertRefused(['explain', '--diff', recording, recording, '--at', '50%', '--from', 'start', '--to', 'end'], /--at cannot go with --to/);
  assertRefused(['explain', recording, '--metric', 'alloc-count'], /needs --diff/);
  assertRefused(['info', recording, '--by', 'rank'], /would change nothing/);
  assertRefused(['push', recording, '--statsd', url.slice('http://'.length), '--every', '1s'], /needs --follow/);
  assertRefused(['push', recording, '--influx', `${url}/?bucket=b`, '--database', 'd'], /--database for InfluxDB 1/);
  const { stdout, stderr } = heapprof(['top', recording, '--sysroot', sysroot, '--json', '--metric', 'peak', '--metric', 'live']);
  assert.equal(JSON.parse(stdout).metric, 'live');
  assert.match(stderr, /--metric is given more than once/);
});

test('every pattern counts when one is repeated', () => {
  const leaves = (...words) => heapprofJson(['top', recording, '--sysroot', sysroot, ...words]).functions.filter(({ self }) => self > 1e6).map(({ name }) => name);
  assert.deepEqual(leaves('--ignore', 'in_main', '--ignore', 'spike'), ['leak_in_worker']);
  assert.deepEqual(leaves('--focus', 'in_main', '--focus', 'spike'), ['spike', 'leak_in_main']);
});
