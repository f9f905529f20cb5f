// The advice that needs a JVM, or a kernel that grants huge pages.
import { join } from 'node:path';
import test from 'node:test';
import { assertAdviceWorks } from '../support/advice.mjs';
import { compile, mustRun, root, scratch } from '../support/harness.mjs';

const classes = scratch();
mustRun(['javac', '-d', classes, join(root, 'tests/programs/analysis/Mended.java')]);
const java = (fault, ...options) => ['java', ...options, '-cp', classes, 'Mended', fault];

for (const [fault, expected] of [
  ['notifyAsync', { rule: 'leak', says: /Create one and share it/ }],
  ['compress', { rule: 'unclosed-deflaters', says: /end\(\) on each Deflater/ }],
  ['decompress', { rule: 'unclosed-inflaters', says: /end\(\) on each Inflater/ }],
  ['takeBuffers', { rule: 'direct-buffers', says: /bounded pool/ }],
  ['growPool', { rule: 'hog', says: /is a pool's.*Lower its size/, never: /bounded pool/ }],
  ['takeUnsafely', { rule: 'unsafe-memory', says: /freeMemory/ }],
]) {
  test(`${expected.rule}: ${fault}`, () => assertAdviceWorks(java(fault), { ...expected, blames: fault }));
}

test('garbage-collection: a heap that is nearly full', () =>
  assertAdviceWorks(java('fillHeap', '-XX:+UseSerialGC', '-Xmx64m'), {
    rule: 'garbage-collection', says: /-Xm[xn]/, mendedArgv: java('fillHeap', '-XX:+UseSerialGC', '-Xmx2g', '-Xmn1500m'),
  }));

test('huge-pages', () =>
  assertAdviceWorks([compile('tests/programs/analysis/mended.c', ['-pthread', '-Wl,--no-as-needed', '-lz']), 'map_sparsely'], {
    rule: 'huge-pages', blames: 'map_sparsely', says: /PR_SET_THP_DISABLE/,
  }));
