// Attaching, at length: many rounds, every hazard, every moment of death, and real servers under load.
import assert from 'node:assert/strict';
import { chmodSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { assertEndsWell, attach, childrenOf, detach, killTracerAt, meanwhile, plugin, procFile, program, ready, round } from '../support/attach.mjs';
import { MIB, assertNear, freePort, heapprof, heapprofJson, mustRun, profiling, root, run, scratch, start, until } from '../support/harness.mjs';
import { buildHazard, hazardSources } from '../support/hazards.mjs';
import { systemJdk } from '../support/java.mjs';

const range = (count) => Array.from({ length: count }, (_, i) => i + 1);
const mappedMib = (pid) => Number(procFile(pid, 'status').match(/^VmData:\s+(\d+)/m)[1]) / 1024;

test('1,000 rounds leave a program that allocates, forks and opens libraries working, and no larger', async () => {
  const [child, folder] = [await ready([program('restless'), plugin()], { env: { MALLOC_ARENA_MAX: '2' } }), join(scratch(), 'out')];
  let early;
  for (const number of range(1000)) {
    await round(child.pid, number % 10 ? [] : ['--interval', '1'], folder);
    if (number % 100 === 0) assert.doesNotMatch(heapprof(['info', folder]).stderr, /damaged|cut short|dropped/);
    rmSync(folder, { recursive: true, maxRetries: 3 });
    if (number === 100) early = mappedMib(child.pid);
  }
  assert.ok(mappedMib(child.pid) - early < 12, `from ${early} to ${mappedMib(child.pid)} MiB`);
  await assertEndsWell(child);
});

test('the process survives the death of the tracer at every step', async () => {
  const steps = range(1000).filter((step) => step < 40 || step % 3 === 0);
  const deaths = await killTracerAt(program('waits'), 'poll', steps);
  assert.ok(deaths > 60 && deaths < steps.length, `${deaths} deaths`);
});

describe('each hazard passes, attached to before its main and then in the middle of its work', () => {
  const [gate, programs] = [program('at_the_gate', ['-shared', '-fPIC']), scratch()];
  for (const source of hazardSources) {
    test(source, async () => {
      const hazard = buildHazard(source, programs);
      for (const isEarly of [true, false]) {
        const [folder, temporary] = [scratch(), scratch()];
        chmodSync(temporary, 0o1777);
        const child = await ready([hazard], { cwd: programs, env: { LD_PRELOAD: gate, TMPDIR: temporary } });
        if (isEarly) attach(child.pid, [], folder);
        child.stdin.end();
        // It may end, or be refused, at any point.
        if (!isEarly) for (const args of [['attach', child.pid, '-o', folder], ['detach', child.pid]]) await meanwhile(...args);
        assert.deepEqual([await child.ended, child.output.stdout], [{ status: 0, signal: null }, 'ok\n'], child.output.stderr);
        if (isEarly) assert.doesNotMatch(heapprof(['info', folder]).stderr, /damaged|cut short/);
      }
    });
  }
});

// Keeps eight requests in flight until it is stopped. Any that fails, fails the test.
function load(port, body) {
  const agent = new Agent({ keepAlive: true });
  const options = { agent, port, host: '127.0.0.1', method: 'POST', headers: { 'content-type': 'application/json' } };
  const post = () => new Promise((answered, failed) => request(options, (response) => response.resume().on('end', () => answered(response.statusCode))).on('error', failed).end(body));
  const state = { answered: 0, isOver: false };
  const clients = Promise.all(range(8).map(async () => {
    for (; !state.isOver; state.answered++) assert.equal(await post(), 200);
  }));
  return {
    more(count) {
      const goal = state.answered + count;
      return Promise.race([clients, until('answers', () => state.answered >= goal)]);
    },
    async stop() {
      state.isOver = true;
      await clients.finally(() => agent.destroy());
    },
  };
}

// Three rounds, with the load's progress inside each. Returns the last one's folder.
async function roundsUnder(progress, pid) {
  let folder;
  for (let i = 0; i < 3; i++) {
    await progress();
    const attached = await meanwhile('attach', pid, '-o', (folder = scratch()), '--interval', '32K');
    assert.equal(attached.status, 0, attached.stderr);
    await progress();
    const detached = await meanwhile('detach', pid);
    assert.equal(detached.status, 0, detached.stderr);
  }
  await progress();
  return folder;
}

const ORDER = JSON.stringify({ items: range(150).map((count) => ({ name: `item ${count}`, count })) });

async function serve(argv, port, pidOf = (server) => server.pid) {
  const server = start(argv);
  await until('the server', () => fetch(`http://127.0.0.1:${port}/collect`).catch(() => false));
  const clients = load(port, ORDER);
  const folder = await roundsUnder(() => clients.more(400), pidOf(server));
  await clients.stop();
  server.kill('SIGTERM');
  await server.ended;
  assert.doesNotMatch(server.output.stderr, /heapprof/);
  return folder;
}

const names = (folder, ...options) => heapprofJson(['top', folder, '-n', '1000', ...options]).functions.map(({ name }) => name);
const services = join(root, 'tests/programs/services');

test('express answers every request', async () => {
  const port = await freePort();
  const folder = await serve([process.execPath, join(services, 'express_history.cjs'), String(port)], port);
  assert.ok(names(folder, '--heap', 'js').includes('rememberOrder'));
});

test('Jetty answers every request', async () => {
  const jars = ['jetty9-server', 'jetty9-http', 'jetty9-io', 'jetty9-util', 'servlet-api', 'jackson-core', 'jackson-databind', 'jackson-annotations', 'netty-buffer', 'netty-common', 'jctools-core'];
  const [classes, port] = [scratch(), await freePort()];
  const classPath = [classes, ...jars.map((jar) => `/usr/share/java/${jar}.jar`)].join(':');
  mustRun([systemJdk.javac, '-J-XX:TieredStopAtLevel=1', '-cp', classPath, '-d', classes, join(services, 'Orders.java')]);
  const folder = await serve([systemJdk.java, '-XX:TieredStopAtLevel=1', '-XX:+UseG1GC', '-Xmx1g', '-cp', classPath, 'Orders', String(port), 'audit'], port);
  assert.ok(names(folder, '--heap', 'java').includes('Orders.readOrder'));
});

test("nginx's worker answers every request", async () => {
  const [prefix, port] = [scratch(), await freePort()];
  const temporaries = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path t;`).join(' ');
  writeFileSync(join(prefix, 'nginx.conf'), `daemon off; pid pid; events {}
    http { access_log off; keepalive_requests 10000000; ${temporaries} server { listen 127.0.0.1:${port}; return 200 "hello"; } }`);
  const folder = await serve(['/usr/sbin/nginx', '-p', prefix, '-c', 'nginx.conf', '-e', 'stderr'], port, (server) => childrenOf(server.pid)[0]);
  assert.ok(names(folder).includes('ngx_create_pool'));
});

test('redis loses no command, and its figures agree with a preloaded run', async () => {
  const held = {};
  for (const way of ['attached', 'preloaded']) {
    const [folder, socket] = [scratch(), join(scratch(), 'socket')];
    const server = start(['redis-server', '--port', '0', '--unixsocket', socket, '--dir', scratch()], { env: way === 'preloaded' ? profiling(folder, { HEAPPROF_INTERVAL: '16K' }) : {} });
    const ask = (...words) => run(['redis-cli', '-s', socket, ...words]).stdout.trim();
    await until('redis', () => ask('ping') === 'PONG');
    if (way === 'attached') {
      const client = start(['redis-cli', '-s', socket, '-r', '-1', 'incr', 'counter']);
      const counted = () => Number(ask('get', 'counter'));
      await roundsUnder((goal = counted() + 2000) => until('commands', () => counted() > goal), server.pid);
      client.kill('SIGKILL');
      await client.ended;
      assert.ok(client.output.stdout.split('\n').slice(0, -1).every((line, i) => line === String(i + 1)) && !client.output.stderr);
      attach(server.pid, ['--interval', '16K'], folder);
    }
    mustRun(['redis-benchmark', '-s', socket, '-q', '-n', '20000', '-P', '16', '-d', '4000', '-t', 'lpush,get']);
    held[way] = heapprofJson(['top', String(server.pid), '--metric', 'live']).total;
    ask('bgsave');
    await until('the save', () => /rdb_bgsave_in_progress:0[^]*rdb_last_bgsave_status:ok/.test(ask('info', 'persistence')));
    ask('shutdown', 'nosave');
    assert.deepEqual([(await server.ended).status, server.output.stderr], [0, '']);
  }
  assertNear(held.attached, held.preloaded, 0.1);
});

test('PostgreSQL fails no transaction, and the backends that it forks are recorded', async () => {
  const bin = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').sort().at(-1), 'bin');
  const [home, folder] = [scratch(), scratch()];
  chmodSync(home, 0o777);
  const user = { cwd: home, ...(process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}) };
  mustRun([join(bin, 'initdb'), '--no-sync', '--no-locale', '-U', 'test', 'data'], user);
  const server = start([join(bin, 'postgres'), '-D', 'data', '-k', home, '-h', '', '-F'], user);
  const login = ['-h', home, '-U', 'test', 'postgres'];
  const ask = (sql) => run([join(bin, 'psql'), '-XqAt', '-c', sql, ...login]).stdout.trim();
  try {
    await until('PostgreSQL', () => ask('select 1') === '1');
    mustRun([join(bin, 'pgbench'), '-i', ...login]);
    const bench = start([join(bin, 'pgbench'), '--connect', '-c', '3', '-T', '6', ...login]);
    const done = () => Number(ask('select count(*) from pgbench_history'));
    await roundsUnder((goal = done() + 10) => until('transactions', () => done() > goal || bench.exitCode !== null), server.pid);
    assert.equal((await bench.ended).status, 0, bench.output.stderr);
    assert.match(bench.output.stdout, /failed transactions: 0 /);
    attach(server.pid, [], folder);
    assert.equal(ask("set work_mem = '256MB'; select count(distinct md5(i::text)) from generate_series(1, 200000) i"), '200000');
    detach(server.pid);
  } finally {
    server.kill('SIGINT');
  }
  assert.equal((await server.ended).status, 0);
  assert.doesNotMatch(server.output.stderr, /heapprof:|ERROR|PANIC/);
  assert.ok(heapprofJson(['top', folder]).total > 8 * MIB);
});
