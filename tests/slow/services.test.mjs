// Real services, each with one planted bug: one finding, which shows the application's code.
import assert from 'node:assert/strict';
import { chmodSync, copyFileSync, mkdirSync, readdirSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, heapprof, heapprofJson, library, mustRun, profiling, root, run, scratch, start, until } from '../support/harness.mjs';
import { systemJdk } from '../support/java.mjs';

const services = join(root, 'tests/programs/services');
const ROUNDS = 16;

function post(agent, port, path, body) {
  return new Promise((answered, failed) => {
    const options = { agent, port, path, host: '127.0.0.1', method: 'POST', headers: { 'content-type': 'application/json' } };
    request(options, (response) => response.resume().on('end', () => answered(response.statusCode))).on('error', failed).end(body);
  });
}

const orderOf = (number) => JSON.stringify({ items: Array.from({ length: 150 }, (_, i) => ({ name: `item ${i} of order ${number}`, count: i })) });

// Loads a service evenly, with a full collection now and then, and leaves it running.
async function loaded(argv, requestsInRound) {
  const [folder, port, agent] = [scratch(), await freePort(), new Agent({ keepAlive: true })];
  const service = start(argv(port), { env: profiling(folder, { HEAPPROF_INTERVAL: '32K' }) });
  await until('the service', () => assert.equal(service.exitCode, null, service.output.stderr) ?? service.output.stdout.includes('listening'));
  for (let round = 0; round < ROUNDS; round++) {
    const pause = sleep(250);
    for (let i = 0; i < requestsInRound; i++) assert.equal(await post(agent, port, '/', orderOf(round * requestsInRound + i)), 200);
    if (round % 2) await post(agent, port, '/collect', '{}');
    await pause;
  }
  agent.destroy();
  return folder;
}

// The findings that call for a change, as JSON and as text.
function faultsOf(...args) {
  const { stdout } = heapprof(['explain', ...args]);
  return { faults: heapprofJson(['explain', ...args]).findings.filter(({ severity }) => severity !== 'note'), text: stdout };
}

function assertOneLeak(folder, name, ...patterns) {
  const { faults, text } = faultsOf(folder);
  assert.deepEqual(faults.map((finding) => [finding.rule, finding.function]), [['leak', name]], text);
  for (const pattern of patterns) assert.match(text, pattern);
  assert.deepEqual(heapprofJson(['leaks', folder]).leaks.map((leak) => leak.function), [name]);
  return faults[0];
}

describe('on Node', () => {
  const node = (script, ...rest) => (port) => [process.execPath, '--expose-gc', join(services, script), String(port), ...rest];

  test('express: what body-parser made is part of the leak of the function that keeps it', async () => {
    assertOneLeak(await loaded(node('express_history.cjs'), 120), 'rememberOrder', /express_history\.cjs:[67]/, /createOrder > rememberOrder/, /body-parser/, /by type: .*Object \(/);
  });

  test('fastify: a listener that keeps each request is one leak, though libraries allocate nearly all of it', async () => {
    assertOneLeak(await loaded(node('fastify_listener.cjs'), 500), 'subscribe', /fastify_listener\.cjs:1[23]/, /secure-json-parse/, /heapprof holders/);
  });

  test('fastify: a keeper that allocates nothing is unknown, and is among the functions that ran', async () => {
    assertOneLeak(await loaded(node('fastify_listener.cjs', 'slots'), 250), '_parse', /secure-json-parse/, /unknown keeper/, /heapprof holders/, /createOrder \(fastify_listener\.cjs:1[6-9]/);
  });
});

describe('on Jetty', () => {
  const jars = ['jetty9-server', 'jetty9-http', 'jetty9-io', 'jetty9-util', 'servlet-api', 'jackson-core', 'jackson-databind', 'jackson-annotations', 'netty-buffer', 'netty-common', 'jctools-core'];
  const classes = scratch();
  const classPath = [classes, ...jars.map((jar) => `/usr/share/java/${jar}.jar`)].join(':');
  mustRun([systemJdk.javac, '-J-XX:TieredStopAtLevel=1', '-cp', classPath, '-d', classes, join(services, 'Orders.java')]);
  const orders = (...bugs) => (port) => [systemJdk.java, '-XX:TieredStopAtLevel=1', '-XX:+UseG1GC', '-Xmx1g', '-Dio.netty.allocator.numDirectArenas=1', '-cp', classPath, 'Orders', String(port), ...bugs];

  test("what Jackson allocates is its caller's leak, and the path has none of Jetty's frames", async () => {
    const folder = await loaded(orders('audit'), 80);
    const { paths } = assertOneLeak(folder, 'Orders.readOrder', /Orders\.java:24/);
    assert.deepEqual(paths[0].stack, ['Orders.handle', 'Orders.readOrder']);
    assert.equal(heapprofJson(['diff', folder, '--from', '50%']).owners[0].name, 'Orders.readOrder');
    assert.equal(heapprofJson(['leaks', folder, '--not-own', 'readOrder']).leaks[0].function, 'Orders.handle');
    assert.match(heapprofJson(['leaks', folder, '--own', 'jackson']).leaks[0].function, /^com\.fasterxml\.jackson/);
  });

  test("two bugs are two leaks, one of them through Netty's pool", async () => {
    const { leaks } = heapprofJson(['leaks', await loaded(orders('audit', 'buffer'), 200)]);
    assert.deepEqual(leaks.map((leak) => leak.function).sort(), ['Orders.encodeReceipt', 'Orders.readOrder']);
  });
});

test("Debian's stripped PostgreSQL: statements that are prepared and never dropped are one leak", async () => {
  const bin = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').sort().at(-1), 'bin');
  // It refuses to run as root, and the other user must be able to read the library.
  const home = scratch();
  const [folder, copy, data] = ['out', 'libheapprof.so', 'data'].map((name) => join(home, name));
  mkdirSync(folder);
  for (const path of [home, folder]) chmodSync(path, 0o777);
  copyFileSync(library, copy);
  const user = { cwd: home, ...(process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}) };
  mustRun([join(bin, 'initdb'), '--no-sync', '--no-locale', '-U', 'test', data], user);
  const server = start([join(bin, 'postgres'), '-D', data, '-k', home, '-h', '', '-F'], { ...user, env: profiling(folder, { LD_PRELOAD: copy, HEAPPROF_INTERVAL: '64K' }) });
  const psql = [join(bin, 'psql'), '-h', home, '-U', 'test', '-XqAt', '-v', 'ON_ERROR_STOP=1', 'postgres'];
  try {
    await until('PostgreSQL', () => run([...psql, '-c', 'select 1']).status === 0);
    const query = 'select relname, nspname from pg_class c join pg_namespace n on n.oid = relnamespace where c.oid = $1';
    const statements = Array.from({ length: 1500 }, (_, i) => `prepare q${i} as ${query}; execute q${i}(1259); select pg_sleep(0.001);`);
    mustRun(psql, { input: statements.join('\n') });
  } finally {
    server.kill('SIGINT');
  }
  await server.ended;
  const { faults, text } = faultsOf(folder);
  assert.deepEqual(faults.map((finding) => finding.rule), ['leak'], text);
  assert.ok(faults[0].paths[0].stack.includes('PrepareQuery'), text);
});
