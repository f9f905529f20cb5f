import assert from 'node:assert/strict';
import test from 'node:test';
import { assertAdviceWorks } from '../support/advice.mjs';
import { compile, library } from '../support/harness.mjs';
import { compileScripted, compileScriptedRust } from '../support/scripted_clock.mjs';

const c = compileScripted('tests/programs/analysis/mended.c', ['-pthread', '-Wl,--no-as-needed', '-lz']);
// jemalloc's thread gives pages back by the real clock.
const inRealTime = compile('tests/programs/analysis/mended.c', ['-pthread', '-Wl,--no-as-needed', '-lz']);
const cpp = compileScripted('tests/programs/analysis/mended.cpp', ['-pthread']);
const rust = compileScriptedRust('tests/programs/analysis/mended.rs');

const under = (allocator) => ({ LD_PRELOAD: `${library} ${allocator}` });
const CASES = [
  [c, 'lose_block', { rule: 'leak', blames: 'lose_block', says: /Free each block/ }],
  [c, 'extend_log', { rule: 'leak', blames: 'extend_log', says: /empty it/, never: /Free each block/ }],
  [c, 'pool_grow', { rule: 'leak', says: /Release each item/, never: /Free each block/ }],
  [c, 'lose_mapping', { rule: 'leak', blames: 'lose_mapping', says: /Unmap each/ }],
  [c, 'start_waiter', { rule: 'leak', blames: 'start_waiter', says: /Let each thread end/, never: /join/ }],
  [c, 'start_unjoined', { rule: 'leak', blames: 'start_unjoined', says: /pthread_join/ }],
  [cpp, 'remember', { rule: 'leak', blames: 'remember', says: /container.*bound it/, never: /Free each block/ }],
  [cpp, 'start_worker', { rule: 'leak', blames: 'start_worker', says: /join\(\) or detach\(\)/ }],
  [rust, 'remember', { rule: 'leak', blames: 'remember', says: /Vec.*bound it/, never: /Free each block/ }],
  [rust, 'start_waiter', { rule: 'leak', blames: 'start_waiter', says: /Let each thread end/ }],
  [c, 'hold_rows', { rule: 'hog', blames: 'hold_rows', says: /release it as soon/ }],
  [c, 'build_reports', { rule: 'hog', blames: 'build_reports', says: /keep the result/ }],
  [c, 'sort_rows', { rule: 'peak', blames: 'sort_rows', says: /smaller batches/ }],
  [c, 'make_temporaries', { rule: 'churn', blames: 'make_temporaries', says: /reuse the buffer/ }],
  [cpp, 'format_lines', { rule: 'churn', blames: 'format_lines', says: /clear\(\)/ }],
  [c, 'append_bytes', { rule: 'realloc', blames: 'append_bytes', says: /double it/ }],
  [c, 'open_streams', { rule: 'unclosed-zlib', blames: 'open_streams', says: /deflateEnd/ }],
  [c, 'share_work', { rule: 'odd-one-out', blames: 'share_work', says: /how the work is divided/ }],
  [c, 'map_index', { rule: 'mappings', blames: 'map_index', says: /release it as soon/ }],
  [c, 'pin_pages', { rule: 'fragmentation', blames: 'make_key', says: /pool of their own/, never: /malloc_trim/, env: { HEAPPROF_INTERVAL: '16384' } }],
  [c, 'free_below_one_block', { rule: 'fragmentation', says: /malloc_trim/ }],
  [inRealTime, 'free_below_one_block', {
    rule: 'fragmentation', says: /MALLOC_CONF=background_thread:true,dirty_decay_ms:100\b/, never: /--allocator|malloc_trim/,
    env: { ...under('libjemalloc.so.2'), MALLOC_CONF: 'dirty_decay_ms:-1' }, mendedEnv: { MALLOC_CONF: 'background_thread:true,dirty_decay_ms:100' },
  }],
  [c, 'free_below_one_block', {
    rule: 'fragmentation', says: /TCMALLOC_AGGRESSIVE_DECOMMIT=true/, never: /malloc_trim/,
    env: under('libtcmalloc_minimal.so.4'), mendedEnv: { TCMALLOC_AGGRESSIVE_DECOMMIT: 'true' },
  }],
  [c, 'spread_over_arenas', { rule: 'arenas', says: /MALLOC_ARENA_MAX=2/, env: { MALLOC_ARENA_MAX: '16' }, mendedEnv: { MALLOC_ARENA_MAX: '2' } }],
  [c, 'spread_over_arenas', {
    rule: 'arenas', says: /arena_max to 2 in GLIBC_TUNABLES/, never: /MALLOC_ARENA_MAX/,
    env: { GLIBC_TUNABLES: 'glibc.malloc.check=0:glibc.malloc.arena_max=16', MALLOC_ARENA_MAX: '2' }, mendedEnv: { GLIBC_TUNABLES: 'glibc.malloc.arena_max=2' },
  }],
  [c, 'set_own_limit', { rule: 'arenas', says: /own mallopt/, never: /MALLOC_ARENA_MAX/ }],
];

const BATCH = 5;
for (let first = 0; first < CASES.length; first += BATCH) {
  const batch = CASES.slice(first, first + BATCH);
  test(`following the advice ends the finding: ${batch.map(([, fault]) => fault).join(', ')}`, async () => {
    const results = await Promise.allSettled(batch.map(([program, fault, expected]) => assertAdviceWorks([program, fault], expected)));
    assert.deepEqual(results.flatMap(({ reason }, i) => (reason ? [`${batch[i][1]}: ${reason.message}`] : [])), []);
  });
}
