// Holders and lost blocks in real programs.
import assert from 'node:assert/strict';
import { chmodSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { MIB, assertNear, command, freePort, heapprofJson, mustRun, run, scratch, start, until } from '../support/harness.mjs';
import { holdersOf, ready, valgrindLost } from '../support/holders.mjs';

const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);

test("redis under load loses nothing, and its total is jemalloc's own", async () => {
  const socket = join(scratch(), 'socket');
  const server = start(['redis-server', '--port', '0', '--unixsocket', socket, '--save', '', '--dir', scratch()]);
  const ask = (...words) => run(['redis-cli', '-s', socket, ...words]).stdout.trim();
  await until('redis', () => ask('ping') === 'PONG');
  const load = ['redis-benchmark', '-s', socket, '-q', '-r', '50000', '-P', '32', '-d', '200', '-t', 'set,lpush,hset,zadd,sadd'];
  mustRun([...load, '-n', '20000']);
  await until('its clients to be gone', () => /^connected_clients:1\s/m.test(ask('info', 'clients')));
  const result = holdersOf(server);
  assert.deepEqual([result.program, result.heap, result.lost, result.partial], ['redis-server', 'jemalloc', 0, false]);
  assertNear(result.total, Number(ask('info', 'memory').match(/used_memory:(\d+)/)[1]), 0.05);
  assert.match(result.holders[0].path[0], /\bserver\b/);
  start([...load, '-n', '20000', '-l']);
  for (let i = 0; i < 2; i++) assert.equal(holdersOf(server).unreached, 0);
  assert.equal(ask('ping'), 'PONG');
});

test("in Python, no variable of the interpreter's passes for the answer, and it says what helps", async () => {
  const script = "import asyncio, sqlite3, sys; hoard = {key: [str(key)] * 40 for key in range(60000)}; print('ready', flush=True); sys.stdin.read()";
  const child = await ready(['/usr/bin/python3', '-c', script]);
  const { holders, total, notes, heap, partial } = holdersOf(child);
  assert.deepEqual([heap, partial], ["Python's own allocator", true]);
  const large = holders.filter(({ retained }) => retained > total / 20);
  assert.ok(large[0].retained > 25 * MIB);
  for (const { path, shape } of large) {
    assert.match(path.join(' > '), /^Python's objects \(variables unknown\)$/);
    assert.equal(shape, undefined);
  }
  assert.match(notes.join(), new RegExp(`cannot tell which Python variable.*heapprof attach ${child.pid}.*leaks ${child.pid} --heap python`));
});

test('nginx loses no more than it is known to, and goes on serving', async () => {
  const [prefix, port] = [scratch(), await freePort()];
  const temporaries = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path t;`).join(' ');
  writeFileSync(join(prefix, 'nginx.conf'), `daemon off; pid pid; events {}
    http { access_log off; ${temporaries} server { listen 127.0.0.1:${port}; location ~ ^/(.*) { return 200 "hello $1"; } } }`);
  const server = start(['/usr/sbin/nginx', '-p', prefix, '-c', 'nginx.conf', '-e', 'stderr']);
  try {
    const get = async (n) => (await fetch(`http://127.0.0.1:${port}/${n}`)).text();
    await until('nginx', () => get(0).catch(() => false));
    for (const pid of [server.pid, ...childrenOf(server.pid)]) {
      const result = holdersOf(pid);
      // As valgrind finds, it loses a PCRE2 context of 72 bytes, and a worker its 8 of environment.
      assert.ok(result.unreached <= 72 + 24 && !result.partial, `${result.unreached} bytes have no holder`);
      assert.ok(result.total > 100_000);
    }
    assert.equal(await get(1), 'hello 1');
  } finally {
    server.kill('SIGTERM');
  }
  assert.deepEqual([(await server.ended).status, server.output.stderr], [0, '']);
});

test('sqlite3 keeps a table in memory, and loses nothing', async () => {
  const shell = start(['sqlite3', ':memory:']);
  shell.stdin.write("create table t as select value, randomblob(1000) from generate_series(1, 10000); select 'ready';\n");
  await until('sqlite3', () => shell.output.stdout.includes('ready'));
  const result = holdersOf(shell);
  assert.deepEqual([result.unreached, result.partial], [0, false]);
  assertNear(result.holders[0].retained, 10.5 * MIB, 0.1);
});

test("a PostgreSQL backend's memory contexts are held", async () => {
  const bin = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').sort().at(-1), 'bin');
  const home = scratch();
  chmodSync(home, 0o777);
  const user = { cwd: home, ...(process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}) };
  mustRun([join(bin, 'initdb'), '--no-sync', '--no-locale', '-U', 'test', 'data'], user);
  const server = start([join(bin, 'postgres'), '-D', 'data', '-k', home, '-h', '', '-F'], user);
  const psql = [join(bin, 'psql'), '-h', home, '-U', 'test', '-XqAt', 'postgres'];
  try {
    await until('PostgreSQL', () => run([...psql, '-c', 'select 1']).stdout === '1\n');
    const client = start(psql);
    client.stdin.write(`set work_mem = '256MB'; begin;
      declare c cursor for select md5(i::text) from generate_series(1, 100000) i order by 1; move 1 in c;
      select pg_backend_pid(), sum(total_bytes) from pg_backend_memory_contexts;\n`);
    const [, pid, contexts] = await until('the query', () => client.output.stdout.match(/(\d+)\|(\d+)\n/));
    const result = holdersOf(pid);
    assertNear(result.total - result.lost, Number(contexts), 0.05);
    assert.ok(result.lost < 1000, `${result.lost} bytes are lost`);
    client.stdin.end('select 6 * 7;\n');
    await client.ended;
    assert.match(client.output.stdout, /^42$/m);
  } finally {
    server.kill('SIGINT');
  }
  assert.equal((await server.ended).status, 0);
});

test('run --lost agrees with valgrind to the byte', () => {
  // What perl loses, and the words that could pass for pointers to it, go by its hashes.
  const options = { cwd: scratch(), env: { PERL_HASH_SEED: '0' } };
  writeFileSync(join(options.cwd, 'lines'), '3\n1\n2\n');
  const programs = [
    ['sort', '-n', 'lines'],
    ['tar', 'cf', 'archive', 'lines'],
    ['perl', '-e', 'my %seen = map { $_ => 1 } 1 .. 1000'],
    ['grep', '-c', '1.*', 'lines'],
    ['sqlite3', ':memory:', 'select 1'],
  ];
  const losses = programs.map((argv) => {
    const folder = scratch();
    // At random addresses, a half-overwritten pointer of perl's falls into a lost block now and then.
    run(['setarch', '-R', command, 'run', '--lost', '-o', folder, '--', ...argv], options);
    const { lost } = heapprofJson(['leaks', folder]);
    assert.equal(lost, valgrindLost(argv, options), argv[0]);
    return lost;
  });
  assert.ok(losses.some((lost) => lost > 0));
});
