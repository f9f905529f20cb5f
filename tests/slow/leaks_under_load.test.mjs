// The usual test of a service: start it, load it unevenly, stop the load, and shut it down.
// Each program runs twice at once, healthy and with a planted leak of about 12 KB a request.
import assert from 'node:assert/strict';
import { chmodSync, copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import { Agent, get } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  MIB, assertNear, command, compile, freePort, heapprof, library, mustRun, profiling, root, run, scratch, start, until,
} from '../support/harness.mjs';
import { systemJdk } from '../support/java.mjs';

const programs = join(root, 'tests/programs/loaded');

// Requests in each tenth of a second, for half a second each.
const LOAD = [20, 60, 35, 90, 10, 0, 0, 45, 110, 70, 15, 30, 0, 80, 55, 5, 25, 100, 40, 65, 0, 20, 85, 40];
const REQUESTS = 5 * LOAD.reduce((sum, count) => sum + count);
const PLANTED = REQUESTS * 12000;

// A service is { request(id), stop() }. Returns what `leaks` makes of it.
async function judge(startService, leaks) {
  const folder = scratch();
  chmodSync(folder, 0o777);
  const service = await startService(folder, leaks);
  await sleep(1500);
  let id = 0;
  for (const count of LOAD.flatMap((each) => Array(5).fill(each))) {
    const paced = sleep(100);
    for (let i = 0; i < count; i++) await service.request(id++);
    await paced;
  }
  await sleep(3000);
  await service.stop();
  const { status, stdout } = heapprof(['leaks', folder, '--fail-above', '10M', '--json']);
  return { status, report: JSON.parse(stdout), text: heapprof(['leaks', folder]).stdout };
}

async function assertVerdicts(startService, culprit) {
  const [healthy, leaky] = await Promise.all([false, true].map((leaks) => judge(startService, leaks)));
  assert.equal(healthy.status, 0, healthy.text);
  assert.equal(leaky.status, 1, leaky.text);
  assert.match(leaky.report.leaks[0].stack.join(';'), culprit, leaky.text);
  return leaky.report;
}

// For a program that answers each line with one.
function conversation(child) {
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return (line) => {
    child.stdin.write(`${line}\n`);
    return answers.next();
  };
}

async function webService(argv, port, env) {
  const server = start(argv, { env });
  const agent = new Agent({ keepAlive: true });
  const request = (id) => new Promise((done, failed) => {
    get(`http://127.0.0.1:${port}/${id}`, { agent }, (response) => response.on('end', () => done(true)).resume()).on('error', failed);
  });
  await until(argv[0], () => request(0).catch(() => false));
  const stop = () => {
    agent.destroy();
    server.kill('SIGTERM');
    return server.ended;
  };
  return { request, stop, pid: server.pid };
}

test('redis, with keys that expire, and a list that nobody trims', async () => {
  async function redis(folder, leaks) {
    const socket = join(scratch(), 'socket');
    const server = start(['redis-server', '--port', '0', '--unixsocket', socket, '--save', ''], { env: profiling(folder) });
    await until('redis', () => run(['redis-cli', '-s', socket, 'ping']).stdout.trim() === 'PONG');
    const ask = conversation(start(['redis-cli', '-s', socket]));
    return {
      async request(id) {
        await ask(`setrange session:${id} 20000 x`);
        await ask(`pexpire session:${id} ${300 + (id % 7) * 100}`);
        await ask(`setrange page:${id % 500} 8000 x`);
        if (leaks) await ask(`rpush receipts ${'x'.repeat(12000)}`);
      },
      stop: () => server.kill('SIGTERM') && server.ended,
    };
  }
  assertNear((await assertVerdicts(redis, /quicklist|listType/i)).growth, PLANTED, 0.35);
});

test('nginx, and a leak in each of its answers', async () => {
  const plant = compile(join(programs, 'leaky_writev.c'), ['-shared', '-fPIC']);
  async function nginx(folder, leaks) {
    const [port, prefix] = [await freePort(), scratch()];
    const temporaries = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path t;`).join(' ');
    writeFileSync(join(prefix, 'nginx.conf'), `daemon off; worker_processes 1; pid pid; events {}
      http { access_log off; ${temporaries} request_pool_size 128k; server { listen 127.0.0.1:${port}; return 200 $uri; } }`);
    const env = profiling(folder, { LD_PRELOAD: leaks ? `${library} ${plant}` : library });
    return webService(['/usr/sbin/nginx', '-p', prefix, '-c', 'nginx.conf', '-e', 'stderr'], port, env);
  }
  assertNear((await assertVerdicts(nginx, /keep_receipt$/)).growth, PLANTED, 0.35);
});

test('PostgreSQL, with a table that turns over, and statements that are never deallocated', async () => {
  const bin = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').sort().at(-1), 'bin');
  async function postgres(folder, leaks) {
    // It refuses to run as root, and the other user must be able to read the library.
    const home = scratch();
    const [copy, data] = ['libheapprof.so', 'data'].map((name) => join(home, name));
    chmodSync(home, 0o777);
    copyFileSync(library, copy);
    const user = { cwd: home, ...(process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}) };
    await start([join(bin, 'initdb'), '--no-sync', '--no-locale', '-U', 'test', data], user).ended;
    const server = start([join(bin, 'postgres'), '-D', data, '-k', home, '-h', '', '-F'], { ...user, env: profiling(folder, { LD_PRELOAD: copy }) });
    const psql = [join(bin, 'psql'), '-h', home, '-U', 'test', '-XqAt', 'postgres'];
    await until('PostgreSQL', () => run([...psql, '-c', 'create table pages (id int primary key, body text)']).status === 0);
    const client = start(psql);
    const ask = conversation(client);
    return {
      request: (id) => ask(`${leaks ? `prepare receipt${id} as select * from pages where id = ${id};` : ''}
        insert into pages values (${id % 500}, repeat('x', 500)) on conflict (id) do update set body = excluded.body;
        select count(distinct id % 7) from pages;`),
      async stop() {
        client.stdin.end();
        await client.ended;
        server.kill('SIGINT');
        await server.ended;
      },
    };
  }
  await assertVerdicts(postgres, /PrepareQuery/);
});

// The load need not make a runtime collect its whole heap, and until then growth may be garbage.
function collectedAtTheEnd(service) {
  const stop = () => {
    mustRun([command, 'leaks', String(service.pid), '--collect']);
    return service.stop();
  };
  return { ...service, stop };
}

test('an express service', async () => {
  async function express(folder, leaks) {
    const port = await freePort();
    const env = profiling(folder, { NODE_PATH: join(root, 'examples/express-server/node_modules') });
    return collectedAtTheEnd(await webService([process.execPath, join(programs, 'shop.cjs'), String(port), ...(leaks ? ['leak'] : [])], port, env));
  }
  assertNear((await assertVerdicts(express, /keepReceipt/)).growth, PLANTED, 0.35);
});

test('a Jetty service', async () => {
  const jars = ['server', 'util', 'io', 'http'].map((part) => `/usr/share/java/jetty9-${part}.jar`);
  const classes = scratch();
  const path = [classes, '/usr/share/java/servlet-api.jar', ...jars].join(':');
  mustRun([systemJdk.javac, '-cp', path, '-d', classes, join(programs, 'Shop.java')]);
  async function jetty(folder, leaks) {
    const port = await freePort();
    return collectedAtTheEnd(await webService([systemJdk.java, '-Xmx256m', '-cp', path, 'Shop', String(port), ...(leaks ? ['leak'] : [])], port, profiling(folder)));
  }
  assertNear((await assertVerdicts(jetty, /Shop\.keepReceipt/)).growth, PLANTED, 0.35);
});

test('a Rust service in a debug build', async () => {
  const shop = join(scratch(), 'shop');
  mustRun(['rustc', '-g', '-o', shop, join(programs, 'shop.rs')]);
  function rust(folder, leaks) {
    const server = start([shop, ...(leaks ? ['leak'] : [])], { env: profiling(folder) });
    return { request: conversation(server), stop: () => server.stdin.end() && server.ended };
  }
  const report = await assertVerdicts(rust, /keep_receipt/);
  assert.deepEqual(report.leaks.map((leak) => [leak.function, leak.freed_at_exit]), [['shop::Shop::keep_receipt', true]]);
  assert.ok(Math.abs(report.growth - PLANTED) < 20 * MIB);
});
