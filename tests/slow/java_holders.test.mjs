// `heapprof holders` on every supported JDK with every collector, and with each layout of objects.
import { join } from 'node:path';
import { test } from 'node:test';
import { install } from '../support/conda.mjs';
import { jdkOf } from '../support/java.mjs';
import { checkAllocatingFunctions, checkKeepers } from '../support/java_holders.mjs';

const COLLECTORS = ['G1', 'Parallel', 'Serial', 'Z', 'Shenandoah'];

const LAYOUTS = [
  [11, '-XX:-UseCompressedOops'],
  [17, '-XX:-UseCompressedClassPointers'],
  [21, '-XX:ObjectAlignmentInBytes=16'],
  [21, '-XX:+UseZGC', '-XX:+ZGenerational'],
  [25, '-XX:+UseCompactObjectHeaders'],
  [25, '-XX:+UseCompactObjectHeaders', '-XX:+UseZGC'],
];

for (const version of [11, 17, 21, 25]) {
  const jdk = jdkOf(join(install(`openjdk-${version}`, [`openjdk=${version}`], 'bin/javac'), 'bin/javac'));

  for (const collector of COLLECTORS) {
    if (collector === 'Shenandoah' && version === 11) continue; // conda-forge builds it without
    const flags = ['-XX:+UnlockExperimentalVMOptions', `-XX:+Use${collector}GC`];
    test(`JDK ${version} with ${collector}: the holders and the classes' totals are right`, () => checkKeepers(jdk, flags));
    test(`JDK ${version} with ${collector}: the holders have their functions`, () => checkAllocatingFunctions(jdk, flags));
  }

  for (const [, ...flags] of LAYOUTS.filter(([wanted]) => wanted === version)) {
    test(`JDK ${version} with ${flags.join(' ')}: the classes' totals are right`, () => checkKeepers(jdk, ['-XX:-UsePerfData', '-Xshare:off', ...flags]));
  }
}
