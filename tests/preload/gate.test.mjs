import assert from 'node:assert/strict';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { compile, library, mustRun, record, root, scratch } from '../support/harness.mjs';

const gate = join(root, 'build/libheapprof-gate.so');
const script = join(scratch(), 'script');
writeFileSync(script, '#!/bin/sh\nread -r line\necho "$line|$1|$2|$LD_PRELOAD"\n/bin/true\nexit 7\n', { mode: 0o755 });
const through = (LD_PRELOAD) => record([script, 'a b', ''], { input: 'input\n', env: { LD_PRELOAD } });

test('a program runs once, with its input and arguments, and is profiled', () => {
  const { status, stdout, stderr, recording } = through(`${gate}:libm.so.6`);
  assert.deepEqual([status, stdout, stderr], [7, `input|a b||${library}:libm.so.6\n`, '']);
  assert.ok(recording);
});

test('under an old glibc the program runs unprofiled, and that is said once', () => {
  const old = compile('tests/programs/old_glibc.c', ['-shared', '-fPIC']);
  const { status, stdout, stderr, recordings } = through(`${old} ${gate}`);
  assert.deepEqual([status, stdout, recordings], [7, `input|a b||${old} \n`, []]);
  assert.match(stderr, /^heapprof: \S+ is not profiled: this machine has glibc 2\.9,[^\n]*\n$/);
});

test('without the library beside it the program still runs', () => {
  const alone = join(scratch(), 'libheapprof-gate.so');
  copyFileSync(gate, alone);
  const { status, stdout, recordings } = through(alone);
  assert.deepEqual([status, recordings], [7, []]);
  assert.match(stdout, /^input\|a b\|/);
});

test('the gate needs nothing past glibc 2.17, and the library nothing past what the gate checks', () => {
  const newest = (file) => Math.max(...[...mustRun(['readelf', '-V', '-W', file]).stdout.matchAll(/Name: GLIBC_(?:2\.(\d+))?/g)].map(([, minor]) => Number(minor)));
  assert.ok(newest(gate) <= 17);
  assert.ok(newest(library) <= 35);
});
