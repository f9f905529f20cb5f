// The page works out figures, errors and significance for ranges that the command never sees. This
// runs its modules on a page's data, and holds them to the command's answers, site by site.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { digest } from '../../report/web/app/functions.js';
import { endOf, measure, measureChange, measureRuns, scopeOf } from '../../report/web/app/measure.js';
import { unpack } from '../../report/web/app/payload.js';
import { momentAt } from '../../report/web/app/scene.js';
import { errorOf } from '../../report/web/app/statistics.js';
import { formatBytes, formatCount, formatPercent } from '../../report/web/app/units.js';
import { command, heapprofJson, mustRun, record, scratch } from '../support/harness.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';
import { writePage } from './browser.mjs';

const graded = compileScripted('tests/programs/graded.c');
const recordGraded = (size, interval, seed) => record([graded, size], { env: { HEAPPROF_INTERVAL: interval, HEAPPROF_SEED: seed } }).recording;
const older = recordGraded('100', '1K', '1');
const newer = recordGraded('20', '2K', '2');
const snapshots = ['half', 'end'].map((at) => {
  const path = join(scratch(), 'snapshot.heapprof');
  mustRun([command, 'snapshot', older, '--at', at, '-o', path]);
  return path;
});

// What the page of `report` or `diff` opens on, by function.
async function openingOf(args) {
  const data = await unpack(/id="data"[^>]*>([^<]*)/.exec(readFileSync(writePage(args), 'utf8'))[1]);
  const { metric, from } = data.opening;
  const scopes = data.runs.map((run) => scopeOf(data, run, { heap: 'malloc', thread: '' }));
  const at = endOf(data.runs[0], metric);
  let figures = measure(scopes[0], metric, 0, at);
  if (scopes.length === 2) figures = measureRuns(data, scopes, metric);
  else if (from !== null) figures = measureChange(scopes[0], metric, momentAt(data.runs[0], from).boundary, at);
  const { functions, isSignificant } = digest(data, figures);
  const shown = (sum) => (!figures.before || isSignificant(sum) ? sum.change : 0);
  return functions.flatMap(({ name, self }) => (shown(self) ? [{ name: data.names[name], self: shown(self), error: errorOf(figures, self) }] : []));
}

// The page keeps variances to about three digits, and the JSON has whole numbers.
function assertSame(page, { functions, owners }, errorTolerance = 0.005) {
  const expected = owners?.map((owner) => ({ ...owner, self: owner.change })) ?? functions.filter(({ self }) => self !== 0);
  const names = (rows) => rows.map(({ name }) => name).sort();
  assert.deepEqual(names(page), names(expected));
  for (const { name, self, error } of expected) {
    const row = page.find((candidate) => candidate.name === name);
    assert.ok(Math.abs(row.self - self) <= 1 + 1e-3 * Math.abs(self), `${name} is ${row.self}, not ${self}`);
    assert.ok(Math.abs(row.error - error) <= 1 + errorTolerance * error, `${name}'s error is ${row.error}, not ${error}`);
  }
  return expected.length;
}

for (const metric of ['alloc', 'live', 'peak', 'alloc-count', 'live-count']) {
  test(`${metric}: the figures and errors are those of top`, async () => {
    const args = [older, '--metric', metric];
    // The page sees the time near a peak in buckets, which are coarser than ticks.
    const errorTolerance = metric === 'peak' ? 0.08 : undefined;
    assert.ok(assertSame(await openingOf(['report', ...args]), heapprofJson(['top', ...args, ...(metric.startsWith('live') ? ['--at', 'teardown'] : [])]), errorTolerance) > 250);
  });

  for (const [what, inputs] of [['two runs', [older, newer]], ['two moments', [older, '--from', 'half']], ['two snapshots', snapshots]]) {
    test(`${metric}: ${what} change where diff says that they do`, async () => {
      const args = ['diff', ...inputs, '--metric', metric];
      const changed = assertSame(await openingOf(args), heapprofJson(args));
      // Both runs allocate as many blocks. Otherwise the threshold must fall among the sites.
      if (what === 'two runs' && metric.endsWith('count')) assert.equal(changed, 0);
      else assert.ok(changed > 10 && changed < 290, `${changed} sites changed`);
    });
  }
}

test('figures are written as top writes them', () => {
  for (const [metric, format] of [['alloc', formatBytes], ['alloc-count', formatCount]]) {
    const args = ['top', older, '--metric', metric, '-n', '0'];
    const { total, functions } = heapprofJson(args);
    const lines = mustRun([command, ...args]).stdout.split('\n');
    for (const { name, self } of functions.filter(({ self }) => self > 0)) {
      const line = lines.find((candidate) => candidate.includes(` ${name} `));
      assert.ok(line.trim().startsWith(`${format(self)} `), `${format(self)} is not in: ${line}`);
      if (metric === 'alloc') assert.ok(line.includes(formatPercent(self, total)), line);
    }
  }
});
