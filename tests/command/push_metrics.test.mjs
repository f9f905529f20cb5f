// push --influx against the real InfluxDB, and push --statsd.
import assert from 'node:assert/strict';
import { createSocket } from 'node:dgram';
import { appendFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { hostname } from 'node:os';
import { join } from 'node:path';
import test from 'node:test';
import { command, heapprof, KIB, scratch, start, until } from '../support/harness.mjs';
import { finished, recordCommands, startOnCommand, writeLiveProfile } from '../support/on_command.mjs';
import { protobuf } from '../support/pprof.mjs';

const login = ['--auth-user', 'admin'];
const env = { HEAPPROF_PUSH_PASSWORD: 'sesame' };

async function push(args, { status = 0, ...options } = {}) {
  const result = await finished([command, 'push', ...args], { env, ...options });
  assert.equal(result.status, status, result.stderr);
  return result;
}

async function startInflux() {
  const folder = scratch();
  const config = join(folder, 'influxdb.conf');
  writeFileSync(config, `reporting-disabled = true
reporting-enabled = false
bind-address = "127.0.0.1:0"
[meta]
dir = "${folder}/meta"
[data]
dir = "${folder}/data"
wal-dir = "${folder}/wal"
[monitor]
store-enabled = false
[http]
bind-address = "127.0.0.1:0"
auth-enabled = true
`);
  const server = start(['influxd', 'run', '-config', config]);
  const url = `http://${await until('the address', () => /Listening on HTTP.* addr=(\S+) /.exec(server.output.stderr)?.[1])}`;
  const influx = { url };
  // Returns the rows as objects.
  influx.query = async (q) => {
    const headers = { authorization: `Basic ${btoa('admin:sesame')}` };
    const reply = await fetch(`${url}/query`, { method: 'POST', headers, body: new URLSearchParams({ db: 'heapprof', epoch: 'ms', q }) });
    const { error, results } = await reply.json();
    assert.equal(error ?? results[0].error, undefined);
    return (results[0].series ?? []).flatMap(({ columns, values }) => values.map((row) => Object.fromEntries(row.map((value, i) => [columns[i], value]))));
  };
  influx.last = async (rest) => (await influx.query(`SELECT * FROM ${rest} ORDER BY time DESC LIMIT 1`))[0];
  await until('InfluxDB', () => fetch(`${url}/ping`).catch(() => false));
  await influx.query("CREATE USER admin WITH PASSWORD 'sesame' WITH ALL PRIVILEGES");
  await influx.query('CREATE DATABASE heapprof');
  return influx;
}

test('InfluxDB 1.x', async (t) => {
  const influx = await startInflux();
  const to = ['--influx', influx.url, ...login];

  await t.test('gives back totals, sites, vital signs and tags', async () => {
    const before = Date.now();
    const recording = recordCommands(['keep 300', 'churn 500'], { env: { HEAPPROF_TAGS: 'zone=a b,time=noon' } });
    await push([recording, ...to, '--prefix', 'one', '--service', 'shop', '--add-tag', 'env=x=y,z']);
    const heap = await influx.last('one_heap');
    assert.deepEqual([heap.live_bytes, heap.live_objects, heap.allocated_bytes, heap.allocated_objects], [300 * KIB, 300, 800 * KIB, 800]);
    assert.deepEqual([heap.heap, heap.service, heap.host, heap.zone, heap.env, heap.tag_time], ['malloc', 'shop', hostname(), 'a b', 'x=y,z', 'noon']);
    assert.ok(heap.time >= before - 1000 && heap.time <= Date.now());
    const churn = await influx.last(`one_site WHERE "function" = 'churn'`);
    assert.deepEqual([churn.live_bytes, churn.allocated_bytes], [0, 500 * KIB]);
    assert.ok((await influx.last('one_vitals')).resident_bytes > 100 * KIB);
  });

  await t.test('keeps C++ names whole, and all but the top sites in one series', async () => {
    const names = ['std::map<int, "x">::operator=(a b)', 'back\\slash', 'é'];
    const small = Array.from({ length: 300 }, (_, i) => [`small${i}`, 4096]);
    const file = writeLiveProfile([...[...names, 'ends\\'].map((name) => [name, 4096000]), ...small]);
    await push([file, ...to, '--prefix', 'two', '--sites', '4']);
    const sites = Object.fromEntries((await influx.query('SELECT * FROM two_site')).map((row) => [row.function, row.live_bytes]));
    assert.deepEqual(sites, { ...Object.fromEntries([...names, 'ends/'].map((name) => [name, 4096000])), '[other]': 300 * 4096 });
  });

  await t.test('follows an idle process, with vital signs from outside, to its last figures', async () => {
    const program = await startOnCommand();
    const pusher = start([command, 'push', program.recording, ...to, '--prefix', 'three', '--follow', '--every', '300ms'], { env });
    await program.tell('keep 50');
    await until('the level', async () => (await influx.last('three_heap'))?.live_bytes === 50 * KIB);
    await until('a rate, which takes two readings', async () => (await influx.last('three_vitals'))?.minor_faults_per_second === 0);
    await program.tell('keep 7');
    program.kill('SIGKILL');
    assert.equal((await pusher.ended).status, 0, pusher.output.stderr);
    assert.equal((await influx.last('three_heap')).live_bytes, 57 * KIB);
  });

  await t.test('tells of a wrong password or database, and loses nothing by it', async () => {
    const args = [recordCommands(['keep 9']), ...to, '--prefix', 'four', '--database', 'my db'];
    assert.match((await push(args, { status: 2, env: { HEAPPROF_PUSH_PASSWORD: 'wrong' } })).stderr, /401/);
    assert.match((await push(args, { status: 2 })).stderr, /database not found[^]*CREATE DATABASE/);
    await influx.query('CREATE DATABASE "my db"');
    await push(args);
    assert.equal((await influx.last('"my db"..four_heap')).live_bytes, 9 * KIB);
    assert.match((await push(args)).stderr, /Nothing is new/);
  });

  await t.test('a profile that is wholly past the retention policy is an error, and stays owed', async () => {
    await influx.query('CREATE DATABASE brief WITH DURATION 1h');
    const file = writeLiveProfile([['load', 4096]]);
    appendFileSync(file, protobuf([[9, (Date.now() - 7200e3) * 1e6]]));
    const args = [file, ...to, '--database', 'brief'];
    assert.match((await push(args, { status: 2 })).stderr, /points beyond retention policy/);
    await influx.query('ALTER RETENTION POLICY autogen ON brief DURATION 1d');
    await push(args);
    assert.equal((await influx.last('brief..heapprof_heap')).live_bytes, 4096);
  });
});

// A stand-in that keeps its requests. `refusal` may give the text of a 422 for one.
async function startWriteServer(t, refusal = () => undefined) {
  const requests = [];
  const server = createServer((request, response) => {
    const seen = { url: new URL(request.url, 'http://localhost'), token: request.headers.authorization, body: '' };
    request.on('data', (data) => (seen.body += data)).on('end', () => {
      requests.push(seen);
      const text = refusal(seen);
      response.writeHead(text ? 422 : 204).end(text || '');
    });
  });
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  t.after(() => server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

test('InfluxDB 2.x gets its own route and a token', async (t) => {
  const { url, requests } = await startWriteServer(t);
  await push([recordCommands(['keep 2']), '--influx', `${url}/influx/`, '--org', 'a&b c', '--bucket', 'heap'], { env: { HEAPPROF_PUSH_TOKEN: 'sesame==' } });
  const [{ url: asked, token, body }] = requests;
  assert.deepEqual([asked.pathname, [...asked.searchParams], token], ['/influx/api/v2/write', [['org', 'a&b c'], ['bucket', 'heap']], 'Token sesame==']);
  assert.match(body, /^heapprof_heap,\S+ live_bytes=2048i,\S+ \d{19}$/m);
});

test('points from before the retention policy do not hold up the newer ones', async (t) => {
  const program = await startOnCommand();
  const started = Date.now();
  await until('a history of several points', () => Date.now() > started + 3100);
  const oldestKept = Date.now() - 100;
  await program.tell('keep 5');
  await program.finish();
  const timesIn = (body) => body.trimEnd().split('\n').map((line) => Number(line.slice(-19, -6)));
  const { url, requests } = await startWriteServer(t, ({ body }) =>
    timesIn(body).some((time) => time < oldestKept) && 'partial write: dropped 4 points outside retention policy of duration 1h0m0s');

  const args = [program.recording, '--influx', url, '--bucket', 'heap'];
  assert.match((await push(args, { env: {} })).stderr, /kept only the points within its retention policy[^]*Pushed 1 process/);
  assert.match(requests.at(-1).body, /^heapprof_heap,\S+ live_bytes=5120i/);
  assert.match((await push(args, { env: {} })).stderr, /Nothing is new/);
});

async function startStatsd(t) {
  const statsd = { gauges: {}, datagrams: [] };
  const socket = createSocket('udp4', (datagram) => {
    statsd.datagrams.push(datagram);
    for (const line of String(datagram).split('\n')) {
      const [, name, value, tags] = line.match(/^([\w.-]+):(\d+(?:\.\d+)?)\|g(?:\|#(.*))?$/);
      statsd.gauges[name] = Number(value);
      statsd.tags = tags;
    }
  });
  await new Promise((bound) => socket.bind(0, '127.0.0.1', bound));
  t.after(() => socket.close());
  statsd.address = `127.0.0.1:${socket.address().port}`;
  return statsd;
}

const host = hostname().replace(/[^\w-]/g, '_');

test('StatsD gets gauges in datagrams that fit a packet', async (t) => {
  const statsd = await startStatsd(t);
  const recording = recordCommands(['keep 300', 'churn 500', 'deep 1'], { env: { PMI_RANK: '3' } });
  await push([recording, '--statsd', statsd.address, '--prefix', 'prod.heap', '--service', 'a:b|c', '--add-tag', 'env=prod']);
  const name = `prod.heap.a_b_c.${host}.rank_3`;
  await until('the vital signs', () => statsd.gauges[`${name}.vitals.resident_bytes`] > 0 && statsd.datagrams.length > 1);
  assert.equal(statsd.gauges[`${name}.heap.malloc.live_bytes`], 301 * KIB);
  assert.equal(statsd.gauges[`${name}.site.churn.allocated_bytes`], 500 * KIB);
  assert.equal(statsd.tags, 'env:prod');
  assert.ok(statsd.datagrams.every((datagram) => datagram.length <= 1432));
});

test("StatsD adds up a service's running workers, and is told 0 when they are gone", async (t) => {
  const statsd = await startStatsd(t);
  const folder = scratch();
  recordCommands(['keep 1000'], { folder });
  const workers = [await startOnCommand({ folder }), await startOnCommand({ folder })];
  await workers[0].tell('keep 30');
  await workers[1].tell('keep 4');
  const pusher = start([command, 'push', folder, '--follow', '--every', '50ms', '--statsd', statsd.address]);
  const becomes = (size) => until(`${size} KiB`, () => statsd.gauges[`heapprof.on_command.${host}.heap.malloc.live_bytes`] === size * KIB);
  await becomes(34);
  await workers[0].finish();
  await becomes(4);
  await workers[1].finish();
  await becomes(0);
  pusher.kill('SIGINT');
  assert.equal((await pusher.ended).status, 0, pusher.output.stderr);
});

test('a StatsD port that nobody listens on is an error', async (t) => {
  const socket = createSocket('udp4');
  await new Promise((bound) => socket.bind(0, '127.0.0.1', bound));
  const address = `127.0.0.1:${socket.address().port}`;
  // Connected to itself, it keeps the port from others, and takes nothing from them.
  await new Promise((connected) => socket.connect(socket.address().port, '127.0.0.1', connected));
  t.after(() => socket.close());
  const { status, stderr } = heapprof(['push', recordCommands(['keep 1']), '--statsd', address]);
  assert.equal(status, 2);
  assert.match(stderr, /Connection refused/);
});
