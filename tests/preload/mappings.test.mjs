// Memory that comes from neither malloc nor a plain anonymous mapping.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MIB, compile, folded, mustRun, record } from '../support/harness.mjs';

const mappings = compile('tests/programs/resident/mappings.c');
const threads = compile('tests/programs/resident/threads.c', ['-pthread']);

function mapped(recording, metric) {
  const stacks = folded([recording, '--heap', 'mmap', '--metric', metric]);
  return (name) => stacks.filter(({ frames }) => frames.includes(name)).reduce((sum, { value }) => sum + value, 0);
}

for (const means of ['anon', 'sysv', 'memfd', 'zero', '/dev/shm']) {
  test(`a mapping is recorded exactly, and so is its end: ${means}`, () => {
    const { recording } = record([mappings, means, '5']);
    const [live, allocated] = [mapped(recording, 'live'), mapped(recording, 'alloc')];
    assert.deepEqual([live('new_frame'), live('scratch_frame'), allocated('scratch_frame')], [5 * MIB, 0, 5 * MIB]);
  });
}

test("a thread's stack lives until the thread has ended and is joined or detached", () => {
  const { recording, stdout } = record([threads]);
  const [live, allocated] = [mapped(recording, 'live'), mapped(recording, 'alloc')];
  const sites = ['never_ends', 'never_joined', 'joined', 'detached', 'of_c11', 'on_own_stack'];
  assert.deepEqual(sites.map((site) => allocated(site) / MIB), [100, 100, 200, 300, 100, 0]);
  assert.deepEqual(sites.map((site) => live(site) / MIB), [100, 100, 0, 0, 0, 0]);
  assert.equal(stdout, mustRun([threads]).stdout, 'a new thread has no frame of ours');
});

for (const sanitizer of ['address', 'thread']) {
  test(`threads start and end as usual under -fsanitize=${sanitizer}`, () => {
    const program = compile('tests/programs/resident/threads.c', ['-pthread', `-fsanitize=${sanitizer}`, '-DWITHOUT_C11']);
    const env = { ASAN_OPTIONS: 'detect_leaks=0', TSAN_OPTIONS: 'report_bugs=0' };
    assert.equal(record([program], { env }).status, 0);
  });
}
