import assert from 'node:assert/strict';
import { chmodSync, copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { install } from '../support/conda.mjs';
import { assertNear, heapprof, heapprofJson, scratch, selfOf } from '../support/harness.mjs';
import { pythonSuite, recordScene } from '../support/python_suite.mjs';
import { assertRequestsAreRecorded, webFolder } from '../support/wsgi.mjs';

const pythonOf = (name, ...packages) => join(install(name, packages, 'bin/python'), 'bin/python');

for (const version of ['3.10', '3.11', '3.12', '3.13', '3.14']) pythonSuite(pythonOf(`python-${version}`, `python=${version}`));

test("CPython's own mimalloc is not called unseen, and its objects are recorded", () => {
  const { recording } = recordScene(pythonOf('python-3.14', 'python=3.14'), 'plain', { PYTHONMALLOC: 'mimalloc', HEAPPROF_INTERVAL: '4K' });
  assert.doesNotMatch(heapprof(['top', recording]).stderr, /linked in|not seen/);
  assertNear(selfOf(heapprofJson(['top', recording, '--metric', 'live', '--heap', 'python']), 'keep_page'), 100 * 100_033, 0.02);
});

test("gevent's greenlets have their own functions", () =>
  assertRequestsAreRecorded((address) => ['/usr/bin/python3', '-m', 'gunicorn', '--worker-class', 'gevent', '--bind', address, '--chdir', webFolder, 'web:application']));

test('uwsgi, which loads the interpreter as a plugin', () =>
  assertRequestsAreRecorded((address) => ['uwsgi', '--plugin', 'python3', '--master', '--die-on-term', '--processes', '2', '--threads', '2', '--http-socket', address, '--wsgi-file', join(webFolder, 'web.py')]));

test('Apache, which loads mod_wsgi twice and runs the application in a subinterpreter', () =>
  assertRequestsAreRecorded((address) => {
    const folder = scratch();
    chmodSync(folder, 0o755);
    copyFileSync(join(webFolder, 'web.py'), join(folder, 'web.py'));
    writeFileSync(join(folder, 'httpd.conf'), [
      ...['mpm_event', 'authz_core', 'wsgi'].map((name) => `LoadModule ${name}_module /usr/lib/apache2/modules/mod_${name}.so`),
      'ServerName localhost',
      `Listen ${address}`,
      'PidFile httpd.pid',
      'ErrorLog errors',
      `WSGIScriptAlias / ${folder}/web.py`,
    ].join('\n'));
    // As it stops, it signals its whole process group.
    return ['setsid', '/usr/sbin/apache2', '-d', folder, '-f', 'httpd.conf', '-DFOREGROUND'];
  }));

test('a free-threaded build gets native profiling and a note', () => {
  const { recording } = recordScene(pythonOf('python-free-threaded', 'python-freethreading=3.14'), 'plain');
  assert.match(heapprof(['top', recording]).stderr, /runs on Python, whose own heap is not seen.*free-threaded/s);
  assert.equal(heapprofJson(['info', recording]).processes[0].heaps.python, undefined);
});
