// The tests of awkward frames, for either architecture. `launch(argv, env)` profiles a program and
// gives its recording's folder.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { MIB, folded, heapprof, heapprofJson, mustRun, root, scratch } from './harness.mjs';

export function buildAwkwardFrames(cc, libraryFlags, programFlags = ['-O2']) {
  const folder = scratch();
  const source = (name) => join(root, 'tests/programs/stacks', name);
  const bare = ['-fno-asynchronous-unwind-tables', '-fno-unwind-tables', '-fomit-frame-pointer'];
  mustRun([cc, '-g', '-shared', '-fPIC', '-Wl,-z,now', ...bare, ...libraryFlags, source('image_library.c'), '-o', join(folder, 'libimage.so')]);
  mustRun([cc, '-g', '-D_GNU_SOURCE', `-I${root}`, ...programFlags, source('awkward_frames.c'), `-L${folder}`, '-limage', `-Wl,-z,now,-rpath,${folder}`, '-o', join(folder, 'awkward')]);
  return join(folder, 'awkward');
}

// The stacks of the scene's large blocks, from main if they reach it.
export function largeStacks(folder) {
  const large = folded([folder]).filter(({ value }) => value >= 16 * MIB);
  return large.map(({ frames }) => frames.slice(Math.max(frames.indexOf('main'), 0)).join(' ')).sort();
}

export function stackSuite(cc, launch) {
  const program = buildAwkwardFrames(cc, ['-O2']);

  test('a library without unwind tables or frame pointers keeps its callers, behind a mark', () => {
    for (const built of [program, buildAwkwardFrames(cc, ['-Os'], ['-O0']), buildAwkwardFrames(cc, ['-O0', '-fstack-protector-all'])]) {
      assert.deepEqual(largeStacks(launch([built, 'library'])), [
        'main make_preview [gap] image_open image_bytes',
        'main make_thumbnail [gap] image_open image_bytes',
      ]);
    }
  });

  test('with frame pointers it needs no mark', () => {
    const built = buildAwkwardFrames(cc, ['-O2', '-fno-omit-frame-pointer']);
    assert.equal(largeStacks(launch([built, 'library']))[1], 'main make_thumbnail image_open image_bytes');
  });

  test('a scan passes over stale return addresses', () => {
    for (const built of [program, buildAwkwardFrames(cc, ['-O2'], ['-O0'])]) {
      assert.deepEqual(largeStacks(launch([built, 'stale'])), ['main serve [gap] image_serve_for_ever']);
    }
  });

  test('data that looks like a call is not taken for generated code', () => {
    assert.deepEqual(largeStacks(launch([program, 'data'])), ['main beside_data [gap] with_frame_pointer allocate_and_exit allocate']);
  });

  test('the arguments of a call that never returns do not change the size of a frame', () => {
    assert.match(largeStacks(launch([program, 'fatal']))[0], /^main checked_call (\[gap\] )?past_fatal_call allocate$/);
  });

  test('a stack that ends early says where, and what to rebuild', () => {
    const folder = launch([program, 'bare']);
    assert.deepEqual(largeStacks(folder), ['[cut] on_bare_stack allocate']);
    assert.match(heapprof(['top', folder]).stderr, /code of awkward that has no unwind tables\. Rebuild it with -fasynchronous-unwind-tables/);
    assert.doesNotMatch(heapprof(['top', launch([program, 'library'])]).stderr, /end early/);
  });

  test('a signal frame leads to the interrupted function and its callers', () => {
    assert.match(largeStacks(launch([program, 'signal']))[0], /^main interrupted trapping_leaf( [^ []+)+ on_trap allocate$/);
  });

  test('libunwind follows rules that need other registers', () => {
    const whole = 'main outer frame_in_register inner frame_in_register allocate';
    const unwinderOf = (folder) => heapprofJson(['info', folder]).processes[0].unwinder;
    const asked = launch([program, 'register'], { HEAPPROF_UNWINDER: 'libunwind' });
    assert.deepEqual([unwinderOf(asked), largeStacks(asked)], ['libunwind', [whole]]);
    const usual = launch([program, 'register']);
    assert.equal(unwinderOf(usual), 'builtin');
    assert.match(largeStacks(usual)[0], /\[(cut|gap)\] frame_in_register allocate$/);
  });
  return program;
}
