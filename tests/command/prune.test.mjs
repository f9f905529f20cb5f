import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { heapprof, heapprofJson, profiling, record, recordingsIn, root, scratch, start, until } from '../support/harness.mjs';

const { recording } = record(['ls']);
const { size } = statSync(recording);

function age(path, days) {
  const time = Date.now() / 1000 - days * 86400;
  utimesSync(path, time, time);
}

// A recording for each age in days, named for it.
function folderOf(...ages) {
  const folder = scratch();
  for (const days of ages) {
    copyFileSync(recording, join(folder, `${days}.heapprof`));
    age(join(folder, `${days}.heapprof`), days);
  }
  return folder;
}

const left = (folder) => recordingsIn(folder).map((path) => parseInt(basename(path))).sort((a, b) => a - b);

test('it deletes by age, by total size, or by either, oldest first', () => {
  for (const [options, deleted] of [
    [['--older-than', '7d'], [40, 10]],
    [['--keep', `${size}`], [40, 10, 5]],
    [['--keep', `${4 * size}`], []],
    [['--keep', `${3 * size}`, '--older-than', '7d'], [40, 10]],
    [['--keep', `${2 * size - 1}`, '--older-than', '30d'], [40, 10, 5]],
  ]) {
    const folder = folderOf(5, 40, 1, 10);
    const result = heapprofJson(['prune', folder, ...options]);
    assert.deepEqual(result.deleted.map(({ file }) => parseInt(basename(file))), deleted);
    assert.deepEqual(left(folder), [1, 5, 10, 40].filter((days) => !deleted.includes(days)));
    assert.deepEqual([result.deleted_bytes, result.kept, result.kept_bytes], [deleted.length * size, 4 - deleted.length, (4 - deleted.length) * size]);
  }
});

test('a dry run, a bad value and a lack of options delete nothing', () => {
  const folder = folderOf(1, 40);
  assert.match(heapprof(['prune', folder, '--older-than', '7d', '--dry-run']).stdout, /^would delete .*\/40\.heapprof\nWould delete 1 recording .*leaving 1 /);
  for (const options of [[], ['--dry-run'], ['--keep', 'much'], ['--keep', ''], ['--keep', '0', '--older-than', '-1d']]) {
    assert.equal(heapprof(['prune', folder, ...options]).status, 2, options.join(' '));
  }
  assert.match(heapprof(['prune', join(folder, 'missing'), '--keep', '0']).stderr, /missing: No such file/);
  assert.deepEqual(left(folder), [1, 40]);
});

test('only recordings go: not links, snapshots, subfolders or files that are named like one', () => {
  const folder = folderOf(3);
  const elsewhere = folderOf(9);
  copyFileSync(join(root, 'tests/recordings/format-1.heapprof'), join(folder, 'old-format.heapprof'));
  symlinkSync(join(elsewhere, '9.heapprof'), join(folder, 'link.heapprof'));
  symlinkSync(elsewhere, join(folder, 'linked'));
  mkdirSync(join(folder, 'sub.heapprof'));
  copyFileSync(recording, join(folder, 'sub.heapprof/inner.heapprof'));
  copyFileSync(recording, join(folder, 'renamed.keep'));
  writeFileSync(join(folder, 'notes.heapprof'), 'main;work 100\n');
  writeFileSync(join(folder, 'damaged.heapprof'), readFileSync(recording).fill(7, 16, 200));
  heapprof(['snapshot', recording, '-o', join(folder, 'saved.heapprof')]);

  const { status, stderr } = heapprof(['prune', folder, '--keep', '0']);
  assert.equal(status, 0);
  assert.match(stderr, /left alone: .*damaged\.heapprof/);
  assert.deepEqual(readdirSync(folder).sort(), ['damaged.heapprof', 'link.heapprof', 'linked', 'notes.heapprof', 'renamed.keep', 'saved.heapprof', 'sub.heapprof']);
  assert.match(heapprof(['prune', join(folder, 'linked'), '--keep', '0']).stderr, /linked is a link/);
  assert.deepEqual([left(elsewhere), readdirSync(join(folder, 'sub.heapprof'))], [[9], ['inner.heapprof']]);
});

test('a living process keeps its recording, however old, until it is killed', async () => {
  const folder = scratch();
  const child = start(['cat'], { env: profiling(folder) });
  child.stdin.write('ready');
  await until('the program', () => child.output.stdout === 'ready');
  const [path] = recordingsIn(folder);
  age(path, 400);
  const { stdout, stderr } = heapprof(['prune', folder, '--keep', '0', '--older-than', '1d']);
  assert.match(stdout, /^Deleted 0 recordings .* with 1 in use\.$/m);
  assert.match(stderr, /living processes take .* over --keep/);
  child.kill('SIGKILL');
  await child.ended;
  assert.deepEqual(heapprofJson(['prune', folder, '--keep', '0']).deleted.map(({ file }) => file), [path]);
  assert.deepEqual(recordingsIn(folder), []);
});
