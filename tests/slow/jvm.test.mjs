// Every supported JDK with every collector, from conda-forge, and the build without JDK headers.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { checkCollector, checkJavaErrors, checkJavaGarbage } from '../support/collector_suite.mjs';
import { install } from '../support/conda.mjs';
import { heapprof, mustRun, record, root, scratch } from '../support/harness.mjs';
import {
  checkJavac, checkJniLibrary, checkLargeArrays, checkLifetimes, checkMemoryHog, checkMixedSizes, checkOutOfMemory, checkRedefinition,
  checkStress, javaCommand, jdkOf, recordUnnoticed, systemJdk,
} from '../support/java.mjs';

const COLLECTORS = {
  G1: ['-XX:+UseG1GC'],
  Parallel: ['-XX:+UseParallelGC'],
  ZGC: ['-XX:+UnlockExperimentalVMOptions', '-XX:+UseZGC'],
};

const warningsOf = (recording) => heapprof(['top', recording]).stderr;

for (const version of [8, 11, 17, 21, 25]) {
  const jdk = jdkOf(join(install(`openjdk-${version}`, [`openjdk=${version}`], 'bin/javac'), 'bin/javac'));
  const hasJavaHeap = version >= 11;

  for (const [collector, flags] of Object.entries(COLLECTORS)) {
    if (collector === 'ZGC' && version === 8) continue;
    const setting = `JDK ${version} with ${collector}`;

    test(`${setting}: the shares are right`, () => {
      // JDK 11 overcounts objects near the interval's size, so it gets the usual one.
      const recording = checkMemoryHog(jdk, flags, { hasJavaHeap, ...(version === 11 && { env: {} }) });
      assert.equal(/only since Java 11/.test(warningsOf(recording)), !hasJavaHeap);
    });

    test(`${setting}: the stress ends as it does alone, under -Xcheck:jni`, () => {
      checkStress(jdk, [...flags, '-Xcheck:jni'], 10);
    });

    if (!hasJavaHeap) continue;
    test(`${setting}: deaths are recorded`, () => checkLifetimes(jdk, flags));

    test(`${setting}: an OutOfMemoryError leaves the hog's name`, () => {
      checkOutOfMemory(jdk, flags);
    });
  }

  test(`JDK ${version}: a JNI library has a mixed stack, with lines`, () => checkJniLibrary(jdk));

  test(`JDK ${version}: running classes can be redefined`, () => checkRedefinition(jdk, [], 10));

  test(`JDK ${version}: the program sees the same threads and identity hashes`, () => {
    recordUnnoticed(javaCommand(jdk, 'Observer'));
  });

  test(`JDK ${version}: javac writes the same classes`, () => checkJavac(jdk));

  if (hasJavaHeap) test(`JDK ${version}: G1 still frees large arrays early, and may move them`, () => checkLargeArrays(jdk));

  if (hasJavaHeap) test(`JDK ${version}: each kind of OutOfMemoryError is explained`, () => checkJavaErrors(jdk, []));

  if (hasJavaHeap) test(`JDK ${version}: promoted garbage is undecided until it is collected`, () => checkJavaGarbage(jdk));

  for (const collector of version === 25 ? ['G1', 'Parallel', 'Serial', 'Z', 'Shenandoah'] : []) {
    test(`JDK ${version} with ${collector}: a leak is found, and garbage is none`, () => checkCollector(jdk, [`-XX:+Use${collector}GC`]));
  }

  if (version >= 17) test(`JDK ${version}: large arrays keep their share`, () => checkMixedSizes(jdk));
}

test('without JDK headers, make says what it left out, and a JVM gets a note', () => {
  const build = scratch();
  const library = join(build, 'libheapprof.so');
  assert.match(mustRun(['make', '-s', '-C', root, 'JDK=none', `BUILD=${build}`, 'CFLAGS=', library]).stderr, /Java support is left out/);
  const { recording, status, stderr } = record(javaCommand(systemJdk, 'Observer'), { env: { LD_PRELOAD: library } });
  assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
  assert.match(warningsOf(recording), /without the JDK's headers/);
});
