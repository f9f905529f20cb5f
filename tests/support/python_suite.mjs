// What must hold for every CPython that we support.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertEndsWell, attach, detach, ready } from './attach.mjs';
import { KIB, assertNear, folded, heapprof, heapprofJson, mustRun, record, root, scratch, selfOf } from './harness.mjs';

export const scenes = join(root, 'tests/programs/python/scenes.py');
export const lineOf = (text) => readFileSync(scenes, 'utf8').split('\n').findIndex((line) => line.includes(text)) + 1;
const EXACT = { HEAPPROF_INTERVAL: '1' };

export function recordScene(python, scene, env = {}, options = []) {
  const result = record([python, ...options, scenes, scene], { env: { PYTHONDONTWRITEBYTECODE: '1', ...env } });
  assert.deepEqual([result.status, result.stderr], [0, '']);
  return result;
}

const liveIn = (recording, name, ...args) => heapprofJson(['top', recording, '--metric', 'live', '--focus', `^${name}$`, ...args]);

export function pythonSuite(python) {
  const version = mustRun([python, '-V']).stdout.trim();
  const check = (name, body) => test(`${version}: ${name}`, body);

  for (const [mode, env] of [['every block', EXACT], ['sampled', { HEAPPROF_INTERVAL: '32K' }]]) {
    check(`live bytes agree with tracemalloc, which works beside it (${mode})`, () => {
      const { recording, stdout } = recordScene(python, 'traced', env);
      const traced = JSON.parse(stdout);
      // One more page is kept after tracemalloc has stopped. From 3.14 on, each id that the loop makes is
      // the dead `number + 1` of the call before it, from the free list, and tracemalloc moves those.
      const users = traced[lineOf('"name": "user')] + traced[lineOf('in range(count)')];
      for (const [name, bytes] of [['cache_users', users], ['keep_page', traced[lineOf('bytes(100_000)')] + 100_033], ['grow_text', traced[lineOf('text += ')]]]) {
        const { total, total_error: error } = liveIn(recording, name, '--heap', 'python');
        assert.ok(bytes > 1e6 && Math.abs(total - bytes) <= 2 * error + 0.01 * bytes, `${name}: ${total} ± ${error}, not ${bytes}`);
      }
      assert.ok(liveIn(recording, 'discard').total < 150 * KIB, 'temporaries are freed');
    });
  }

  check('each block is counted once, under Python functions with their files and lines', () => {
    const { recording } = recordScene(python, 'plain', EXACT);
    assert.match(heapprofJson(['info', recording]).processes[0].runtime, new RegExp(`^C${version}`));
    const pages = liveIn(recording, 'keep_page', '--heap', 'python,malloc,mmap');
    assertNear(pages.total, 100 * 100_033, 0.02);
    assert.deepEqual([pages.functions[0].file, pages.functions[0].line], [scenes, lineOf('bytes(100_000)')]);
    for (const heap of ['malloc', 'mmap']) assert.ok(liveIn(recording, 'cache_user', '--heap', heap).total < 300 * KIB, heap);
    const { frames } = folded([recording, '--heap', 'python']).find(({ value }) => value >= 3e6 && value < 3.001e6);
    assert.match(frames.join(';'), /^<module>[^;]*;plain;work;sort_key;(Größe\.)?__init__[^;]*$/);
    assert.doesNotMatch(heapprof(['top', recording]).stderr, /cut|stacks end/);
  });

  check('threads, tasks and children of each start method have their own functions', () => {
    const { folder } = recordScene(python, 'concurrent');
    const top = heapprofJson(['top', folder, '--heap', 'python']);
    for (const [name, bytes] of [['in_thread', 3e7], ['in_task', 2e7], ['in_child', 9e7]]) assertNear(selfOf(top, name), bytes, 0.02, name);
    assert.ok(selfOf(top, 'cache_user') > 5e6);
  });

  check('attach sees the objects from then on, each time, and outlasts tracemalloc', async () => {
    const child = await ready([python, '-B', scenes, 'on_request']);
    // The last two need no new arena, which would show that pymalloc is in use.
    for (const [before, meanwhile] of [['pass', 'cache_users(20_000)'], ['tracemalloc.start()', 'pass'], ['pass', 'tracemalloc.stop(); keep_page()']]) {
      await child.ask(before);
      const recording = attach(child.pid, ['--interval', '8K']);
      await child.ask(meanwhile);
      await child.ask('for _ in range(100): keep_page(); discard(1000)');
      detach(child.pid);
      const pages = liveIn(recording, 'keep_page', '--heap', 'python');
      assertNear(pages.total, 100 * 100_033, 0.03, before);
      assert.equal(pages.functions[0].line, lineOf('bytes(100_000)'));
    }
    await assertEndsWell(child);
  });

  check('only a thread that holds the GIL wraps the allocators again', async () => {
    const child = await ready([python, '-B', scenes, 'on_request']);
    await child.ask('tracemalloc.start()');
    attach(child.pid, ['--interval', '1G']);
    await child.ask('map_without_and_with_gil()');
    await assertEndsWell(child);
  });

  check('what the interpreter itself loses is not held against an empty program', () => {
    const folder = scratch();
    assert.equal(heapprof(['run', '--lost', '-o', folder, '--', python, '-B', '-c', 'import json']).status, 0);
    assert.deepEqual(heapprofJson(['leaks', folder]).lost_functions, []);
  });

  check('a stack that is too deep keeps its innermost functions', () => {
    const { frames } = folded([recordScene(python, 'deep').recording]).find(({ value }) => value >= 4e7);
    assert.deepEqual([frames[0], [...new Set(frames.slice(1))]], ['[cut]', ['descend']]);
  });

  check('the debug allocators and plain malloc work, and count each block once', () => {
    for (const [env, options, heap] of [[{}, ['-X', 'dev'], 'python'], [{ PYTHONMALLOC: 'malloc' }, [], 'malloc']]) {
      const { recording } = recordScene(python, 'plain', { ...env, HEAPPROF_INTERVAL: '4K' }, options);
      assertNear(liveIn(recording, 'keep_page').total, 100 * 100_033, 0.03);
      const users = liveIn(recording, 'cache_user').total;
      assert.ok(users > 1e7 && users < 2e7, `${users}`);
      assertNear(liveIn(recording, 'cache_user', '--heap', heap).total, users, 0.03);
    }
  });
}
