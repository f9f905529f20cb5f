// What `heapprof holders` must find on every version of Node.js. `findNode` gives the one to test.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import {
  MIB, assertNear, folded, freePort, heapprof, mustRun, profiling, record, root, run, scratch, start, until,
} from './harness.mjs';
import { ON_SIGNAL, retainedBy, takeSnapshot } from './heap_snapshot.mjs';
import { bytesOf, holder, holdersOf, ready } from './holders.mjs';

const COUNT = 1000;
const SCORES = COUNT * (816 + 32);
const LOAD = 8 * 50_000;
const program = (name) => join(root, 'tests/programs', name);
export const keepers = program('holders/keepers.cjs');
const lineOf = (text) => readFileSync(keepers, 'utf8').split('\n').findIndex((line) => line.includes(text)) + 1;

function assertKeepers(result) {
  const at = (text) => `(keepers.cjs:${lineOf(text)})`;
  const paths = {
    'userCache > scores': 2 * SCORES,
    [`configBus > listeners of "change" > closure onChange ${at('function onChange')} > user > scores`]: SCORES,
    [`configBus > listeners > closure (anonymous) ${at('on(datum(0)')} > user > scores`]: SCORES,
    'scheduler > pendingJobs > user > scores': SCORES,
    'scheduler > #finished > scores': SCORES,
    'Scheduler > failed > scores': SCORES,
    [`active timers > closure tick ${at('function tick')} > user > scores`]: SCORES,
    [`waiting > pending promise > suspended handle ${at('function handle')} > scores`]: SCORES,
    'state > lookup > byName > scores': SCORES,
    'state > few': 1600 * COUNT,
    'state > byRole': 800 * COUNT,
    'state > byLogin': 800 * COUNT,
    'guestBook > visits': SCORES,
    [`pings > listeners > closure onPing ${at('function onPing')} > user > scores`]: SCORES,
    'sockets > value in a WeakMap > scores': SCORES,
    'guarded > inner': 800 * COUNT,
    slices: 1000 * COUNT,
    prefixes: 1000 * COUNT,
  };
  for (const [path, bytes] of Object.entries(paths)) assertNear(holder(result, path).retained, bytes, 0.02, path);
  assert.equal(holder(result, 'newest').shape, 'list');
  assertNear(holder(result, 'newest').retained, 1.2 * SCORES, 0.1, 'a list');
  const weak = result.holders.filter(({ path }) => ['watched', 'extras'].includes(path[0]));
  assert.ok(weak.every(({ retained }) => retained < SCORES / 4), 'a weak reference holds nothing');

  const cache = holder(result, 'userCache');
  assert.deepEqual([cache.file, cache.shape], [keepers, 'Map']);
  assert.equal(cache.types.find(({ name }) => name === 'User').blocks, 2 * COUNT);
  assert.deepEqual([result.lost, result.unreached, result.partial], [0, 0, false]);
  assert.doesNotMatch(JSON.stringify(result), /secret|superuser|"byLogin","user"/);
}

// The roots that hold a twentieth of either heap.
function assertAgree(result, oracle) {
  const leading = ({ holders, total }) => holders.filter(({ path, retained }) => path.length === 1 && retained > total / 20);
  for (const { path: [name] } of [...leading(result), ...leading(oracle)]) {
    if (!name.startsWith("V8's")) assertNear(holder(result, name).retained, holder(oracle, name).retained, 0.1, name);
  }
}

async function fromOutsideAndSnapshot(node, ...args) {
  const cwd = scratch();
  const child = await ready([node, ON_SIGNAL, ...args], { cwd });
  return [holdersOf(child), holdersOf(await takeSnapshot(child, cwd))];
}

function gcore(child) {
  const prefix = join(scratch(), 'core');
  mustRun(['gcore', '-o', prefix, String(child.pid)]);
  return `${prefix}.${child.pid}`;
}

const residentBytes = ({ pid }) => 1024 * readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmRSS:\s*(\d+)/)[1];

export function testNodeHolders(label, findNode) {
  const check = (name, body) => test(`${label}: ${name}`, body);

  check("each way to keep an object has its path, from outside as in V8's snapshot", async () => {
    const cwd = scratch();
    const child = await ready([findNode(), ON_SIGNAL, keepers, String(COUNT)], { cwd });
    const before = residentBytes(child);
    const result = holdersOf(child);
    assert.ok(residentBytes(child) < 1.02 * before, 'the process does not grow');
    assert.deepEqual(readdirSync(cwd), []);
    assertKeepers(result);
    const text = heapprof(['holders', String(child.pid)]).stdout;
    assert.match(text, /userCache {2}\(keepers\.cjs\), a Map of 2,000 User\n/);
    assert.doesNotMatch(text, /secret|lost/);

    const snapshot = await takeSnapshot(child, cwd);
    assertKeepers(holdersOf(snapshot));
    assertAgree(result, holdersOf(snapshot));
    assertNear(result.total, holdersOf(snapshot).total, 0.1, 'the total');
  });

  check('a key or a script name from data is not shown, even if the code has that word elsewhere', async () => {
    for (const result of await fromOutsideAndSnapshot(findNode(), program('holders/word_keys.cjs'), 'admin')) {
      assert.doesNotMatch(JSON.stringify(result), /admin/);
      const hidden = ['byRole', 'byTeam', 'rows', 'registry', 'bus > listeners', 'globalThis'];
      for (const path of hidden) assert.ok(holder(result, path).retained >= LOAD, path);
      assertNear(holder(result, 'templates').retained, 3 * LOAD, 0.02, 'templates');
      for (const path of ['log > body', 'parts > inherited', 'parts > items', 'parts > handle']) {
        assertNear(holder(result, path).retained, LOAD, 0.02, path);
      }
    }
  });

  check("what a factory made once belongs to the collection that keeps it, and a script's text to no variable", async () => {
    const script = join(scratch(), 'long.cjs');
    writeFileSync(script, `const lone = () => lone; globalThis.kept = [lone]; // ${'x'.repeat(MIB)}`);
    for (const result of await fromOutsideAndSnapshot(findNode(), '-r', script, program('holders/factories.cjs'))) {
      for (const path of ['templates', 'app > stores', 'views', 'cache']) assertNear(holder(result, path).retained, LOAD, 0.02, path);
      assert.ok(holder(result, "V8's code and built-ins").retained > MIB);
      assert.deepEqual(result.holders.filter(({ path, retained }) => retained > MIB && /kept|lone/.test(path.join())), []);
    }
  });

  for (const [service, variable, requests] of [['express_history.cjs', 'history', 400], ['fastify_listener.cjs', 'bus', 400]]) {
    check(`${service} keeps in ${variable} what V8's snapshot says`, async () => {
      const [cwd, port] = [scratch(), await freePort()];
      const child = start([findNode(), ON_SIGNAL, program(`services/${service}`), String(port)], { cwd });
      await until('the service to listen', () => child.output.stdout.includes('listening'));
      for (let i = 0; i < requests; i++) {
        const items = Array.from({ length: 100 }, (_, item) => ({ name: `secret item ${i} ${item}`, [`secret${item % 3}`]: [item] }));
        const options = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ items }) };
        await (await fetch(`http://127.0.0.1:${port}/`, options)).text();
      }
      const result = holdersOf(child);
      const snapshot = await takeSnapshot(child, cwd);
      assert.deepEqual(result.holders[0].path, [variable]);
      assertNear(result.holders[0].retained, retainedBy(snapshot, variable), 0.1, variable);
      assertAgree(result, holdersOf(snapshot));
      assert.doesNotMatch(JSON.stringify([result, holdersOf(snapshot)]), /secret/);
    });
  }

  check("a module's variables and exports, a worker's, and a running function's locals, in a core too", async () => {
    const child = await ready([findNode(), program('holders/threads.mjs')]);
    for (const result of [holdersOf(child), holdersOf(gcore(child))]) {
      const inWorker = (name) => result.holders.find(({ path }) => path[0].startsWith(name) && /^worker thread \d+$/.test(path[1]));
      for (const [name, bytes] of [['backlog', 8e6], ['exported', 4e6]]) {
        assertNear(holder(result, name).retained, bytes, 0.02, name);
        assertNear(inWorker(name).retained, bytes, 0.02, `the worker's ${name}`);
      }
      assertNear(inWorker('a local of crunch (threads.mjs:9)').retained, 2e6, 0.02, 'batch');
    }
  });

  check('with the library, each holder has the functions that allocated what it keeps', async () => {
    const env = profiling(scratch(), { HEAPPROF_INTERVAL: '2K' });
    const result = holdersOf(await ready([findNode(), keepers, String(COUNT)], { env }));
    assertKeepers(result);
    for (const [path, name] of [['userCache > scores', 'User'], ['guestBook > visits', 'loadGuest'], ['slices', 'keep']]) {
      const { functions, retained } = holder(result, path);
      assertNear(bytesOf(functions, name), retained, 0.1, path);
    }
    for (const { path, functions } of result.holders.filter((inner) => inner.path.length > 1)) {
      const whole = holder(result, path.slice(0, -1).join(' > ')).functions;
      for (const { name, bytes } of functions.slice(0, 3)) assert.ok(bytes <= bytesOf(whole, name), `${name} in ${path}`);
    }
  });

  check('samples have the class of their object, or its kind', () => {
    const { recording } = record([findNode(), program('node/types.cjs')], { env: { HEAPPROF_INTERVAL: '1K' } });
    const stacks = folded([recording, '--heap', 'js', '--metric', 'alloc', '--by', 'type']);
    const sizes = { Shape: 40, Circle: 40, Legacy: 40, Object: 40, string: 416, Array: 32, '(elements of an array)': 416 };
    for (const [type, size] of Object.entries(sizes)) {
      const typed = stacks.filter(({ frames }) => frames[0] === `type=${type}` && frames.includes('makeAll'));
      assertNear(typed.reduce((bytes, { value }) => bytes + value, 0), 30_000 * size, 0.2, type);
    }
  });

  check('a process that is busy collecting gives the same answer each time', async () => {
    const child = await ready([findNode(), program('holders/restless.cjs')]);
    for (let i = 0; i < 5; i++) {
      const result = holdersOf(child);
      assertNear(holder(result, 'ring').retained, 10_000 * (848 + 8), 0.02, 'ring');
      assert.equal(result.partial, false);
    }
  });

  check('the snapshot that a process writes near its heap limit names the culprit', () => {
    const cwd = scratch();
    const script = 'const hoard = []; setInterval(() => { for (let i = 0; i < 100; i++) hoard.push(new Array(1000).fill(0.5)); });';
    run(['sh', '-c', 'ulimit -c 0; exec "$@"', 'sh', findNode(), '--max-old-space-size=24', '--heapsnapshot-near-heap-limit=1', '-e', script], { cwd });
    const [first] = holdersOf(join(cwd, readdirSync(cwd)[0])).holders;
    assert.deepEqual(first.path, ['hoard']);
    assert.ok(first.retained > 8 * MIB && bytesOf(first.types, 'storage of Array') > 0.9 * first.retained);
  });
}
