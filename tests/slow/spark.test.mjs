// Real Spark from conda-forge, with a master and two workers on this machine.
import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { install } from '../support/conda.mjs';
import { assertNear, command, compile, folded, library, MIB, mustRun, root, run, scratch } from '../support/harness.mjs';

const MINUTE = 60_000;

const prefix = install('spark', ['pyspark=4.1'], 'bin/spark-submit');
const python = join(prefix, 'bin/python3');
const env = {
  SPARK_HOME: mustRun([python, '-c', 'import pyspark; print(pyspark.__path__[0])']).stdout.trim(),
  SPARK_SCALA_VERSION: '2.13',
  SPARK_LOCAL_IP: '127.0.0.1',
  PYSPARK_PYTHON: python,
};

function submit(options, args) {
  const [folder, conf] = [scratch(), scratch()];
  writeFileSync(join(conf, 'spark-defaults.conf'), [
    'spark.master local-cluster[2,1,1024]',
    'spark.ui.enabled false',
    'spark.driver.host 127.0.0.1',
    'spark.scheduler.minRegisteredResourcesRatio 1',
    'spark.cores.max 2',
    'spark.scheduler.maxRegisteredResourcesWaitingTime 10min',
    'spark.executorEnv.LD_PRELOAD libutil.so.1',
  ].join('\n'));
  const line = [command, 'spark', '-o', folder, ...options, join(prefix, 'bin/spark-submit'), ...args];
  return { folder, ...mustRun(line, { env: { ...env, SPARK_CONF_DIR: conf }, cwd: scratch(), timeout: 15 * MINUTE }) };
}

test('the driver, the executors and their Python workers are profiled and tagged', () => {
  const { folder, stdout, stderr } = submit([], [join(root, 'examples/spark_job.py')]);
  assert.match(stdout, /^sum: 28$/m);
  assert.match(stderr, /heapprof: recorded the driver, 2 executors and [1-9]/);
  assert.doesNotMatch(stderr, /heapprof: warning/);

  const roots = (...args) => [...new Set(folded([folder, ...args]).map(({ frames }) => frames[0]))].sort();
  for (const role of ['driver', 'executor', 'python-driver', 'python-worker']) assert.ok(roots('--by', 'role').includes(`role=${role}`), role);
  assert.deepEqual(roots('--tag', 'role=executor', '--by', 'executor'), ['executor=0', 'executor=1']);
  assert.match(roots('--tag', 'role=python-worker', '--by', 'executor').join(), /^(executor=[01],?)+$/);
  assert.match(roots('--tag', 'role=python-worker', '--by', 'spark_app').join(), /^spark_app=app-[\d-]+$/);

  const hoarded = folded([folder, '--tag', 'role=python-worker', '--focus', '^hoard$']);
  assertNear(hoarded.reduce((sum, { value }) => sum + value, 0), 8 * 32 * MIB, 0.15);
});

test("executors without the library do their work, with the job's own files and settings", () => {
  const [job, file] = ['job.py', 'words.txt'].map((name) => join(scratch(), name));
  writeFileSync(file, 'shipped');
  writeFileSync(job, `import os
from pyspark import SparkContext, SparkFiles
def look(_):
    return open(SparkFiles.get("words.txt")).read(), os.environ["GREETING"], os.environ["LD_PRELOAD"]
with SparkContext() as context:
    print(*context.parallelize([0], 1).map(look).first())
`);
  const missing = join(scratch(), 'missing.so');
  const { stdout, stderr } = submit(['--library', missing], ['--files', file, '--conf', 'spark.executorEnv.GREETING=hello', job]);
  assert.ok(stdout.includes(`shipped hello ${missing}:libutil.so.1\n`), stdout);
  assert.match(stderr, /no executor left a recording/);
});

test('a real glibc 2.28 refuses to start a program with the library, and starts it with the gate', () => {
  const machine = process.arch === 'arm64' ? 'aarch64' : 'x86_64';
  const sysroot = `${machine}-conda-linux-gnu/sysroot`;
  const old = join(install('glibc-2.28', [`sysroot_linux-${machine === 'x86_64' ? '64' : machine}=2.28`], sysroot), sysroot, 'lib64');
  const loader = join(old, readdirSync(old).find((name) => name.startsWith('ld-linux')));
  const folder = scratch();
  writeFileSync(join(folder, 'main.c'), 'int main(void) { return 7; }\n');
  const program = compile(join(folder, 'main.c'), [`--sysroot=${old}/..`, `-B${old}/../usr/lib64`, `-L${old}/../usr/lib64`, `-Wl,-rpath,${old},--dynamic-linker,${loader}`]);

  const refused = run([program], { env: { LD_PRELOAD: library } });
  assert.match(refused.stderr, /version `GLIBC_2\.3\d' not found/);
  assert.notEqual(refused.status, 7);
  const passed = run([program], { env: { LD_PRELOAD: join(root, 'build/libheapprof-gate.so') } });
  assert.match(passed.stderr, /is not profiled: this machine has glibc 2\.28/);
  assert.equal(passed.status, 7);
});
