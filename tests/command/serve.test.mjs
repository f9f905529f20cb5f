import assert from 'node:assert/strict';
import { once } from 'node:events';
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { basename, join } from 'node:path';
import test from 'node:test';
import { heapprof, KIB, mustRun, scratch, until } from '../support/harness.mjs';
import { recordCommands, startOnCommand, writeLiveProfile } from '../support/on_command.mjs';
import { goEnvironment } from '../support/pprof.mjs';
import { decodePprof, sumOf } from '../support/pyroscope.mjs';
import { serve } from '../support/serve.mjs';

// Checks the text with promtool, and returns a function that lists the values of matching lines.
async function scrape(server) {
  const { status, text } = await server.get('/metrics');
  assert.equal(status, 200, text);
  mustRun(['promtool', 'check', 'metrics'], { input: text });
  const lines = text.split('\n').filter((line) => /^\w/.test(line));
  const series = lines.map((line) => line.replace(/ \S+$/, ''));
  assert.equal(new Set(series).size, series.length, 'a series is there twice');
  return (name, part = '') => lines.filter((line) => line.startsWith(`${name}{`) && line.includes(part)).map((line) => Number(line.split(' ').at(-1)));
}

test('the page and the metrics show a running process as it is now', async () => {
  const program = await startOnCommand({ env: { HEAPPROF_TAGS: 'my.zone=a"b\\c,function=f' } });
  const server = await serve([String(program.pid)]);
  assert.match(server.url, /^http:\/\/127\.0\.0\.1:/);
  await program.tell('keep 100');
  assert.deepEqual((await scrape(server))('heapprof_live_bytes', 'my_zone="a\\"b\\\\c"'), [100 * KIB]);
  await program.tell('keep 11');
  const values = await scrape(server);
  assert.deepEqual(values('heapprof_site_live_bytes', ',function="keep"'), [111 * KIB]);
  assert.deepEqual(values('heapprof_allocated_bytes_total', `pid="${program.pid}"`), [112 * KIB]);
  assert.ok(values('heapprof_resident_bytes')[0] > 100 * KIB);

  const page = await server.get('/');
  assert.deepEqual([page.status, page.type], [200, 'text/html; charset=utf-8']);
  assert.ok(page.text.startsWith('<!DOCTYPE html>'));
  await program.tell('keep 1');
  assert.ok((await server.get('/')).text !== page.text);
  await program.finish();
  assert.deepEqual((await scrape(server))('heapprof_process_running'), [0]);
  await server.stop();
});

test("Go's pprof reads both routes from their URLs", async () => {
  const server = await serve([recordCommands(['keep 100', 'churn 700'])]);
  const env = { ...goEnvironment, PPROF_TMPDIR: scratch() };
  const top = (route) => mustRun(['go', 'tool', 'pprof', '-top', '-unit=B', `${server.url}/debug/pprof/${route}`], { env }).stdout;
  assert.match(top('heap'), /Type: inuse_space[^]*\n +102400B .* keep\n/);
  assert.match(top('allocs'), /Type: alloc_space[^]*\n +716800B .* churn\n/);
  await server.stop();
});

test('scrapes of a folder are cumulative at stable addresses, and a restart frees the old heap', async () => {
  const folder = scratch();
  const server = await serve([folder]);
  const allocs = async () => {
    const { type, body } = await server.get('/debug/pprof/allocs');
    assert.equal(type, 'application/octet-stream');
    return decodePprof(body);
  };
  assert.deepEqual((await allocs()).samples, []);
  assert.deepEqual((await scrape(server))('heapprof_live_bytes'), []);
  assert.match((await server.get('/')).text, /no recording yet/);

  const first = await startOnCommand({ folder });
  await first.tell('keep 100');
  const before = await allocs();
  await first.finish();
  const second = await startOnCommand({ folder });
  await second.tell('keep 5');
  const after = await allocs();
  const addresses = (profile) => profile.samples.find((sample) => sample.frames[0] === 'keep').addresses;
  assert.deepEqual(addresses(after), addresses(before));
  assert.ok(addresses(after).every((address) => address > 0n));
  assert.deepEqual([sumOf(after, 'alloc_space', 'keep'), sumOf(after, 'inuse_space', 'keep')], [105 * KIB, 5 * KIB]);
  assert.deepEqual((await scrape(server))('heapprof_live_bytes'), [5 * KIB]);
  await server.stop();
});

test('a process that has ended keeps its history beside one that runs', async () => {
  const folder = scratch();
  const first = await startOnCommand({ folder });
  await first.tell('keep 100');
  await first.tell('release');
  await first.tell('keep 80');
  await first.finish();
  const second = await startOnCommand({ folder });
  await second.tell('keep 5');
  const server = await serve([folder, '--at', 'peak']);
  assert.equal(sumOf(decodePprof((await server.get('/debug/pprof/heap')).body), 'inuse_space', 'keep'), 100 * KIB);
  await server.stop();
});

test('a copied recording makes no series twice, and a damaged one is left out', async () => {
  const folder = scratch();
  copyFileSync(recordCommands(['keep 3'], { folder }), join(folder, 'copy.heapprof'));
  writeFileSync(join(folder, 'bad.heapprof'), 'HEAPPROF and no more');
  const server = await serve([folder]);
  assert.deepEqual((await scrape(server))('heapprof_live_bytes'), [3 * KIB]);
  await server.stop();
});

test('an empty file takes nothing down, and is read once it holds something', async () => {
  const folder = scratch();
  const path = join(folder, 'late.heapprof');
  writeFileSync(path, '');
  const server = await serve([folder]);
  assert.deepEqual((await scrape(server))('heapprof_live_bytes'), []);
  assert.equal((await server.get('/debug/pprof/heap')).status, 200);
  assert.match((await server.get('/')).text, /no recording yet[^]*late.heapprof: the file is empty/);
  copyFileSync(recordCommands(['keep 3']), path);
  assert.deepEqual((await scrape(server))('heapprof_live_bytes'), [3 * KIB]);
  rmSync(path);
  assert.deepEqual((await scrape(server))('heapprof_live_bytes'), []);
  await server.stop();
});

test("a folder of other profilers' files is served, but not beside recordings", async () => {
  const folder = scratch();
  writeLiveProfile([['load', 4096]], join(folder, 'heap'));
  for (const [name, text] of [['README', 'Taken on Monday.\n'], ['empty.heapprof', ''], ['cut.pb.gz', '\x1f'], ['allocs.folded', 'main;parse 100\n']]) writeFileSync(join(folder, name), text);
  const server = await serve([folder]);
  const inUse = async (name) => sumOf(decodePprof((await server.get('/debug/pprof/heap')).body), 'inuse_space', name);
  assert.equal(await inUse('load'), 4096);
  writeLiveProfile([['load', 8192]], join(folder, 'second.pb'));
  assert.equal(await inUse('load'), 3 * 4096);
  assert.equal((await server.get('/')).status, 200);

  recordCommands(['keep 3'], { folder });
  assert.deepEqual([await inUse('load'), await inUse('keep')], [0, 3 * KIB]);
  await server.stop();
  assert.match(server.output.stderr, /cut.pb.gz: [^]*left out, as the folder has recordings/);
  assert.doesNotMatch(server.output.stderr, /README/);
});

test('idle connections give way to those that ask, however many there are', async () => {
  const server = await serve([recordCommands(['keep 3'])], { descriptors: 256 });
  const idle = [];
  for (let i = 0; i < 400; i++) {
    idle.push(connect(new URL(server.url).port, '127.0.0.1').on('error', () => {}));
    await once(idle[i], 'connect');
    if (i % 2) idle[i].write('GET /metrics HTTP/1.1\r\n');
  }
  const { text } = await server.get('/metrics', { signal: AbortSignal.timeout(60_000) });
  assert.match(text, /^heapprof_live_bytes.* 3072$/m);
  await server.stop();
  for (const socket of idle) socket.destroy();
});

test('what has not changed is neither read nor sent again', async () => {
  const folder = scratch();
  recordCommands(['keep 3'], { folder });
  const server = await serve([folder]);
  let { tag } = await server.get('/data');
  const poll = async () => {
    const reply = await server.get('/data', { headers: { 'if-none-match': tag } });
    ({ tag } = reply);
    return reply.status;
  };
  const bytesRead = () => /rchar: (\d+)/.exec(readFileSync(`/proc/${server.pid}/io`, 'utf8'))[1];
  await until('a scrape that reads nothing', async () => {
    const before = bytesRead();
    return (await poll()) === 304 && (await server.get('/metrics')).status === 200 && bytesRead() === before;
  });
  const program = await startOnCommand({ folder });
  await until('new data', async () => (await poll()) === 200);
  await program.finish();
  await server.stop();
});

test('a recording that is followed while its blocks are added and merged reads as a fresh one does', async () => {
  const program = await startOnCommand({ env: { HEAPPROF_MAX_SIZE: '256K' } });
  const server = await serve([program.recording]);
  const figures = (profile) => ['keep', 'churn', 'spread'].flatMap((name) => ['alloc_space', 'inuse_space'].map((column) => sumOf(profile, column, name)));
  const truth = [0, 0, KIB, 0, 0, 0];
  for (let round = 1; round <= 20; round++) {
    if (round % 7 === 0) await program.tell('release');
    for (const line of [`keep ${round}`, `churn ${round % 3 ? 20000 : 1}`, `spread ${10 * round}`]) await program.tell(line);
    const gains = [round, round % 7 ? round : round - truth[1] / KIB, round % 3 ? 20000 : 1, 0, 10 * round, 10 * round];
    gains.forEach((gain, i) => (truth[i] += gain * KIB));
    assert.deepEqual(figures(decodePprof((await server.get('/debug/pprof/allocs')).body)), truth, `round ${round}`);
  }
  await program.finish();
  assert.equal(sumOf(decodePprof((await server.get('/debug/pprof/allocs')).body), 'alloc_space', 'churn'), truth[2]);
  await server.stop();
});

test('a shifting top makes a bounded number of series, and still shows a late leak', async () => {
  const file = join(scratch(), 'heap.pb');
  const write = (size) => writeLiveProfile(Array.from({ length: 40 }, (_, i) => [`site${i}`, size(i)]), file);
  write(() => 4096);
  const server = await serve([file, '--sites', '2']);
  for (let round = 0; round < 15; round++) {
    write((i) => (i >> 1 === round ? 8192 : 4096));
    await server.get('/metrics');
  }
  write((i) => (i === 39 ? 4096000 : 4096));
  const values = await scrape(server);
  assert.deepEqual(values('heapprof_site_live_bytes', 'site39'), [4096000]);
  const sites = values('heapprof_site_live_bytes');
  assert.ok(sites.length <= 2 * 5 + 1);
  assert.equal(sites.reduce((a, b) => a + b), 39 * 4096 + 4096000);
  await server.stop();
});

test('a figure that a file does not hold is left out, and not given as 0', async () => {
  const server = await serve([writeLiveProfile([['load', 4096]])]);
  const values = await scrape(server);
  assert.deepEqual(['live_bytes', 'live_objects', 'allocated_bytes_total'].map((name) => values(`heapprof_${name}`)), [[4096], [], []]);
  await server.stop();
});

test('other host names, methods and paths are refused', async () => {
  const folder = scratch();
  const recording = recordCommands(['keep 1'], { folder });
  writeFileSync(join(folder, 'notes.txt'), 'private');
  const server = await serve([folder, '--allow-host', 'shop.example', '--allow-host', 'till.example:6060']);
  const statusFor = async (host) => (await server.get('/metrics', { headers: { host } })).status;
  for (const host of ['localhost:1234', 'LOCALHOST', '[::1]:80', 'shop.example:6060', 'till.example:6060']) assert.equal(await statusFor(host), 200, host);
  for (const host of ['other.example', 'localhost.example', '127.0.0.1.example', 'localhost@other.example', '[::1']) assert.equal(await statusFor(host), 403, host);
  for (const path of ['/notes.txt', `/${basename(recording)}`, recording, `/..${folder}/notes.txt`, '/metrics/../notes.txt', '/debug/pprof/', `/attach?pid=${server.pid}`, '/holders']) {
    assert.equal((await server.get(path)).status, 404, path);
  }
  assert.equal((await server.get('/metrics', { method: 'POST' })).status, 405);
  assert.equal((await server.get('/debug/pprof/heap?seconds=30')).status, 400);

  const taken = heapprof(['serve', recording, '--listen', new URL(server.url).host]);
  assert.equal(taken.status, 2);
  assert.match(taken.stderr, /already in use/);
  await server.stop();
});

test('bad inputs and options are told before serving', () => {
  const recording = recordCommands(['keep 1']);
  for (const [args, message] of [
    [[join(scratch(), 'missing')], /missing: No such file/],
    [[recording, '--listen', 'localhost:99999'], /not HOST:PORT/],
    [[scratch(), '--focus', '('], /--focus/],
    [['-'], /cannot take a pipe/],
  ]) {
    const { status, stderr } = heapprof(['serve', '--listen', ':0', ...args], { input: '' });
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});
