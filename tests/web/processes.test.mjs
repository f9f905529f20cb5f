// The list of processes, and the view of one among many.
import assert from 'node:assert/strict';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { heapprofJson, record, root, scratch } from '../support/harness.mjs';
import { recordCommands, startOnCommand } from '../support/on_command.mjs';
import { compileScripted, startingAt } from '../support/scripted_clock.mjs';
import { dataOf, goBack, launchBrowser, openPage, writePage } from './browser.mjs';

const COUNT = 60;
const folder = scratch();
const recordings = Array.from({ length: COUNT }, (_, i) => recordCommands([`keep ${i + 1}`], { folder, env: { OMPI_COMM_WORLD_RANK: String(i), HEAPPROF_TAGS: `zone=z${i % 3}` } }));
const browser = await launchBrowser();
after(() => browser.close());

const rowsOf = (page) => page.locator('#process-table tbody tr').allInnerTexts();
// Asked of the page, since page.url() learns of a change some time later.
const fragmentOf = (page) => page.evaluate('decodeURIComponent(location.hash)');

test('the list filters by state, text and tag, on a phone too, and opens even the smallest', async () => {
  const running = await startOnCommand({ folder });
  await running.tell('keep 500');
  const page = await openPage(browser, writePage(['report', folder, '--metric', 'live']), { viewport: { width: 390, height: 800 } });
  await running.finish();
  await page.getByRole('button', { name: `All ${COUNT + 1} processes` }).click();
  await page.click('#more-processes');
  assert.equal((await rowsOf(page)).length, COUNT + 1);
  assert.ok(await page.evaluate(() => document.activeElement.matches('tr:nth-child(51) button')));
  await page.getByRole('button', { name: 'Running' }).click();
  assert.match(String(await rowsOf(page)), new RegExp(`^on_command pid ${running.pid} [^,]*was running, for [^,]*$`));
  await page.getByRole('button', { name: 'Ended' }).click();
  await page.getByLabel('Tag', { exact: true }).selectOption('zone=z0');
  assert.equal(await page.innerText('#processes-heading'), `${COUNT / 3} of ${COUNT + 1} processes`);
  await page.fill('#process-search', 'RANK=0');
  assert.match(String(await rowsOf(page)), /^on_command [^]*rank 0\s+\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\s+exited with status 0/);
  assert.ok(await page.$eval('#processes .scroller', (list) => list.scrollWidth <= list.clientWidth));

  await page.keyboard.press('Enter');
  assert.match(await page.innerText('#metrics'), /In use\s+1.00 KiB/);
  assert.equal(await page.evaluate(() => document.activeElement.textContent), `1 of ${COUNT + 1} processes`);
  const [{ pid }] = heapprofJson(['info', recordings[0]]).processes;
  assert.match(await fragmentOf(page), new RegExp(`process=[^:]+:${pid}:\\d+`));
  await goBack(page);
  assert.match(await page.innerText('#metrics'), /In use\s+500 KiB/);
  assert.deepEqual(page.problems, []);
});

test('one process among others has the findings, clock and totals of its own report', async () => {
  const storefront = compileScripted('tests/programs/storefront.c');
  const mixed = scratch();
  const paths = ['0', '2'].map((leak, i) => record([storefront, '0', leak], { folder: mixed, env: startingAt(i) }).recording);
  paths.push(recordCommands(['keep 9'], { folder: mixed }));
  const [all] = (await dataOf(writePage(['report', mixed]))).runs;
  const gist = ({ findings, times, marks, origin, rows }) => ({
    findings: findings.list.map(({ bottleneck }) => bottleneck),
    remarks: findings.remarks,
    times,
    marks,
    origin,
    allocated: rows.bytes.allocated.reduce((sum, own) => sum + own),
  });
  for (const path of paths) {
    const [own] = (await dataOf(writePage(['report', path]))).runs;
    assert.deepEqual(gist(all.processes.find(({ id }) => id === own.processes[0].id).alone()), gist(own));
  }
});

test('it opens on the odd one out, which keeps that finding, and the others do not get it', async () => {
  const job = scratch();
  const ranks = [];
  for (const rank of [0, 1, 2, 3]) ranks.push(await startOnCommand({ folder: job, env: { OMPI_COMM_WORLD_RANK: String(rank) } }));
  for (const [i, rank] of ranks.entries()) await rank.tell(`keep ${i === 3 ? 40000 : 100}`);
  const page = await openPage(browser, writePage(['report', job]));
  await Promise.all(ranks.map((rank) => rank.finish()));
  assert.match(await page.innerText('#subtitle'), /^rank 3/);
  assert.match(await page.locator('#findings h2').first().innerText(), /rank 3/i);
  await page.getByRole('button', { name: '1 of 4 processes' }).click();
  assert.match((await rowsOf(page))[0], /rank 3[^]*odd one out/);
  await page.locator('#process-table').getByRole('button', { name: 'rank 1' }).click();
  assert.doesNotMatch(await page.innerText('#findings'), /rank 3/i);
  assert.match(await page.innerText('#metrics'), /In use\s+100 KiB/);
  assert.doesNotMatch(await fragmentOf(page), /function=/);
  assert.deepEqual(page.problems, []);
});

test("two programs' namesakes stay apart, and a finding leads to its own", async () => {
  const mixed = scratch();
  const sources = {
    idle: '#include <stdlib.h>\nvoid *kept;\n__attribute__((noinline)) void remember_session(void) { kept = malloc(4 << 20); }\nint main(void) { remember_session(); }',
    leaking: readFileSync(join(root, 'tests/programs/storefront.c'), 'utf8').replace('SITE remember_session', '__attribute__((noinline)) void remember_session'),
  };
  for (const [name, text] of Object.entries(sources)) {
    const source = join(scratch(), `${name}.c`);
    writeFileSync(source, text);
    record([compileScripted(source), '2', '2'], { folder: mixed });
  }
  const page = await openPage(browser, writePage(['report', mixed]));
  assert.equal(await page.innerText('#details h2'), 'remember_session (leaking.c)');
  await page.getByRole('button', { name: 'Show', exact: true }).first().click();
  assert.equal(await page.innerText('#details h2'), 'remember_session (leaking.c)');
  assert.equal(await page.locator('#details .survivors').count(), 1);
  assert.deepEqual(page.problems, []);
});

test('each further process adds little to the file', () => {
  const [few, many] = [10, COUNT].map((count) => statSync(writePage(['report', ...recordings.slice(0, count)])).size);
  assert.ok((many - few) / (COUNT - 10) < statSync(recordings[0]).size, `${few} and ${many} bytes`);
});
