// What the library finds in the system's JVM. tests/slow/jvm.test.mjs has the other versions.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { folded, heapprof, heapprofJson, MIB, record, selfOf, until } from '../support/harness.mjs';
import {
  bytesUnder, checkJniLibrary, checkLargeArrays, checkLifetimes, checkMemoryHog, checkMixedSizes, checkNames, checkOutOfMemory, javaCommand,
  systemJdk as jdk, whileRunning,
} from '../support/java.mjs';

let hog;
const memoryHog = () => (hog ??= checkMemoryHog(jdk, ['-XX:+UseG1GC']));

function leaksOf(recording) {
  return JSON.parse(heapprof(['leaks', recording, '--json']).stdout || '{}').leaks ?? [];
}

test('the Java heap and native memory are charged to the right Java methods', () => {
  memoryHog();
});

test("the JVM's own memory is grouped by area, and --all-frames shows its functions", () => {
  const areas = folded([memoryHog(), '--heap', 'malloc']).filter(({ frames }) => frames.length === 1).map(({ frames }) => frames[0]);
  assert.ok(areas.includes('[JVM: garbage collector]'), areas.join());
  const mapped = heapprofJson(['top', memoryHog(), '--heap', 'mmap']).functions;
  assert.equal(mapped[0].name, '[JVM: Java heap and collector]');
  assert.ok(mapped.some(({ name }) => name === '[JVM: compiler]'));
  assert.ok(bytesUnder(folded([memoryHog(), '--heap', 'malloc', '--all-frames']), 'Unsafe_AllocateMemory0') > 200 * MIB);
});

test("explain looks through the JDK's frames to the methods that hold Deflaters and direct buffers", () => {
  const { findings } = heapprofJson(['explain', memoryHog()]);
  assert.match(findings.find((finding) => finding.function === 'MemoryHog.forgetDeflaters').fix, /end\(\)/);
  assert.match(findings.find((finding) => finding.function === 'MemoryHog.keepDirectBuffers').fix, /direct buffers/);
});

test('a JNI library called from compiled code has one mixed stack, with lines', () => checkJniLibrary(jdk));

test('deaths are recorded while the program idles, and objects have their class and line', () => checkLifetimes(jdk, []));

test('large arrays keep their share among small objects', () => {
  checkMixedSizes(jdk);
});

test('G1 still frees large arrays early, and their deaths are recorded', () => checkLargeArrays(jdk));

test('names keep characters above U+FFFF, and only a lambda loses its ending', () => checkNames(jdk));

test('after an OutOfMemoryError the recording names the hog and the limit', () => {
  const { findings } = heapprofJson(['explain', checkOutOfMemory(jdk, ['-XX:+UseG1GC'])]);
  assert.equal(findings[0].function, 'Hoarder.rememberSession');
  assert.ok(findings.some(({ bottleneck }) => /Java heap's limit/.test(bottleneck)));
});

test("the number and time of collections agree with the JVM's own", () => {
  const { recording, stdout } = record(javaCommand(jdk, '-XX:+UseSerialGC', '-Xms256m', 'Collector'));
  const [count, milliseconds, waited] = stdout.split(' ').map(Number);
  const [, collections, seconds] = heapprof(['explain', recording, '--at', 'end']).stdout.match(/([\d,]+) collections? took ([\d.]+) s /);
  assert.equal(Number(collections.replaceAll(',', '')), count);
  // A pause lies around what the JVM counts, and within the program's wait. It is shown to a tenth of a second.
  assert.ok(seconds * 1000 > milliseconds - 100 && seconds * 1000 < waited + 100, `${seconds} s, where the program says ${stdout}`);
});

test('the hog is named when the JVM exits at once on OutOfMemoryError', () => {
  checkOutOfMemory(jdk, ['-XX:+ExitOnOutOfMemoryError']);
});

test('leaks names the Java method behind a native leak while the service runs', async () => {
  await whileRunning(javaCommand(jdk, 'LeakyService', '600'), async (recording) => {
    await until('the leak', () => leaksOf(recording)[0]?.function === 'LeakyService.compressExport', 120);
    assert.ok(!leaksOf(recording).some((leak) => leak.function === 'LeakyService.compressPage'));
  }, { HEAPPROF_INTERVAL: '64K' });
});

test('leaks names a leak on the Java heap, and a kill leaves the hog in the recording', async () => {
  const recording = await whileRunning(javaCommand(jdk, '-Xmx2g', '-Xmn8m', 'Hoarder', '20'), async (running) => {
    await until('the leak', () => leaksOf(running)[0]?.function === 'Hoarder.rememberSession', 120);
    await until('it to outgrow the garbage', () => selfOf(heapprofJson(['top', running, '--metric', 'live']), 'Hoarder.rememberSession') > 24 * MIB);
    return running;
  }, { HEAPPROF_INTERVAL: '64K' });
  assert.equal(heapprofJson(['top', recording, '--metric', 'live', '--heap', 'java']).functions[0].name, 'Hoarder.rememberSession');
});
