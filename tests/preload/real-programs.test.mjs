// Real programs give the same output and status under the library, and leave sound recordings.
import assert from 'node:assert/strict';
import { chmodSync, copyFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { MIB, freePort, heapprof, heapprofJson, library, mustRun, profiling, record, recordingsIn, root, run, scratch, start, until } from '../support/harness.mjs';

const named = (recordings, program) => recordings.filter((path) => basename(path).startsWith(program));

function folderWith(files) {
  const folder = scratch();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

// Runs it plainly, sampled and exactly, each in a new folder. Returns the exact run.
function assertUnchanged(argv, files = {}, env = {}) {
  const outcome = ({ status, signal, stdout, stderr }) => ({ status, signal, stdout, stderr });
  const plain = run(argv, { cwd: folderWith(files), env });
  assert.notEqual(plain.stdout, '', plain.stderr);
  return ['auto', '1'].map((interval) => {
    const profiled = record(argv, { cwd: folderWith(files), env: { ...env, HEAPPROF_INTERVAL: interval } });
    assert.deepEqual(outcome(profiled), outcome(plain));
    assert.doesNotMatch(heapprof(['info', profiled.folder]).stderr, /damaged|cut short/);
    return profiled;
  })[1];
}

test('a bash script', () => {
  const script = `trap 'echo bye' EXIT; declare -A seen
    for i in {1..300}; do seen[k$i]=$(printf '%05d' "$i"); done
    exec 7>out 255>&-; printf '%s\\n' "\${seen[@]}" | sort | tail -3 >&7; cat out
    diff <(echo a) <(echo b); (exit 3) & wait $!; exit $?`;
  assert.equal(assertUnchanged(['bash', 'job.sh'], { 'job.sh': script }).status, 3);
});

test('git', () => {
  const env = { GIT_CONFIG_GLOBAL: '/dev/null' };
  for (const role of ['AUTHOR', 'COMMITTER']) {
    Object.assign(env, { [`GIT_${role}_NAME`]: 'test', [`GIT_${role}_EMAIL`]: 'test@example.org', [`GIT_${role}_DATE`]: '2020-01-01T00:00:00Z' });
  }
  const script = `git init -q -b main a; cd a; for i in 1 2 3; do seq $((i * 20000)) > f$i; git add .; git commit -qm $i; done
    git gc -q; git clone -q --no-local . ../b; git -C ../b log --stat; git -C ../b grep -c 777`;
  assertUnchanged(['sh', '-ec', script], {}, env);
});

test('python with multiprocessing, whose workers are recorded', () => {
  const job = `import multiprocessing as mp
def work(n):
    return len(bytes(20 << 20)) + sum(len(str(i)) for i in range(n))
if __name__ == "__main__":
    for method in "fork", "spawn":
        with mp.get_context(method).Pool(2) as pool:
            print(pool.map(work, range(1000, 1008)))
`;
  const { recordings, recording } = assertUnchanged(['/usr/bin/python3', 'job.py'], { 'job.py': job });
  assert.ok(heapprofJson(['top', ...recordings.filter((path) => path !== recording)]).total >= 16 * 20 * MIB);
});

test('a parallel make with gcc', () => {
  const sources = ['map', 'memory', 'array', 'error'].map((name) => `${name}.o`).join(' ');
  const makefile = `VPATH = ${root}/report/base\nCFLAGS = -O2 -D_GNU_SOURCE -I${root}\nall: ${sources}\n\tcksum $^\n`;
  const { recordings } = assertUnchanged(['make', '-s', '-j3'], { Makefile: makefile });
  assert.ok(named(recordings, 'cc1').length > 0);
});

test('a Rust program with threads and a panic', () => {
  const source = `use std::{collections::BTreeMap, thread};
    fn main() {
        let workers: Vec<_> = (0..4u64).map(|n| thread::spawn(move || {
            let map: BTreeMap<_, _> = (0..20000).map(|i| (i * n, i.to_string())).collect();
            if n == 2 { std::panic::resume_unwind(Box::new("stop")); }
            map.len()
        })).collect();
        for worker in workers { println!("{:?}", worker.join().ok()); }
    }`;
  const cwd = folderWith({ 'job.rs': source });
  mustRun(['rustc', '-O', 'job.rs'], { cwd });
  assertUnchanged([join(cwd, 'job')]);
});

test('a Go program with cgo, whose C allocations are recorded', () => {
  const source = `package main
// #include <stdlib.h>
// __attribute__((noinline)) void *grab(void) { void *volatile p = malloc(100000); return p; }
import "C"
import ("fmt"; "os/exec"; "runtime"; "sync")
func main() {
	var group sync.WaitGroup
	for i := 0; i < 16; i++ {
		group.Add(1)
		go func() { defer group.Done(); for j := 0; j < 100; j++ { C.free(C.grab()); if j%50 == 0 { runtime.GC() } } }()
	}
	group.Wait()
	out, err := exec.Command("echo", "child").Output()
	fmt.Println(string(out), err)
}`;
  const cwd = folderWith({ 'job.go': source });
  mustRun(['go', 'build', 'job.go'], { cwd, timeout: 300_000, env: { CGO_ENABLED: '1', GOFLAGS: '', GOPROXY: 'off', GOCACHE: join(root, 'build/go-cache') } });
  const { recording } = assertUnchanged([join(cwd, 'job')]);
  assert.equal(heapprofJson(['top', recording, '--focus', '^grab$']).total, 16 * 100 * 100000);
});

test('redis-server under redis-benchmark, with a background save', async () => {
  const folder = scratch();
  const socket = join(scratch(), 'socket');
  const server = start(['redis-server', '--port', '0', '--unixsocket', socket, '--dir', scratch()], { env: profiling(folder, { HEAPPROF_INTERVAL: '128K' }) });
  const ask = (...words) => run(['redis-cli', '-s', socket, ...words]).stdout.trim();
  await until('redis', () => ask('ping') === 'PONG');
  mustRun(['redis-benchmark', '-s', socket, '-q', '-n', '20000', '-P', '16', '-d', '4000', '-t', 'incr,lpush,get']);
  assert.deepEqual([ask('get', 'counter:__rand_int__'), ask('llen', 'mylist')], ['20000', '20000']);
  ask('bgsave');
  await until('the save', () => /rdb_bgsave_in_progress:0[^]*rdb_last_bgsave_status:ok/.test(ask('info', 'persistence')));
  const held = heapprofJson(['top', String(server.pid), '--metric', 'live']).total;
  assert.ok(held > 55e6 && held < 120e6, `redis holds ${held} bytes for 80 MB of values`);
  ask('shutdown', 'nosave');
  assert.deepEqual([(await server.ended).status, server.output.stderr], [0, '']);
});

test('nginx, whose workers drop privileges and still get recordings', async () => {
  const folder = scratch();
  const port = await freePort();
  const temporaries = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path t;`).join(' ');
  // Without root there is nothing to drop, and it takes the large pools to earn a recording.
  const prefix = folderWith({
    'nginx.conf': `daemon off; worker_processes 2; pid pid; events {}
      http { access_log off; ${temporaries} request_pool_size 128k; gzip on; gzip_min_length 1; default_type text/html;
             server { listen 127.0.0.1:${port}; return 200 "hello $arg_n"; } }`,
  });
  const server = start(['/usr/sbin/nginx', '-p', prefix, '-c', 'nginx.conf', '-e', 'stderr'], { env: profiling(folder) });
  try {
    const get = async (n) => (await fetch(`http://127.0.0.1:${port}/?n=${n}`)).text();
    await until('nginx', () => get(0).catch(() => false));
    for (let n = 0; n < 300; n++) assert.equal(await get(n), `hello ${n}`);
  } finally {
    server.kill('SIGTERM');
  }
  assert.deepEqual([(await server.ended).status, server.output.stderr], [0, '']);
  const workers = recordingsIn(folder).filter((path) => !path.includes(`.${server.pid}.`));
  assert.ok(workers.length >= 1);
  assert.match(heapprof(['info', workers[0]]).stdout, new RegExp(`parent.*${server.pid}`));
  assert.ok(heapprofJson(['top', ...workers]).total > MIB);
});

test('PostgreSQL', async () => {
  const bin = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').sort().at(-1), 'bin');
  // It refuses to run as root, and the other user must be able to read the library.
  const home = scratch();
  const [folder, copy, data] = ['out', 'libheapprof.so', 'data'].map((name) => join(home, name));
  chmodSync(home, 0o777);
  mkdirSync(folder);
  chmodSync(folder, 0o777);
  copyFileSync(library, copy);
  const user = { cwd: home, ...(process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}) };
  const env = profiling(folder, { LD_PRELOAD: copy });

  mustRun([join(bin, 'initdb'), '--no-sync', '--no-locale', '-U', 'test', data], { ...user, env });
  const server = start([join(bin, 'postgres'), '-D', data, '-k', home, '-h', '', '-F'], { ...user, env });
  const ask = (sql) => run([join(bin, 'psql'), '-h', home, '-U', 'test', '-XqAt', 'postgres', '-c', sql]).stdout.trim();
  try {
    await until('PostgreSQL', () => ask('select 1') === '1');
    const sql = "set work_mem = '256MB'; select count(distinct md5(i::text)), sum(i) from generate_series(1, 200000) i";
    assert.equal(ask(sql), `200000|${(200000 * 200001) / 2}`);
  } finally {
    server.kill('SIGINT');
  }
  assert.equal((await server.ended).status, 0);
  assert.doesNotMatch(server.output.stderr, /heapprof:/);
  const backends = named(recordingsIn(folder), 'postgres').filter((path) => new RegExp(`parent.*${server.pid}`).test(heapprof(['info', path]).stdout));
  assert.ok(heapprofJson(['top', ...backends]).total > 8 * MIB);
});
