// In exact mode, sizes, lifetimes and temporaries agree with heaptrack and DHAT on sqlite3.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { gunzipSync } from 'node:zlib';
import { heapprofJson, mustRun, profiling, recordingsIn, scratch } from '../support/harness.mjs';

const SQLITE = ['sqlite3', ':memory:', `
  create table t(a integer primary key, b text);
  with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000) insert into t select i, printf('%.*c', i % 700, 'x') from n;
  create index i on t(b);
  select length(group_concat(upper(b))) from t group by a % 7;`];

const folder = scratch();
mustRun(SQLITE, { env: profiling(folder, { HEAPPROF_INTERVAL: '1' }) });
const top = (...words) => heapprofJson(['top', recordingsIn(folder)[0], ...words]);
const classOf = (size) => Math.ceil(Math.log2(Math.max(size, 1)));

/* Each allocation is "+ size trace address" and each free "- address", in hex. */
function heaptrackEvents() {
  const place = scratch();
  mustRun(['heaptrack', '--raw', '-o', join(place, 'trace'), ...SQLITE]);
  const file = join(place, readdirSync(place)[0]);
  const text = file.endsWith('.zst') ? mustRun(['zstd', '-dc', file], { maxBuffer: 1 << 28 }).stdout : gunzipSync(readFileSync(file)).toString();
  return text.split('\n').filter((line) => /^[+-] /.test(line)).map((line) => line.split(' '));
}

test('every size class and the temporaries are as in the trace that heaptrack takes', () => {
  const classes = {}, events = heaptrackEvents();
  let newest, temporaries = 0;
  /* The first block is the emergency pool of the libstdc++ that heaptrack itself loads. */
  for (const [sign, first, , address] of events.slice(1)) {
    if (sign === '+') {
      const sums = classes[classOf(parseInt(first, 16))] ??= [0, 0];
      sums[0]++;
      sums[1] += parseInt(first, 16);
      newest = address;
    } else if (first === newest) {
      temporaries++;
      newest = undefined;
    }
  }
  assert.ok(Object.keys(classes).length > 10 && temporaries > 1000);
  assert.deepEqual(Object.fromEntries(top('--by', 'size').groups.map(({ to, blocks, bytes }) => [classOf(to), [blocks, bytes]])), classes);
  assert.equal(top('--metric', 'temporary').total, temporaries);
});

test('the blocks that died and those still alive are as DHAT counts them', () => {
  const file = join(scratch(), 'dhat.json');
  mustRun(['valgrind', '--tool=dhat', '--run-libc-freeres=no', `--dhat-out-file=${file}`, ...SQLITE]);
  const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);
  const points = JSON.parse(readFileSync(file, 'utf8')).pps, { groups } = top('--by', 'lifetime');
  assert.deepEqual([sum(groups, 'blocks'), sum(groups, 'bytes')], [sum(points, 'tbk'), sum(points, 'tb')]);
  assert.deepEqual([groups.at(-1).value, groups.at(-1).blocks, groups.at(-1).bytes], ['still alive', sum(points, 'ebk'), sum(points, 'eb')]);
});
