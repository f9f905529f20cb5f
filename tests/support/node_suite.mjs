// What must hold on every version of Node.js. `findNode` gives the path of the one to test.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import {
  MIB, assertNear, compile, folded, heapprof, heapprofJson, mustRun, profiling, record, recordingsIn, root, run,
  scratch, selfOf, start, until,
} from './harness.mjs';
import { steppedClock } from './stepped_clock.mjs';

const ROW = 8048;
const program = (name) => join(root, 'tests/programs/node', name);
const scenes = program('scenes.cjs');

// V8 draws the first step of each space itself, so a seed does not fix the samples. With these
// intervals every tolerance below is more than five standard errors.
const FINE = { HEAPPROF_INTERVAL: '16K' };
const MEDIUM = { HEAPPROF_INTERVAL: '64K' };

const top = (recording, ...options) => heapprofJson(['top', recording, '-n', '0', ...options]);
const jsBytes = (recording, name, metric = 'alloc') => selfOf(top(recording, '--heap', 'js', '--metric', metric), name);

function bytesEndingIn(stacks, ...path) {
  const matches = ({ frames }) => frames.slice(-path.length).join(';') === path.join(';');
  return stacks.filter(matches).reduce((sum, { value }) => sum + value, 0);
}

export function testNode(label, findNode) {
  const check = (name, body) => test(`${label}: ${name}`, body);
  const recordNode = (args, env = MEDIUM) => record([findNode(), ...args], { env, cwd: scratch() });

  function recordUnchanged(args, env) {
    const outcome = ({ status, signal, stdout, stderr }) => ({ status, signal, stdout, stderr });
    const result = recordNode(args, env);
    assert.deepEqual(outcome(result), outcome(run([findNode(), ...args], { cwd: scratch() })));
    return result;
  }

  check('the hog leads, its four paths are 1:2:2:4, and keepBuffers holds its Buffers', () => {
    const { recording, stdout } = recordNode([join(root, 'tests/workloads/memory_hog.cjs'), '10000']);
    assert.equal(stdout, '40000\n');
    assert.equal(top(recording, '--metric', 'alloc').functions[0].name, 'createMemoryHog');
    const stacks = folded([recording, '--heap', 'js']);
    const paths = [[1, 'main', 'foo1'], [2, 'foo1', 'bar1'], [2, 'main', 'foo2'], [4, 'foo2', 'bar2']];
    for (const [share, ...callers] of paths) {
      assertNear(bytesEndingIn(stacks, ...callers, 'createMemoryHog'), share * 80e6, 0.15, callers.join(' > '));
    }
    const buffers = selfOf(top(recording, '--heap', 'malloc', '--metric', 'alloc'), 'keepBuffers');
    assertNear(buffers, 256 * MIB, 0.02, 'keepBuffers');
  });

  check('loading modules is no leak, but loading one again and again is', () => {
    const env = { ...MEDIUM, ...steppedClock() };
    const leaksOf = (mode) => heapprofJson(['leaks', recordNode(['--expose-gc', program('loads_modules.cjs'), mode], env).recording]);
    const loading = leaksOf('load');
    assert.deepEqual([loading.leaks, loading.undecided], [[], []]);
    const reloading = leaksOf('reload');
    assert.deepEqual([...reloading.leaks, ...reloading.undecided].map((leak) => leak.function), ['reloadPlugin']);
  });

  check('the estimate stays right while the interval widens', () => {
    const { recording } = recordNode([join(root, 'examples/memory_hog.js')], {});
    const [first] = top(recording).functions;
    assert.equal(first.name, 'createMemoryHog');
    assertNear(first.self, 25000 * ROW, 0.15);
  });

  check('inlined functions keep their bytes, even when their objects are allocated as one', () => {
    const { recording, stdout } = recordNode([program('inlined.cjs')]);
    const truth = JSON.parse(stdout);
    const stacks = folded([recording, '--heap', 'js']);
    for (const path of [['makePoint'], ['wrapRow', 'makeRow'], ['makeRecord']]) {
      assertNear(bytesEndingIn(stacks, 'loop', 'step', ...path), truth[path.at(-1)], 0.2, path.at(-1));
    }
  });

  function keptTogether(scene) {
    const { recording, stdout } = recordNode(['--expose-gc', '--no-concurrent-recompilation', program('together.cjs'), scene], FINE);
    const live = top(recording, '--heap', 'js', '--metric', 'live');
    // The array that keeps them is large enough to have no type.
    const array = top(recording, '--heap', 'js', '--metric', 'live', '--by', 'type').groups.find(({ value }) => value.includes('large'));
    const objects = live.functions.find(({ name }) => name === 'repeat').total - array.total;
    return { truth: JSON.parse(stdout), live, objects };
  }

  check('of the objects that are allocated as one, each has its own life', () => {
    const { live, objects, truth } = keptTogether('serve');
    assertNear(selfOf(live, 'keepsSecond'), truth.twelveFields, 0.15);
    assertNear(objects, truth.twelveFields + truth.oneField, 0.13);
  });

  check('what is made in a room that was given back counts once, and not for the inlined function', () => {
    const { live, objects, truth } = keptTogether('serveInTheRest');
    assertNear(objects, truth.twelveFields, 0.15);
    assert.ok(selfOf(live, 'usesPart') < truth.twelveFields / 4, `${selfOf(live, 'usesPart')}`);
  });

  check('a hog that is only warm keeps its bytes and its callers', () => {
    const hasMiddleTier = mustRun([findNode(), '-p', 'parseInt(process.versions.node) >= 24']).stdout.includes('true');
    for (const flags of hasMiddleTier ? [[], ['--no-turbofan', '--no-maglev-osr']] : [[]]) {
      const stacks = folded([recordNode([...flags, program('warm.cjs')]).recording, '--heap', 'js']);
      assertNear(bytesEndingIn(stacks, 'handle', 'viaHelper', 'makeRow'), 20000 * 16048, 0.1);
    }
  });

  check('every kind of function has its name, file and line', () => {
    const path = program('names.mjs');
    const { recording } = recordNode([path], FINE);
    const { functions } = top(recording, '--heap', 'js');
    const lines = readFileSync(path, 'utf8').split('\n');
    const definitions = {
      declared: 'function declared', arrow: 'const arrow', 'holder.inferred': 'holder.inferred =', Built: 'constructor()',
      method: '  method()', generator: 'function* generator', afterAwait: 'async function', größe_𝒳: 'function größe',
    };
    for (const [name, text] of Object.entries(definitions)) {
      const { file, line, total } = functions.find((entry) => entry.name === name) ?? {};
      assert.deepEqual({ name, file, line }, { name, file: path, line: lines.findIndex((one) => one.includes(text)) + 1 });
      assertNear(total, 1000 * ROW, 0.25, name);
    }
    assertNear(bytesEndingIn(folded([recording, '--heap', 'js']), 'manyLocals', 'hog'), 1000 * ROW, 0.25);
  });

  check('far into a script, lines agree with V8 however they end', () => {
    const folder = scratch();
    const endings = { lf: ['\n'], crlf: ['\r\n'], mixed: ['\n', '\r', '\r\n', '\n\r'], wide: ['\n', '\u2028', '\u2029'] };
    for (const [name, list] of Object.entries(endings)) {
      const padding = Array.from({ length: 9000 }, (_, i) => `//${'-'.repeat(i % 7)}${list[i % list.length]}`).join('');
      const body = `globalThis.kept = new Array(1e6).fill(0); console.log(new Error().stack.match(/:(\\d+):\\d+\\)/)[1]);`;
      writeFileSync(join(folder, `${name}.cjs`), `${padding}function ${name}() { ${body} } ${name}();`);
    }
    const names = Object.keys(endings);
    const { recording, stdout } = recordNode([...names.flatMap((name) => ['-r', join(folder, `${name}.cjs`)]), '-e', '0']);
    const { functions } = top(recording, '--heap', 'js');
    assert.deepEqual(names.map((name) => functions.find((entry) => entry.name === name)?.line), stdout.trim().split('\n').map(Number));
  });

  check('native memory lies under the JavaScript function that caused it, without hex', () => {
    const addon = compile('tests/programs/node/addon.c', ['-shared', '-fPIC'], join(scratch(), 'addon.node'));
    const { recording } = recordNode([program('native.cjs'), addon]);
    // The label has the file only if another module's top level was sampled too.
    const stacks = folded([recording, '--heap', 'malloc']).map(({ frames, value }) => ({ frames: frames.map((name) => name.replace(' (native.cjs)', '')), value }));
    assertNear(bytesEndingIn(stacks, '(top level)', 'keepBuffer'), 32 * MIB, 0.02);
    assert.equal(bytesEndingIn(stacks, 'loadAddon', 'napi_register_module_v1', 'make_table'), 16 * MIB);
    const compressing = stacks.filter(({ frames }) => frames.includes('compressAll') && /^deflate/.test(frames.at(-1)));
    assertNear(compressing.reduce((sum, { value }) => sum + value, 0), 200 * 262 * 1024, 0.25, 'zlib');
    assert.deepEqual(stacks.filter(({ frames }) => frames.includes('(top level)')).flatMap(({ frames }) => frames).filter((name) => /0x|v8::|node::/.test(name)), []);
    const whole = folded([recording, '--heap', 'malloc', '--all-frames']).flatMap(({ frames }) => frames);
    assert.ok(whole.includes('deflateSync') || whole.includes('zlibBufferSync'));
    assert.deepEqual(whole.filter((name) => name.startsWith('0x')), []);
  });

  check("the thread pool's memory lies under the function that asked for the work", () => {
    const addon = compile('tests/programs/node/async_addon.c', ['-shared', '-fPIC'], join(scratch(), 'addon.node'));
    const { recording, stdout } = recordNode([program('pool.cjs'), addon], FINE);
    assert.deepEqual(stdout.split('\n').sort(), ['', String(4 * MIB), '64']);
    const { functions } = top(recording, '--heap', 'malloc', '--metric', 'alloc');
    const totalOf = (name) => functions.find((entry) => entry.name === name)?.total;
    // zlib's builds differ, but each needs at least what its manual says.
    for (const [name, least] of [['writeToGzip', 40 * 256 * 1024], ['pipeToGzip', 40 * 384 * 1024], ['expand', 4 * MIB], ['deriveKey', 8 * MIB]]) {
      assert.ok(totalOf(name) > 0.95 * least && totalOf(name) < 1.7 * least, `${name} has ${totalOf(name)}`);
    }
    assert.equal(bytesEndingIn(folded([recording, '--heap', 'malloc']), 'askAddon', 'make_table'), 16 * MIB);
  });

  check('collected objects are freed, and arrays that were shifted stay live', () => {
    const { recording } = recordUnchanged(['--expose-gc', program('queue.cjs')], FINE);
    assertNear(jsBytes(recording, 'droppedQueue'), 2000 * 16048, 0.15);
    assertNear(jsBytes(recording, 'keptQueue', 'live'), 2000 * 16048, 0.15);
    assert.ok(jsBytes(recording, 'droppedQueue', 'live') < MIB);
  });

  check('workers are profiled however they end, and their heaps go with them', () => {
    const { recording } = recordUnchanged([scenes, 'workers']);
    assertNear(bytesEndingIn(folded([recording, '--heap', 'js']), 'inWorker', 'hog'), 4 * 2500 * ROW, 0.15);
    assert.equal(jsBytes(recording, 'hog', 'live'), 0);
  });

  check('workers can be stopped while they start, and be left running at exit', () => {
    assert.equal(recordUnchanged([scenes, 'stillborn'], FINE).status, 3);
  });

  check('a child process has a recording of its own', () => {
    const { recording, recordings } = recordUnchanged([scenes, 'children'], FINE);
    assert.equal(jsBytes(recording, 'hog'), 0);
    const others = recordings.filter((path) => path !== recording);
    assertNear(Math.max(...others.map((path) => jsBytes(path, 'hog'))), 5000 * ROW, 0.12);
  });

  check('a killed process has all of its samples', () => {
    const { recording, signal } = recordNode([scenes, 'killed'], FINE);
    assert.equal(signal, 'SIGKILL');
    assertNear(jsBytes(recording, 'hog', 'live'), 5000 * ROW, 0.12);
  });

  check('an idle process has all of its samples, and still handles signals', async () => {
    const folder = scratch();
    const child = start([findNode(), scenes, 'idle'], { env: profiling(folder, FINE) });
    await until('the program to idle', () => child.output.stdout);
    assertNear(jsBytes(recordingsIn(folder)[0], 'hog', 'live'), 5000 * ROW, 0.12);
    child.kill('SIGTERM');
    assert.equal((await child.ended).status, 7);
  });

  check('when the heap runs out, the program dies as usual and the recording names the hog', () => {
    const argv = ['sh', '-c', 'ulimit -c 0; exec "$@"', 'sh', findNode(), '--max-old-space-size=64', scenes, 'exhausted'];
    const { folder, signal, stderr } = record(argv);
    assert.equal(signal, 'SIGABRT');
    assert.match(stderr, /JavaScript heap out of memory/);
    const [first] = top(folder, '--metric', 'live').functions;
    assert.equal(first.name, 'hog');
    assert.ok(first.self > 40 * MIB);
  });

  check('a stack overflow is still an exception', () => {
    assert.match(recordUnchanged([scenes, 'overflow'], FINE).stdout, /Maximum call stack/);
  });

  check('the inspector can sample the heap and measure coverage at the same time', () => {
    const { recording, stdout } = recordNode([scenes, 'inspected'], FINE);
    assert.equal(stdout, 'true\n');
    assertNear(jsBytes(recording, 'hog'), 10000 * ROW, 0.1);
  });

  check('--heap-prof still writes its own profile, and the report has a note', () => {
    const folder = scratch();
    const { recording } = recordNode(['--heap-prof', `--heap-prof-dir=${folder}`, scenes, 'plain'], FINE);
    assert.match(readFileSync(join(folder, readdirSync(folder)[0]), 'utf8'), /"functionName":"hog"/);
    assertNear(jsBytes(recording, 'hog'), 5000 * ROW, 0.12);
    assert.match(heapprof(['top', recording]).stderr, /also ran V8's sampling heap profiler/);
  });

  check('it works without a JIT, and with names for perf', () => {
    for (const flags of [['--jitless'], ['--perf-basic-prof', '--interpreted-frames-native-stack']]) {
      const { recording, pid } = recordNode([...flags, scenes, 'plain'], FINE);
      rmSync(`/tmp/perf-${pid}.map`, { force: true });
      assertNear(jsBytes(recording, 'hog'), 5000 * ROW, 0.12, flags[0]);
    }
  });

  check('HEAPPROF_RUNTIMES=0 leaves the JavaScript heap alone', () => {
    const { recording, status } = recordNode([scenes, 'plain'], { HEAPPROF_RUNTIMES: '0' });
    assert.equal(status, 0);
    assert.equal(selfOf(top(recording), 'hog'), 0);
  });

  check('the TypeScript compiler writes the same output', () => {
    const compiler = join(root, 'node_modules/typescript/lib/tsc.js');
    const compileTo = (folder) => [
      compiler, '--allowJs', '--declaration', '--lib', 'es5', '--typeRoots', folder, '--outDir', folder, program('inlined.cjs'),
    ];
    const contents = (folder) => readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));
    const [plain, profiled] = [scratch(), scratch()];
    const { recording, status } = recordNode(compileTo(profiled), FINE);
    mustRun([findNode(), ...compileTo(plain)], { cwd: scratch() });
    assert.equal(status, 0);
    assert.deepEqual(contents(profiled), contents(plain));
    assert.ok(top(recording, '--heap', 'js').functions.some(({ name }) => name === 'createSourceFile'));
  });
}
