// push and serve against more real servers: collectd for StatsD, VictoriaMetrics for the write
// route of InfluxDB 2, and Prometheus.
import assert from 'node:assert/strict';
import { createSocket } from 'node:dgram';
import { writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import test from 'node:test';
import { command, freePort, KIB, mustRun, scratch, start, until } from '../support/harness.mjs';
import { recordCommands, startOnCommand, writeLiveProfile } from '../support/on_command.mjs';

const AWKWARD_NAMES = ['std::map<int, "x">::operator=(a b)', 'back\\slash', 'é'];
const answers = (url) => fetch(url).then((reply) => reply.ok, () => false);

async function freeUdpPort() {
  const socket = createSocket('udp4');
  await new Promise((bound) => socket.bind(0, '127.0.0.1', bound));
  const { port } = socket.address();
  await new Promise((closed) => socket.close(closed));
  return port;
}

test("collectd's StatsD server takes every line, and adds up no gauge", async () => {
  const [folder, port] = [scratch(), await freeUdpPort()];
  writeFileSync(join(folder, 'collectd.conf'), `Hostname "test"
BaseDir "${folder}"
Interval 0.2
LoadPlugin statsd
<Plugin statsd>
  Host "127.0.0.1"
  Port "${port}"
</Plugin>
LoadPlugin csv
<Plugin csv>
  DataDir "stdout"
</Plugin>
`);
  const collectd = start(['stdbuf', '-oL', '/usr/sbin/collectd', '-f', '-C', join(folder, 'collectd.conf')]);
  const gauges = () => new Map([...collectd.output.stdout.matchAll(/statsd\/gauge-(\S+) \S+ [\d.]+:(\S+)\n/g)].map(([, name, value]) => [name, Number(value)]));
  const name = `heapprof.shop.${hostname().replace(/[^\w-]/g, '_')}`;

  const recordings = scratch();
  const program = await startOnCommand({ folder: recordings });
  await program.tell('keep 300');
  const pusher = start([command, 'push', recordings, '--follow', '--every', '50ms', '--statsd', `127.0.0.1:${port}`, '--service', 'shop']);
  const becomes = (figure, value) => until(`${figure} at ${value}`, () => gauges().get(`${name}.${figure}`) === value);
  await becomes('heap.malloc.live_bytes', 300 * KIB);
  await becomes('site.keep.live_objects', 300);
  await becomes('vitals.threads', 1);
  await program.tell('release');
  await program.tell('keep 7');
  await becomes('heap.malloc.live_bytes', 7 * KIB);
  await becomes('heap.malloc.allocated_bytes', 308 * KIB);
  await program.finish();
  await becomes('heap.malloc.allocated_bytes', 0);
  pusher.kill('SIGINT');
  assert.equal((await pusher.ended).status, 0, pusher.output.stderr);
  assert.doesNotMatch(collectd.output.stdout + collectd.output.stderr, /Unable to parse/);
});

test('VictoriaMetrics stores what is written for InfluxDB 2', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  start(['victoria-metrics', `-httpListenAddr=${address}`, `-storageDataPath=${scratch()}`]);
  await until('VictoriaMetrics', () => answers(`${url}/health`));
  const push = (...args) => mustRun([command, 'push', ...args, '--influx', url, '--org', 'acme', '--bucket', 'heap'], { env: { HEAPPROF_PUSH_TOKEN: 'sesame' } });
  const seriesOf = (name, count) => until(name, async () => {
    await fetch(`${url}/internal/force_flush`);
    const text = await (await fetch(`${url}/api/v1/export?match[]=${name}`)).text();
    const series = text.split('\n').filter(Boolean).map((line) => JSON.parse(line));
    return series.length >= count && series;
  });

  const before = Date.now();
  push(recordCommands(['keep 300', 'churn 500'], { env: { HEAPPROF_TAGS: 'zone=a b' } }), '--add-tag', 'env=x=y,z');
  const [{ metric, values, timestamps }] = await seriesOf('heapprof_heap_allocated_bytes', 1);
  assert.deepEqual([metric.heap, metric.service, metric.zone, metric.env, values.at(-1)], ['malloc', 'on_command', 'a b', 'x=y,z', 800 * KIB]);
  assert.ok(timestamps.at(-1) >= before - 1000 && timestamps.at(-1) <= Date.now());

  push(writeLiveProfile(AWKWARD_NAMES.map((name) => [name, 4096])), '--prefix', 'names');
  const sites = await seriesOf('names_site_live_bytes', AWKWARD_NAMES.length + 1);
  assert.deepEqual(sites.map((site) => site.metric.function).sort(), [...AWKWARD_NAMES, '[other]'].sort());
});

test('Prometheus scrapes serve', async () => {
  const file = writeLiveProfile(AWKWARD_NAMES.map((name) => [name, 4096]));
  const server = start([command, 'serve', file, '--listen', ':0']);
  const target = await until('the address', () => server.output.stderr.match(/Serving on http:..(\S+)\/ until/)?.[1]);
  const [folder, address] = [scratch(), `127.0.0.1:${await freePort()}`];
  const job = { job_name: 'heap', scrape_interval: '1s', static_configs: [{ targets: [target] }] };
  writeFileSync(join(folder, 'config.yml'), JSON.stringify({ scrape_configs: [job] }));
  start(['prometheus', `--config.file=${folder}/config.yml`, `--storage.tsdb.path=${folder}/data`, `--web.listen-address=${address}`]);
  await until('Prometheus', () => answers(`http://${address}/-/ready`));
  const sites = await until('a scrape', async () => {
    const { data } = await (await fetch(`http://${address}/api/v1/query?query=heapprof_site_live_bytes`)).json();
    return data.result.length > 0 && data.result;
  });
  assert.deepEqual(
    Object.fromEntries(sites.map(({ metric, value }) => [metric.function, Number(value[1])])),
    { ...Object.fromEntries(AWKWARD_NAMES.map((name) => [name, 4096])), '[other]': 0 },
  );
});
