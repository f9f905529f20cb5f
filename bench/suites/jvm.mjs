// What the library costs a JVM: javac on the sources of java.util.concurrent and java.time, and start-up.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mustRun, scratch } from '../../tests/support/harness.mjs';
import { systemJdk as jdk } from '../../tests/support/java.mjs';
import { median, slowdown, timed } from '../profilers.mjs';

function compilation() {
  const sources = scratch();
  const packages = ['java.base/java/util/concurrent/', 'java.base/java/time/'];
  mustRun([join(jdk.home, 'bin/jar'), 'xf', join(jdk.home, 'lib/src.zip'), ...packages], { cwd: sources });
  const files = mustRun(['find', sources, '-name', '*.java']).stdout.trim().split('\n');
  const patch = ['--patch-module', `java.base=${join(sources, 'java.base')}`];
  return { count: files.length, argv: [jdk.javac, '-XDignore.symbol.file', '-nowarn', ...patch, '-d', scratch(), ...files] };
}

function addedStartUpMs() {
  const folder = scratch();
  writeFileSync(join(folder, 'Empty.java'), 'class Empty { public static void main(String[] args) {} }');
  mustRun([jdk.javac, join(folder, 'Empty.java')]);
  const argv = [jdk.java, '-cp', folder, 'Empty'];
  return 1000 * median(Array.from({ length: 31 }, () => timed('heapprof', argv).seconds - timed('plain', argv).seconds));
}

export default async function jvmSuite() {
  const { count, argv } = compilation();
  return [
    { measure: `javac on ${count} files: time`, heapprof: slowdown('heapprof', argv, 3), target: '1.03' },
    { measure: 'java: added to start-up', heapprof: `${addedStartUpMs().toFixed(1)} ms`, target: '15 ms' },
  ];
}
