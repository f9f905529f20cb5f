import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { compile, folded, mustRun, root, scratch } from '../support/harness.mjs';
import { recordCommands } from '../support/on_command.mjs';

const namespaceFile = join(scratch(), 'namespace');
const sources = ['host/tags.c', 'host/environment.c', 'host/errand.c', 'host/thread.c', 'base/sys.c'].map((file) => join(root, 'preload', file));
const program = compile('tests/programs/prints_tags.c', [...sources, `-DPOD_NAMESPACE_FILE="${namespaceFile}"`]);

function tags(variables, commandLine = 'app') {
  const words = (text) => text.split(' ').filter(Boolean);
  return mustRun(['env', '-i', ...words(variables), program, ...words(commandLine)]).stdout.trim().replaceAll('\n', ' ');
}

test('a process outside any fleet gets no tags', () => {
  assert.equal(tags('HOSTNAME=a POD_NAME=b CONTAINER_ID=toolbox PMI_RANK= PMI_RANKS=1'), '');
  assert.equal(tags('', ''), '');
  assert.equal(tags('', 'java Main --executor-id 3'), '');
});

test("a launcher's rank comes before the Slurm task that it runs in", () => {
  const slurm = 'SLURM_PROCID=0 SLURM_JOB_ID=77 SLURM_STEP_ID=2';
  assert.equal(tags(slurm), 'rank=0 slurm_job=77 slurm_step=2');
  assert.equal(tags(`${slurm} PMI_RANK=4`), 'rank=4 slurm_job=77 slurm_step=2');
  assert.equal(tags('PMI_RANK=4 OMPI_COMM_WORLD_RANK=3 PMIX_NAMESPACE=job9'), 'rank=3 mpi_job=job9');
});

test('a pod is named by its variables, or by its host name and namespace file', () => {
  const pod = 'KUBERNETES_SERVICE_HOST=api HOSTNAME=web-5d';
  assert.equal(tags(pod), 'pod=web-5d');
  writeFileSync(namespaceFile, 'shop\n');
  assert.equal(tags(pod), 'pod=web-5d namespace=shop');
  assert.equal(tags(`${pod} POD_NAME=web POD_NAMESPACE=test`), 'pod=web namespace=test');
});

test("a Spark executor is named by its arguments, and hands that to its Python workers", () => {
  const executor = '/usr/bin/java -cp x org.apache.spark.executor.YarnCoarseGrainedExecutorBackend --executor-id 3 --app-id app_1';
  assert.equal(
    tags('CONTAINER_ID=container_e1_2', executor),
    'yarn_container=container_e1_2 role=executor spark_app=app_1 executor=3 export HEAPPROF_SPARK_APP=app_1 export HEAPPROF_SPARK_EXECUTOR=3',
  );
  assert.equal(tags('HEAPPROF_SPARK_APP=app_1 HEAPPROF_SPARK_EXECUTOR=3', 'python3 -m pyspark.daemon'), 'role=python-worker spark_app=app_1 executor=3');
  assert.equal(tags('', 'java org.apache.spark.deploy.SparkSubmit job.py --executor-id 3'), 'role=driver');
  assert.equal(tags('', 'java org.apache.spark.launcher.Main org.apache.spark.deploy.SparkSubmit'), 'role=launcher');
  assert.equal(tags('', 'bash spark-class org.apache.spark.deploy.SparkSubmit'), '');
});

test('the tags reach the recording, and the secrets beside them do not', () => {
  const recording = recordCommands(['keep 1'], { env: { SLURM_JOB_ID: '77', PYTHON_WORKER_FACTORY_SECRET: 'sesame' } });
  assert.equal(folded([recording, '--by', 'slurm_job'])[0].frames[0], 'slurm_job=77');
  assert.ok(!readFileSync(recording).includes('sesame'));
});
