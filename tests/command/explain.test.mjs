import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import test from 'node:test';
import { buildHabits, recordSoon } from '../support/habits.mjs';
import { command, heapprof, heapprofJson, scratch, start } from '../support/harness.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';

const habits = buildHabits();
const HABITS = {
  healthy: 8, holder: 200, churn: 5, append: 1000, spike: 200, fragment: 6000, arenas: 16, 'tidy-at-exit': 0,
  'cut-down': 200,
};
const recordings = Object.fromEntries(await Promise.all(
  Object.entries(HABITS).map(async ([name, size]) => [name, await recordSoon([habits, name, String(size)])])));

const findings = (...args) => heapprofJson(['explain', ...args]).findings;

test('nothing stands out in a healthy program', () => {
  assert.deepEqual(findings(recordings.healthy), []);
  assert.match(heapprof(['explain', recordings.healthy]).stdout, /nothing stands out/);
});

for (const [habit, rule, name, fix] of [
  ['holder', 'hog', 'load', /load on demand/],
  ['tidy-at-exit', 'leak', 'remember', /size limit/],
  ['churn', 'churn', 'temporaries', /reuse the buffer/],
  ['append', 'realloc', 'append', /double it/],
  ['spike', 'peak', 'sort_everything', /smaller batches/],
  ['fragment', 'fragmentation', 'sieve', /malloc_trim/],
  ['arenas', 'arenas', '', /own mallopt/],
]) {
  test(`the ${rule} rule finds its habit, with a cause, a fix and evidence`, () => {
    const all = findings(recordings[habit]);
    const finding = all.find((candidate) => candidate.rule === rule);
    assert.ok(finding, JSON.stringify(all));
    assert.equal(finding.function, name);
    assert.match(finding.fix, fix);
    assert.ok(finding.bottleneck && finding.cause && finding.evidence.length > 0);
    if (name) assert.match(`${finding.file}:${finding.line} ${finding.paths[0].stack.at(-1)}`,
      new RegExp(`habits\\.c:\\d+ ${name}$`));
  });
}

test('a buffer that realloc cuts down is a temporary, and does not grow', () => {
  assert.deepEqual(findings(recordings['cut-down']).map(({ rule, function: name }) => [rule, name]), [['churn', 'cut_down']]);
});

test('looks through the C++ library, and explains the difference between two runs', async () => {
  const server = compileScripted('examples/leaky_server.cpp');
  const [fixed, leaky] = await Promise.all([recordSoon([server, '1.5', 'fixed']), recordSoon([server, '1.5'])]);
  const [finding] = findings('--diff', fixed, leaky, '--metric', 'peak');
  assert.equal(finding.function, 'open_session');
  assert.match(finding.file, /leaky_server\.cpp$/);
  assert.deepEqual(findings('--diff', leaky, leaky, '--metric', 'peak'), []);
  assert.match(heapprof(['explain', '--diff', leaky, fixed, '--metric', 'peak']).stdout, /: nothing grew, and \d functions? shrank\n[^]*open_session shrank by/);
});

test('--metric peak does not cut the run short', () => {
  assert.deepEqual(findings(recordings.spike, '--metric', 'peak'), findings(recordings.spike));
});

test('among several processes, a time says what it counts from', () => {
  const evidence = (rule, ...names) => findings(...names.map((name) => recordings[name])).find((finding) => finding.rule === rule).evidence.join();
  assert.match(evidence('leak', 'tidy-at-exit'), /grew from \d\S* \S+ into the run/);
  assert.match(evidence('leak', 'tidy-at-exit', 'healthy'), /grew from \d\S* \S+ after the first process started/);
  assert.match(evidence('peak', 'spike'), /came \d\S* \S+ into the run/);
});

test('explains the change between two moments', () => {
  assert.equal(findings(recordings['tidy-at-exit'], '--from', 'start', '--to', 'peak')[0].function, 'remember');
});

const KEY = 'key-for-the-mock';

// Runs explain against a mock of the chat completions interface, which calls `respond`.
async function withMock(args, respond) {
  const requests = [];
  const server = createServer(async (request, response) => {
    let body = '';
    for await (const chunk of request) body += chunk;
    requests.push({ url: request.url, authorization: request.headers.authorization, body });
    respond(response);
  });
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  const result = await explainAt(server.address().port, args);
  await new Promise((closed) => server.close(closed));
  return { ...result, requests };
}

async function explainAt(port, args) {
  const env = {
    HEAPPROF_LLM_URL: `http://127.0.0.1:${port}/v1`, HEAPPROF_LLM_MODEL: 'mock', HEAPPROF_LLM_KEY: KEY, no_proxy: '*',
  };
  const child = start([command, 'explain', recordings.holder, ...args], { env });
  const { status } = await child.ended;
  return { status, ...child.output };
}

const answering = (content, reason = 'stop') => (response) => response.end(JSON.stringify({ choices: [{ message: { content }, finish_reason: reason }] }));

test('--llm sends what --dry-run prints, and nothing is sent otherwise', async () => {
  const asked = await withMock(['--llm', '--json'], answering('Load less.'));
  assert.deepEqual(asked.requests.map(({ url, authorization }) => [url, authorization]),
    [['/v1/chat/completions', `Bearer ${KEY}`]]);
  assert.equal(JSON.parse(asked.stdout).llm, 'Load less.');
  const request = JSON.parse(asked.requests[0].body);
  assert.equal(request.model, 'mock');
  assert.match(request.messages.at(-1).content, /load holds/);

  const dry = await withMock(['--llm', '--dry-run'], answering(''));
  assert.deepEqual([JSON.parse(dry.stdout), dry.requests], [request, []]);
  assert.ok(!dry.stdout.includes(KEY));
  assert.deepEqual((await withMock([], answering(''))).requests, []);
});

test("the model's answer cannot steer the terminal or show the key", async () => {
  const { stdout } = await withMock(['--llm'], answering(`one\x1b[2J\x07\ntwo ${KEY}`));
  assert.match(stdout, /one.*\ntwo \*+\n/);
  assert.ok(!stdout.includes('\x1b') && !stdout.includes('\x07'));
});

test('an answer that was cut off says so', async () => {
  assert.match((await withMock(['--llm'], answering('Load le', 'length'))).stdout, /Load le\n\[The server cut the answer off/);
  assert.doesNotMatch((await withMock(['--llm'], answering('Load less.'))).stdout, /cut the answer/);
  assert.equal(JSON.parse((await withMock(['--llm', '--json'], answering('Load', 'content_filter'))).stdout).llm_cut_off, true);
  assert.match((await withMock(['--llm'], answering('', 'length'))).stderr, /was cut off before it answered/);
});

test('names that take a token for each byte still leave room for an answer in 4,000', () => {
  const file = join(scratch(), 'long.folded');
  writeFileSync(file, Array.from({ length: 40 }, (_, i) => `main;f${i}${'9X'.repeat(200)} ${1e9 * 0.5 ** i | 1}\n`).join(''));
  const { content } = JSON.parse(heapprof(['explain', file, '--llm', '--dry-run']).stdout).messages.at(-1);
  assert.match(content, /Leading functions.*\n.* f09X/);
  assert.ok(content.match(/[\dX]/g).length <= 3000, content);
});

test('a failed call still leaves the offline findings', async () => {
  const results = [
    await withMock(['--llm'], (response) => response.writeHead(401).end(`bad key ${KEY}`)),
    await withMock(['--llm'], (response) => response.end('<html>')),
    await withMock(['--llm'], (response) => response.destroy()),
  ];
  for (const { status, stdout, stderr } of results) {
    assert.equal(status, 0);
    assert.match(stdout, /load holds/);
    assert.match(stderr, /The model was not heard/);
    assert.ok(!stderr.includes(KEY));
  }
});

test('--llm without its settings names them', () => {
  const { status, stdout, stderr } = heapprof(['explain', recordings.holder, '--llm']);
  assert.equal(status, 2);
  assert.match(stdout, /load holds/);
  assert.match(stderr, /needs HEAPPROF_LLM_URL/);
});
