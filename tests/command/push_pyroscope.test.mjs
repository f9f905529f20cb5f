import assert from 'node:assert/strict';
import { once } from 'node:events';
import { appendFileSync, copyFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import test from 'node:test';
import { command, heapprof, KIB, mustRun, scratch, start, until } from '../support/harness.mjs';
import { finished, obedient, onCommand, recordCommands, startOnCommand, writeLiveProfile } from '../support/on_command.mjs';
import { protobuf } from '../support/pprof.mjs';
import { failure, startPyroscope, sumOf } from '../support/pyroscope.mjs';

const pushLine = (server, args) => [command, 'push', '--pyroscope', server.url, ...args];
const follow = (server, args) => start(pushLine(server, ['--follow', '--every', '50ms', ...args]));

async function push(server, args, { status = 0, env } = {}) {
  const result = await finished(pushLine(server, args), { env });
  assert.equal(result.status, status, result.stderr);
  return result;
}

async function recordHistory() {
  const program = await startOnCommand();
  const started = Date.now();
  let kept = 0;
  await until('the recording to have a history', async () => {
    await program.tell('keep 1');
    return ++kept >= 10 && Date.now() > started + 500;
  });
  await program.finish();
  return { recording: program.recording, kept };
}

test('a recording arrives symbolized, with its service and tags', async (t) => {
  const server = await startPyroscope(t);
  const recording = recordCommands(['keep 300', 'churn 500'], { env: { HEAPPROF_TAGS: 'zone=a' } });
  await push(server, [recording, '--service', 'shop', '--add-tag', 'env=prod']);
  const last = server.profiles().at(-1);
  assert.deepEqual([last.service, last.labels.zone, last.labels.env, last.labels.program], ['shop', 'a', 'prod', 'on_command']);
  assert.deepEqual(last.columns, ['alloc_objects', 'alloc_space', 'inuse_objects', 'inuse_space']);
  assert.deepEqual([server.allocated('keep'), server.allocated('churn')], [300 * KIB, 500 * KIB]);
  assert.deepEqual([server.live('keep'), server.live('churn'), sumOf(last, 'inuse_objects', 'keep')], [300 * KIB, 0, 300]);
});

test('a second push sends nothing, even of a copy, unless asked to', async (t) => {
  const server = await startPyroscope(t);
  const folder = scratch();
  const recording = recordCommands(['keep 10'], { folder });
  await push(server, [recording]);
  const { requests } = server;
  copyFileSync(recording, join(folder, 'copy.heapprof'));
  mustRun([command, 'snapshot', recording, '-o', join(folder, 'snapshot.heapprof')]);
  assert.match((await push(server, [folder])).stderr, /Nothing is new/);
  assert.equal(server.requests, requests);
  await push(server, [recording, '--again']);
  assert.ok(server.requests > requests);
});

test('each server has an account of its own', async (t) => {
  const servers = [await startPyroscope(t), await startPyroscope(t)];
  const recording = recordCommands(['keep 10']);
  for (const server of servers) await push(server, [recording]);
  assert.deepEqual(servers.map((server) => server.allocated('keep')), [10 * KIB, 10 * KIB]);
});

test('pushes of a running process add up, though its binary is lost in between', async (t) => {
  const server = await startPyroscope(t);
  const program = await startOnCommand();
  await program.tell('keep 100');
  await push(server, [String(program.pid)]);
  await program.tell('keep 20');
  await program.tell('release');
  await program.tell('keep 3');
  await program.finish();
  await push(server, [program.recording]);
  assert.deepEqual([server.allocated('keep'), server.live('keep')], [123 * KIB, 3 * KIB]);

  const copy = join(scratch(), 'copy');
  copyFileSync(onCommand, copy);
  const recording = recordCommands(['keep 7'], { program: copy });
  await push(server, [recording]);
  const total = server.allocated();
  rmSync(copy);
  await push(server, [recording]);
  assert.equal(server.allocated(), total);
});

test('following a folder survives an outage and a kill, and finds new processes', async (t) => {
  const server = await startPyroscope(t);
  const folder = scratch();
  const first = follow(server, [folder, '--retries', '0']);
  const program = await startOnCommand({ folder });
  await program.tell('keep 100');
  await until('the first allocations', () => server.allocated('keep') === 100 * KIB);

  server.behaviour = () => ({ status: 503, text: 'no ingester' });
  await program.tell('keep 20');
  await until('the outage to be told', () => first.output.stderr.includes('503: no ingester'));
  first.kill('SIGKILL');
  await first.ended;
  await program.tell('keep 3');
  program.kill('SIGKILL');
  await program.ended;

  server.behaviour = () => undefined;
  const second = follow(server, [folder]);
  recordCommands(['keep 1000'], { folder });
  await until('the rest', () => server.allocated('keep') >= 1123 * KIB);
  second.kill('SIGTERM');
  assert.equal((await second.ended).status, 0, second.output.stderr);
  assert.equal(server.allocated('keep'), 1123 * KIB);
});

test('a stop waits for the reply that is on its way, and sends nothing twice', async (t) => {
  const server = await startPyroscope(t);
  const folder = scratch();
  recordCommands(['keep 10'], { folder });
  const pusher = start(pushLine(server, ['--follow', '--every', '1h', folder]));
  server.behaviour = (request) => void (request === 1 && pusher.kill('SIGTERM'));
  assert.equal((await pusher.ended).status, 0, pusher.output.stderr);
  assert.deepEqual([server.requests, server.allocated('keep')], [1, 10 * KIB]);
});

test('a profile that arrived without an answer counts once after compaction', async (t) => {
  const server = await startPyroscope(t);
  const program = await startOnCommand();
  await program.tell('keep 100');
  server.behaviour = () => 'swallow';
  const doomed = start(pushLine(server, [program.recording, '--every', '1h']));
  await until('the profile', () => server.allocated('keep') > 0);
  assert.match((await push(server, [program.recording], { status: 2 })).stderr, /another heapprof is pushing it/);
  doomed.kill('SIGKILL');
  await doomed.ended;

  server.behaviour = () => undefined;
  await program.tell('keep 11');
  await push(server, [program.recording]);
  assert.equal(server.allocated('keep'), 211 * KIB);
  server.compact();
  assert.equal(server.allocated('keep'), 111 * KIB);
});

test('following a process ends when it does', async (t) => {
  const server = await startPyroscope(t);
  const program = await startOnCommand();
  const pusher = follow(server, [String(program.pid)]);
  await until('a profile', () => server.profiles().length > 0);
  await program.tell('churn 41');
  await program.finish();
  assert.equal((await pusher.ended).status, 0, pusher.output.stderr);
  assert.equal(server.allocated('churn'), 42 * KIB);
});

test('429 is tried again, and a rejection is shown and not tried again', async (t) => {
  const server = await startPyroscope(t);
  server.behaviour = (request) => (request === 1 ? { status: 429 } : undefined);
  await push(server, [recordCommands(['keep 5']), '--every', '1h']);
  assert.deepEqual([server.requests, server.allocated('keep')], [2, 5 * KIB]);

  const recording = recordCommands(['keep 60']);
  server.behaviour = () => ({ status: 422, text: 'invalid_argument: too many\nlabels \x1b[31m' });
  const { stderr } = await push(server, [recording], { status: 2 });
  assert.match(stderr, /answered 422: invalid_argument: too many labels/);
  assert.ok(!stderr.includes('\x1b'));
  assert.equal(server.requests, 3);

  server.behaviour = () => undefined;
  await push(server, [recording]);
  assert.equal(server.allocated('keep'), 65 * KIB);
});

test('a 422 for a rate limit or a missing backend is tried again, and loses no window', async (t) => {
  const server = await startPyroscope(t);
  const refusals = {
    2: failure('resource_exhausted: push rate limit (4.0 MiB) exceeded while adding 1.8 MiB'),
    4: failure('at least 1 live replicas required, could only find 0'),
  };
  server.behaviour = (request) => refusals[request];
  const { recording, kept } = await recordHistory();
  await push(server, [recording, '--every', '50ms']);
  assert.ok(server.requests > 4);
  assert.deepEqual([server.profiles().length, server.allocated('keep')], [server.requests - 2, kept * KIB]);
});

test('a large backlog is paced, and never meets the rate limit, even after a request that was held up', async (t) => {
  const server = await startPyroscope(t);
  server.behaviour = (request) => (request === 1 ? new Promise((done) => { setTimeout(done, 1000); }) : undefined);
  const addresses = Array.from({ length: 1700 }, (_, i) => `0x${i + 1}0`);
  const files = ['a', 'b', 'c'].map((letter) => {
    const file = join(scratch(), `${letter}.heap`);
    writeFileSync(file, [
      '--- symbol', ...addresses.map((address) => `${address} f${address}${letter.repeat(900)}`),
      '--- heap', 'heap_v2/1', ...addresses.map((address) => `@ ${address}\n t*: 1: 100 [0: 0]`), '',
    ].join('\n'));
    return file;
  });
  await push(server, [...files, '--every', '1h', '--retries', '0']);
  assert.ok(server.profiles().reduce((sum, { size }) => sum + size, 0) > 4e6);
  assert.deepEqual([server.rateLimited, server.profiles().length], [0, 3]);
});

test('too many stacks are folded to fit, and keep their total', async (t) => {
  const server = await startPyroscope(t);
  await push(server, [recordCommands(['spread 17000', 'deep 1500']), '--every', '1h']);
  assert.equal(server.allocated('spread') + server.allocated('deep') + server.allocated('[other]'), 17001 * KIB);
  assert.ok(server.allocated('[other]') > 0);
});

test('awkward names and too many tags still make a valid series', async (t) => {
  const server = await startPyroscope(t);
  const program = join(scratch(), 'g++ é');
  copyFileSync(onCommand, program);
  const many = Array.from({ length: 40 }, (_, i) => `k${i}=v`);
  const HEAPPROF_TAGS = ['a.b-c=x{y}&z %41', '__name__=no', 'service_name=no', 'pyroscope_spy=no', 'pid=7', '9=nine', ...many].join(',');
  await push(server, [recordCommands(['keep 1'], { program, env: { HEAPPROF_TAGS } })]);
  const { labels } = server.profiles()[0];
  assert.deepEqual([labels.a_b_c, labels.tag_pid, labels.tag_9], ['x_y_&z %41', '7', 'nine']);
});

test('a backlog arrives as a timeline, in windows that do not overlap', async (t) => {
  const server = await startPyroscope(t);
  const { recording, kept } = await recordHistory();
  await push(server, [recording, '--every', '50ms']);
  const levels = server.profiles().map((profile) => sumOf(profile, 'inuse_space', 'keep'));
  assert.ok(new Set(levels).size >= 3, String(levels));
  assert.deepEqual(levels, [...levels].sort((a, b) => a - b));
  assert.deepEqual([server.requests, server.allocated('keep')], [levels.length, kept * KIB]);
});

test('a profile that is too old for the server is sent as of now', async (t) => {
  const server = await startPyroscope(t);
  const file = writeLiveProfile([['load', 4096000]]);
  appendFileSync(file, protobuf([[9, (Date.now() - 7200e3) * 1e6]]));
  assert.match((await push(server, [file])).stderr, /sent as of now/);
  assert.equal(server.live('load'), 4096000);
});

test("another profiler's file is sent once", async (t) => {
  const server = await startPyroscope(t);
  const file = writeLiveProfile([['load', 4096000], ['parse', 1024000]]);
  for (let i = 0; i < 2; i++) await push(server, [file]);
  assert.deepEqual([server.requests, server.live('load')], [1, 4096000]);
});

test('--tag chooses the processes', async (t) => {
  const server = await startPyroscope(t);
  const folder = scratch();
  recordCommands(['keep 1'], { folder, env: { HEAPPROF_TAGS: 'zone=a' } });
  recordCommands(['keep 20'], { folder, env: { HEAPPROF_TAGS: 'zone=b' } });
  recordCommands(['keep 300'], { folder });
  await push(server, [folder, '--tag', 'zone=b']);
  assert.equal(server.allocated('keep'), 20 * KIB);
  assert.match((await push(server, [folder, '--tag', 'zone=c'], { status: 2 })).stderr, /--add-tag/);
});

test('credentials reach the named server, and no message, file or other server', async (t) => {
  const [server, other] = [await startPyroscope(t), await startPyroscope(t)];
  const folder = scratch();
  const recording = recordCommands(['keep 1'], { folder });
  const file = join(scratch(), 'password');
  writeFileSync(file, '\ufeffopen sesame\r\n\r\n');
  const login = [recording, '--auth-user', '123', '--password-file', file, '--tenant', 'team-a'];

  server.behaviour = () => ({ status: 401, text: 'wrong password "open sesame"' });
  assert.doesNotMatch((await push(server, login, { status: 2 })).stderr, /sesame/);
  server.behaviour = () => ({ status: 401, text: `Basic Auth failed for Basic ${btoa('123:open sesame')}.` });
  assert.match((await push(server, login, { status: 2 })).stderr, /Basic Auth failed for Basic \*+\./);
  server.behaviour = () => ({ status: 307, headers: { location: `${other.url}/ingest` } });
  assert.match((await push(server, login, { status: 2 })).stderr, /Redirects are not followed/);
  assert.deepEqual([server.requests, other.requests], [3, 0]);

  server.behaviour = () => undefined;
  await push(server, login);
  const { headers } = server.profiles()[0];
  assert.deepEqual([headers.authorization, headers['x-scope-orgid']], [`Basic ${btoa('123:open sesame')}`, 'team-a']);
  await push(other, [recording], { env: { HEAPPROF_PUSH_TOKEN: 'sesame' } });
  assert.equal(other.profiles()[0].headers.authorization, 'Bearer sesame');
  const state = join(folder, '.heapprof-push');
  for (const name of readdirSync(state)) assert.ok(!readFileSync(join(state, name)).includes('sesame'));
});

test('https needs a trusted certificate, and one connection serves all processes', async (t) => {
  const [key, cert] = [join(scratch(), 'key.pem'), join(scratch(), 'cert.pem')];
  mustRun(['openssl', 'req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '1',
    '-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1', '-keyout', key, '-out', cert]);
  const server = await startPyroscope(t, { key: readFileSync(key), cert: readFileSync(cert) });
  const folder = scratch();
  const recording = recordCommands(['keep 1'], { folder });
  recordCommands(['keep 20'], { folder });
  const oneTry = [recording, '--retries', '0'];
  assert.match((await push(server, oneTry, { status: 2 })).stderr, /ingest: .*certificate.*\n.*CURL_CA_BUNDLE/);
  assert.match((await push(server, oneTry, { status: 2, env: { CURL_CA_BUNDLE: `${cert}.lost` } })).stderr, /cert\.pem\.lost/);
  assert.equal(server.requests, 0);

  server.connections = 0;
  await push(server, [folder], { env: { CURL_CA_BUNDLE: '', SSL_CERT_FILE: cert } });
  assert.deepEqual([server.allocated('keep'), server.connections], [21 * KIB, 1]);

  const plain = await startPyroscope(t);
  assert.match((await push({ url: plain.url.replace('http', 'https') }, oneTry, { status: 2 })).stderr, /does not speak TLS/);
});

test('a server on loopback is not reached through the proxy', async (t) => {
  const [server, proxy] = [await startPyroscope(t), await startPyroscope(t)];
  await push(server, [recordCommands(['keep 1'])], { env: { http_proxy: proxy.url, no_proxy: '', NO_PROXY: '' } });
  assert.deepEqual([server.allocated('keep'), proxy.connections], [KIB, 0]);
});

test('a damaged account stops the push, and a bad file holds up no other', async (t) => {
  const server = await startPyroscope(t);
  const [folder, state] = [scratch(), join(scratch(), 'a/b')];
  writeFileSync(join(folder, 'a.1.heapprof'), 'HEAPPROF and no more');
  const recording = recordCommands(['keep 2'], { folder });
  assert.match((await push(server, [folder, '--state', state], { status: 2 })).stderr, /a\.1\.heapprof/);
  assert.ok(!existsSync(join(folder, '.heapprof-push')));

  const ledger = join(state, readdirSync(state).find((name) => name !== 'lock'));
  writeFileSync(ledger, readFileSync(ledger).subarray(0, -1));
  assert.match((await push(server, [recording, '--state', state], { status: 2 })).stderr, /damaged/);
  assert.equal(server.allocated('keep'), 2 * KIB);
});

test('bad options are refused by name', async (t) => {
  const recording = recordCommands(['keep 1']);
  // Nothing listens on the near end of a connection, and no other server is given its port.
  const connection = connect(new URL((await startPyroscope(t)).url).port, '127.0.0.1').on('error', () => {});
  await once(connection, 'connect');
  const address = `127.0.0.1:${connection.localPort}`;
  const to = ['--pyroscope', `http://${address}`];
  for (const [args, message] of [
    [[], /needs --pyroscope, --influx or --statsd/],
    [['--pyroscope', address], /not an http or https URL/],
    [['--pyroscope', `http://me:sesame@${address}`], /the URL holds credentials/],
    [[...to, '--statsd', address], /only one server/],
    [[...to, '--service', 'a b'], /not a service name/],
    [[...to, '--tenant', 'a\r\nX-Other: 1'], /--tenant holds a line break/],
    [[...to, '--database', 'x'], /--database goes with --influx/],
    [[...to, '--auth-user', 'me'], /needs a password/],
    [[...to, '--add-tag', 'x'], /not KEY=VALUE/],
    [[...to, '--follow', '--focus', '('], /--focus/],
    [[...to, '--every', '0'], /--every/],
    [[...to, '--retries', '0'], /ingest: cannot connect: Connection refused/],
    [['--statsd', 'localhost'], /not HOST:PORT/],
  ]) {
    const { status, stderr } = heapprof(['push', recording, ...args]);
    assert.equal(status, 2, args.join(' '));
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /sesame/);
  }
});

test("run pushes its program and that one's children, and not the folder's other recordings", async (t) => {
  const server = await startPyroscope(t);
  const folder = scratch();
  recordCommands(['keep 5'], { folder });
  const options = ['-o', folder, '--interval', '1', '--pyroscope', server.url, '--every', '50ms'];
  const run = obedient(start([command, 'run', ...options, 'sh', '-c', `'${onCommand}'; exit 3`]));
  await run.tell('keep 20000');
  await until('a push while it runs', () => server.allocated('keep') === 20000 * KIB);
  await run.tell('keep 40');
  assert.equal((await run.finish()).status, 3, run.output.stderr);
  assert.equal(server.allocated('keep'), 20040 * KIB);
});

test('run hides the secrets from the program, and outlasts a server that never answers', async (t) => {
  const server = await startPyroscope(t);
  server.behaviour = () => 'hang';
  const env = { HEAPPROF_PUSH_TOKEN: 'sesame' };
  const plain = mustRun([command, 'run', '-o', scratch(), 'env'], { env });
  const pushing = await finished([command, 'run', '-o', scratch(), '--pyroscope', server.url, 'env'], { env });
  assert.equal(pushing.status, 0);
  assert.match(pushing.stderr, /not everything was pushed/);
  for (const { stdout } of [plain, pushing]) {
    assert.match(stdout, /HEAPPROF_OUT=/);
    assert.doesNotMatch(stdout, /sesame/);
  }
});
