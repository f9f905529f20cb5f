// What `heapprof spark` hands to spark-submit. slow/spark.test.mjs runs the real one.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { command, heapprof, library, root, run, scratch } from '../support/harness.mjs';
import { onCommand } from '../support/on_command.mjs';

const gate = join(root, 'build/libheapprof-gate.so');
const shipped = `file://${library},file://${gate}`;

function install(script, defaults = '') {
  const home = scratch();
  for (const folder of ['bin', 'conf']) mkdirSync(join(home, folder));
  writeFileSync(join(home, 'conf/spark-defaults.conf'), defaults);
  writeFileSync(join(home, 'bin/spark-submit'), `#!/bin/bash\n${script}\n`, { mode: 0o755 });
  return join(home, 'bin/spark-submit');
}

const unset = { SPARK_HOME: '', SPARK_CONF_DIR: '', MASTER: '', DEPLOY_MODE: '' };

// Returns the arguments that spark-submit got, and the last value of each --conf and of --files.
function submit(args, { defaults, options = [], env } = {}) {
  const folder = scratch();
  const result = heapprof(['spark', '-o', folder, ...options, install('printf "%s\\0" "$@"', defaults), ...args], { env: { ...unset, ...env } });
  assert.equal(result.status, 0, result.stderr);
  const words = result.stdout.split('\0').slice(0, -1);
  const after = (option) => words.filter((_, i) => words[i - 1] === option);
  const conf = Object.fromEntries(after('--conf').map((setting) => setting.match(/^([^=]*)=?(.*)$/).slice(1)));
  return { ...result, folder, words, conf, files: after('--files').at(-1) };
}

test("settings go between the user's options and the application, whose arguments are not read", () => {
  const own = ['--master=spark://head:7077', '-v', '--name', 'a b', '--files', 'x.txt', '--conf', 'a=b'];
  const application = ['job.py', '--master', 'yarn', '--help', ''];
  const { words, conf, files, folder } = submit([...own, ...application], { env: { HEAPPROF_INTERVAL: '64K', HEAPPROF_PUSH_TOKEN: 'sesame' } });
  assert.deepEqual([words.slice(0, own.length), words.slice(-application.length)], [own, application]);
  const variables = ['LD_PRELOAD', 'HEAPPROF_OUT', 'HEAPPROF_INTERVAL'].map((name) => conf[`spark.executorEnv.${name}`]);
  assert.deepEqual([files, ...variables], ['x.txt', gate, folder, '64K']);
  assert.ok(!words.join().includes('sesame'));
});

test("on YARN the library is shipped with the job's own files, wherever those are named", () => {
  const properties = join(scratch(), 'job.conf');
  writeFileSync(properties, '# spark.files no \\\r\n  spark.master : yarn\r\nspark.files=hdfs\\:///a.txt,\\\r\n    b\\u0041.txt \r\n');
  const defaults = 'spark.master yarn\nspark.yarn.dist.files /etc/hive-site.xml\n';
  for (const [args, own] of [
    [[], '/etc/hive-site.xml'],
    [['--files', 'old', '--files=a#b,c', '--conf', 'spark.files=d'], 'a#b,c'],
    [['-c', 'spark.files=d'], 'd'],
    [['--files', 'old-libheapprof.so.txt'], 'old-libheapprof.so.txt'],
    [['--properties-file', properties], 'hdfs:///a.txt,bA.txt'],
  ]) {
    const { files, conf } = submit([...args, 'job.py'], { defaults });
    assert.deepEqual([files, conf['spark.executorEnv.LD_PRELOAD']], [`${own},${shipped}`, './libheapprof-gate.so']);
  }
});

test('a properties file displaces the defaults, unless they are asked for', () => {
  const properties = join(scratch(), 'job.conf');
  writeFileSync(properties, 'spark.master yarn');
  const filesWith = (...args) => submit([...args, '--properties-file', properties, 'job.py'], { defaults: 'spark.files a' }).files;
  assert.deepEqual([filesWith(), filesWith('--load-spark-defaults')], [shipped, `a,${shipped}`]);
});

test("the job's own preloads, tags and settings for the library are kept", () => {
  const defaults = 'spark.executorEnv.LD_PRELOAD /opt/libjemalloc.so\nspark.executorEnv.HEAPPROF_INTERVAL 2M';
  const { conf } = submit(['--conf', 'spark.executorEnv.HEAPPROF_TAGS=team=a', 'job.py'], { defaults, env: { HEAPPROF_INTERVAL: '64K' } });
  assert.equal(conf['spark.executorEnv.LD_PRELOAD'], `${gate}:/opt/libjemalloc.so`);
  assert.match(conf['spark.executorEnv.HEAPPROF_TAGS'], /^run_id=\w+,team=a$/);
  assert.equal(conf['spark.executorEnv.HEAPPROF_INTERVAL'], undefined);
});

test('a driver that the cluster starts is profiled too', () => {
  const inCluster = (master, options) => submit(['--master', master, '--deploy-mode', 'cluster', 'job.py'], { options });
  assert.equal(inCluster('yarn').conf['spark.yarn.appMasterEnv.LD_PRELOAD'], './libheapprof-gate.so');
  const { conf, files } = inCluster('k8s://api', ['--library', '/opt/libheapprof.so']);
  assert.deepEqual([conf['spark.kubernetes.driverEnv.LD_PRELOAD'], conf['spark.executorEnv.LD_PRELOAD'], files], ['/opt/libheapprof.so', '/opt/libheapprof.so', undefined]);
  assert.match(inCluster('k8s://api').stderr, /--library PATH/);
});

test("the user is told of executors that left no recording, and the job's status is passed on", () => {
  const jvm = (main) => `(exec -a java '${onCommand}' org.apache.spark.${main} <<< 'churn 90000')`;
  const script = `${jvm('deploy.SparkSubmit')}; ${jvm('executor.CoarseGrainedExecutorBackend --app-id a --executor-id 1')}; exit 5`;
  const { status, stderr } = heapprof(['spark', '-o', scratch(), install(script), '--master', 'spark://head', 'job.py'], { env: unset });
  assert.equal(status, 5);
  assert.match(stderr, /only 1 of 2 executors left a recording[^]*recorded the driver, 1 executor and 0 Python workers/);
  assert.match(submit(['--master', 'spark://head', 'job.py']).stderr, /no executor left a recording/);
  assert.doesNotMatch(submit(['--master', 'local[2]', 'job.py']).stderr, /executor/);
});

test("of spark-submit's chain of scripts, only the driver's recording stays", () => {
  const folder = scratch();
  const script = install(`exec env bash -c "exec -a java '${onCommand}' org.apache.spark.deploy.SparkSubmit"`);
  assert.match(heapprof(['spark', '-o', folder, script, 'job.py'], { env: unset }).stderr, /recorded the driver/);
  assert.match(readdirSync(folder).join(), /^java\.\d+\.heapprof$/);
});

test('without the library the job runs as it was typed', () => {
  const alone = join(scratch(), 'heapprof');
  copyFileSync(command, alone);
  const { status, stdout, stderr } = run([alone, 'spark', install('echo "$@"'), '--master', 'yarn', 'job.py'], { env: { ...unset, LD_LIBRARY_PATH: '' }, cwd: scratch() });
  assert.deepEqual([status, stdout], [0, '--master yarn job.py\n']);
  assert.match(stderr, /cannot find libheapprof\.so[^]*without being profiled/);
});

test('a dry run, a question and a missing spark-submit leave nothing behind', () => {
  const folder = join(scratch(), 'profiles');
  const spark = (...args) => heapprof(['spark', '-o', folder, ...args], { env: unset });
  assert.match(spark('--dry-run', 'spark-submit', 'my job.py').stdout, /^LD_PRELOAD=.* spark-submit --conf .* 'my job.py'\n$/);
  assert.equal(spark(install('echo "$@"'), '--version').stdout, '--version\n');
  assert.equal(spark(join(scratch(), 'spark-submit'), 'job.py').status, 2);
  assert.ok(!existsSync(folder));
  assert.match(spark('-o', 'hdfs:///profiles', 'spark-submit', 'job.py').stderr, /cannot be written to a URL/);
});
