// A JVM works the same with the library as without, whatever else is going on in it.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { folded, heapprof, heapprofJson, MIB, mustRun, profiling, record, scratch, selfOf } from '../support/harness.mjs';
import {
  assertNoAddresses, bytesUnder, checkJavac, checkRedefinition, checkStress, classes, compileWithJni, filesIn, javaCommand, javaSources,
  recordUnnoticed, systemJdk as jdk,
} from '../support/java.mjs';

const observed = (recording) => selfOf(heapprofJson(['top', recording]), 'Observer.main');
const warningsOf = (recording) => heapprof(['top', recording]).stderr;

test('the program sees the same threads and identity hashes', () => {
  assert.ok(observed(recordUnnoticed(javaCommand(jdk, 'Observer')).recording) > 16 * MIB);
});

test('the library attaches although classes are loaded before the JVM is ready', () => {
  assert.ok(observed(recordUnnoticed(javaCommand(jdk, '--add-modules', 'java.sql', 'Observer')).recording) > 16 * MIB);
});

test('threads, collections, class unloading and System.exit go well under -Xcheck:jni', () => {
  checkStress(jdk, ['-Xcheck:jni'], 12);
});

test('a Java agent can redefine the classes that are running', () => {
  checkRedefinition(jdk, [], 12);
});

test('Flight Recorder and the library both record', () => {
  const flight = join(scratch(), 'flight.jfr');
  const flags = ['-Xlog:jfr+startup=off', `-XX:StartFlightRecording=settings=profile,filename=${flight}`];
  const { recording, status, stderr } = record(javaCommand(jdk, ...flags, 'Observer'));
  assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
  assert.ok(observed(recording) > 16 * MIB);
  assert.match(mustRun([join(jdk.home, 'bin/jfr'), 'summary', flight]).stdout, /jdk\.ObjectAllocationSample +[1-9]/);
});

test('beside an agent that has the sampler, native memory keeps its Java frames and a note says why', () => {
  const recording = checkStress(jdk, [`-agentpath:${compileWithJni('rival_agent')}`], 4);
  assert.match(warningsOf(recording), /another agent/);
});

test('a JVM that a C program loads privately is profiled, and the program outlives it', () => {
  const embedder = compileWithJni('embedder', [], join(scratch(), 'embedder'));
  const argv = [embedder, join(jdk.home, 'lib/server/libjvm.so'), `-Djava.class.path=${classes()}`, 'Observer'];
  const { recording, stdout } = recordUnnoticed(argv);
  assert.match(stdout, /destroyed/);
  assert.ok(observed(recording) > 16 * MIB);
  assert.equal(selfOf(heapprofJson(['top', recording]), 'allocate_afterwards'), 32 * MIB);
});

test('an unknown JVM gets native profiling and a note', () => {
  const jvm = compileWithJni('other_jvm');
  const launcher = compileWithJni('other_jvm', ['-DLAUNCHER', jvm], join(scratch(), 'launcher'));
  const { recording, stdout } = recordUnnoticed([launcher]);
  assert.equal(stdout, 'the class\n');
  assert.equal(selfOf(heapprofJson(['top', recording]), 'other_jvm_start'), 32 * MIB);
  assert.match(warningsOf(recording), /not HotSpot/);
});

test('HEAPPROF_RUNTIMES=0 leaves the JVM alone, and its code is not shown as addresses', () => {
  const { recording } = record(javaCommand(jdk, 'Stress', '1'), { env: { HEAPPROF_RUNTIMES: '0' } });
  const stacks = folded([recording]);
  assert.equal(bytesUnder(stacks, 'Stress.churn'), 0);
  assert.ok(bytesUnder(stacks, '[Java code]', 'Java_java_util_zip_Deflater_init') > 16 * MIB);
  assertNoAddresses(stacks);
});

test('javac writes the same classes', () => {
  checkJavac(jdk);
});

test('Maven says and builds the same', () => {
  const repository = '/usr/share/maven-repo';
  const plugin = 'org/apache/maven/plugins/maven-compiler-plugin';
  const version = readdirSync(join(repository, plugin)).sort((a, b) => a.localeCompare(b, 'en', { numeric: true })).at(-1);
  const project = scratch();
  writeFileSync(join(project, 'pom.xml'), `<project>
    <modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>programs</artifactId><version>1</version>
    <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
    <build><sourceDirectory>${dirname(javaSources[0])}</sourceDirectory></build>
  </project>`);
  const folder = scratch();
  const [plain, profiled] = [{}, profiling(folder)].map((env) => {
    mustRun(['rm', '-rf', join(project, 'target')]);
    const argv = ['mvn', '--offline', '--batch-mode', `-Dmaven.repo.local=${repository}`, `org.apache.maven.plugins:maven-compiler-plugin:${version}:compile`];
    const { stdout, stderr } = mustRun(argv, { cwd: project, env: { ...env, JAVA_HOME: jdk.home, MAVEN_OPTS: '-XX:TieredStopAtLevel=1' } });
    return { stdout: stdout.replace(/(Total time|Finished at):.*/g, ''), stderr, files: filesIn(join(project, 'target/classes')) };
  });
  assert.ok(existsSync(join(project, 'target/classes/Stress.class')));
  assert.deepEqual(profiled, plain);
  assert.ok(bytesUnder(folded([folder, '--heap', 'java']), 'org.apache.maven.cli.MavenCli.main') > 16 * MIB);
});
