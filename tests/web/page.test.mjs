// The page of a real program: its figures against the command's, and its controls.
import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { MIB, assertNear, command, heapprofJson, mustRun, record, scratch } from '../support/harness.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';
import { figureIn, launchBrowser, openPage, pixelOf, pointAtBox, pointOn, tableOf, writePage } from './browser.mjs';

const storefront = compileScripted('tests/programs/storefront.c');
const sampled = { HEAPPROF_INTERVAL: '64K' };
const { recording } = record([storefront, '3'], { env: sampled });
const newer = record([storefront, '0', '2'], { env: { ...sampled, HEAPPROF_SEED: '2' } }).recording;
const report = writePage(['report', recording]);
const browser = await launchBrowser();
after(() => browser.close());

async function withPage(path, options, use) {
  const page = await openPage(browser, path, options);
  await use(page);
  assert.deepEqual(page.problems, []);
  await page.close();
}

// The page shows three digits.
async function assertAgrees(page, json, errorTolerance = 0.01) {
  const functions = json.owners?.map((owner) => ({ ...owner, self: owner.change })) ?? json.functions;
  await choose(page, 'All frames');
  if (await page.isVisible('#more-functions')) await page.click('#more-functions');
  const rows = await tableOf(page);
  const expected = functions.filter(({ self }) => self !== 0);
  assert.ok(expected.length > 0);
  assert.deepEqual(rows.filter(({ self }) => self !== 0).map(({ name }) => name).sort(), expected.map(({ name }) => name).sort());
  for (const { name, self, error, total } of expected) {
    const row = rows.find((candidate) => candidate.name === name);
    assertNear(row.self, self, 0.006, `${name}'s self`);
    assertNear(row.total, total, 0.006, `${name}'s total`);
    assert.ok(Math.abs(row.error - error) <= errorTolerance * error + 1 + (error > self ? 0.012 * error : 0), `${name}'s error is ${row.error}, not ${error}`);
  }
}

const choose = (page, label) => page.getByRole('button', { name: label, exact: true }).first().click();

async function drag(page, from, to) {
  await page.mouse.move(...(await pointOn(page, '#heap-chart', from, 100)));
  await page.mouse.down();
  await page.mouse.move(...(await pointOn(page, '#heap-chart', to, 110)), { steps: 3 });
  await page.mouse.up();
  // Asked of the page, since page.url() learns of a change some time later.
  const url = new URLSearchParams(await page.evaluate('location.hash.slice(1)'));
  // The URL has 14 digits, and a moment that ends on a boundary belongs before it.
  return ['from', 'to'].map((key) => `${(Number(url.get(key)) + 1e-7).toFixed(7)}s`);
}

test('it opens on the findings that explain gives, and they lead to the flame graph', () =>
  withPage(report, {}, async (page) => {
    const { findings } = heapprofJson(['explain', recording]);
    const headlines = await page.locator('#findings h2').allTextContents();
    assert.deepEqual(headlines, findings.map(({ bottleneck }) => bottleneck));
    assert.ok((await page.locator('#findings').boundingBox()).y < 150);
    assert.equal(await page.textContent('#details h2'), findings[0].function);
    await choose(page.locator('.finding', { hasText: 'build_export' }), 'Show');
    assert.match(await page.textContent('#flame-caption'), /at the peak/);
    assert.equal(await page.textContent('#details h2'), 'build_export');
    assertNear(figureIn(await page.textContent('#details .sums dd')), 96 * MIB, 0.1);
  }));

test("a leak's button shows the leak, also if the program freed it on the way out", () => {
  const tidy = record([compileScripted('tests/programs/model/shop.cpp'), 'freed'], { env: sampled }).recording;
  return withPage(writePage(['report', tidy]), {}, async (page) => {
    for (const label of ['Allocated', 'Show']) await choose(page, label);
    assertNear(figureIn(await page.textContent('#details .sums dd')), 200 * 100 * 1024, 0.1);
    assert.match(await page.textContent('#flame-caption'), /in use before the clean-up/);
  });
});

test('opening on the peak does not make what built the peak a leak', () =>
  withPage(writePage(['report', recording, '--metric', 'peak']), {}, async (page) => {
    const { findings } = heapprofJson(['explain', recording, '--metric', 'live']);
    assert.deepEqual(await page.locator('#findings h2').allTextContents(), findings.map(({ bottleneck }) => bottleneck));
  }));

test('every metric, heap and thread agrees with top', () =>
  withPage(report, {}, async (page) => {
    const labels = { alloc: 'Allocated', 'alloc-count': 'Allocations', 'live-count': 'Objects in use', peak: 'Peak', live: 'In use' };
    for (const [metric, label] of Object.entries(labels)) {
      await choose(page, label);
      await assertAgrees(page, heapprofJson(['top', recording, '--metric', metric]), metric === 'peak' ? 0.15 : 0.01);
    }
    await page.getByLabel('Thread', { exact: true }).selectOption('images');
    await assertAgrees(page, heapprofJson(['top', recording, '--metric', 'live', '--thread', '^images$']));
    await choose(page, 'Peak');
    await assertAgrees(page, heapprofJson(['top', recording, '--metric', 'peak', '--thread', '^images$']), 0.05);
    await page.getByLabel('Thread', { exact: true }).selectOption('');
    await page.getByLabel('Heap', { exact: true }).selectOption('mmap');
    assert.equal((await tableOf(page)).find(({ name }) => name === 'map_index').self, 64 * MIB);
  }));

test('the selectors choose the view that it opens on', async () => {
  const selectors = ['--metric', 'live', '--at', 'exported', '--ignore', 'load_catalog'];
  await withPage(writePage(['report', recording, ...selectors]), {}, async (page) => {
    await assertAgrees(page, heapprofJson(['top', recording, ...selectors]));
    assert.match(await page.textContent('#subtitle'), /--ignore load_catalog/);
  });
});

test('dragging over the timeline shows that range, and what changed in it as diff does', () =>
  withPage(report, { fragment: '#metric=alloc' }, async (page) => {
    const [from, to] = await drag(page, 0.45, 0.9);
    // A range is a profile, by function. Only a change is told by owner.
    const { functions } = heapprofJson(['diff', recording, '--from', from, '--to', to, '--metric', 'alloc']);
    await assertAgrees(page, { functions }, 0.5);
    await choose(page, 'What changed');
    await assertAgrees(page, heapprofJson(['diff', recording, '--from', from, '--to', to]), 0.03);
    await page.keyboard.press('Escape');
    assert.match(await page.textContent('#flame-caption'), /in use at the end/);
  }));

test('estimates that differ by chance are not shown as changes', () =>
  withPage(writePage(['diff', recording, newer, '--focus', 'load_catalog']), {}, async (page) => {
    await pointAtBox(page, 0.5, 0);
    const [older, later] = (await page.textContent('#tooltip')).split('Estimates')[1].split('→').map(figureIn);
    assert.notEqual(older, later);
    assert.match(await page.textContent('#change-in-all'), /^No significant change/);
    assert.deepEqual(await tableOf(page), []);
  }));

test('two moments open on their difference', async () => {
  const moments = ['--from', 'ready', '--to', 'exported'];
  await withPage(writePage(['diff', recording, ...moments]), {}, (page) => assertAgrees(page, heapprofJson(['diff', recording, ...moments]), 0.03));
});

test('two runs compare as diff does, and each can be seen alone', async () => {
  await withPage(writePage(['diff', recording, newer]), {}, async (page) => {
    await assertAgrees(page, heapprofJson(['diff', recording, newer]));
    assert.doesNotMatch(await page.textContent('#findings'), /`/);
    assertNear((await tableOf(page))[0].self, 96 * MIB, 0.15);
    await choose(page, 'Before');
    await assertAgrees(page, heapprofJson(['top', recording, '--metric', 'live']));
  });
});

test('two snapshots of one run compare as diff does, and one alone has no timeline', async () => {
  const snapshots = ['40%', '90%'].map((at) => {
    const path = join(scratch(), 'snapshot.heapprof');
    mustRun([command, 'snapshot', recording, '--at', at, '-o', path]);
    return path;
  });
  await withPage(writePage(['diff', ...snapshots]), {}, async (page) => {
    await assertAgrees(page, heapprofJson(['diff', ...snapshots]));
    await choose(page, 'After');
    assert.equal(await page.isVisible('#timeline'), false);
  });
});

test('the timeline names sites past their wrapper, resident memory and marks', () =>
  withPage(report, { fragment: '#metric=live&machine=open' }, async (page) => {
    const highest = async (name) => figureIn(await page.locator('#legend li', { hasText: name }).locator('> :last-child').textContent());
    assertNear(await highest('load_catalog'), 48 * MIB, 0.1);
    assertNear(await highest('build_export'), 96 * MIB, 0.1);
    assert.ok((await highest('Resident')) > 48 * MIB);
    assert.match(await page.locator('.signal', { hasText: 'Minor faults' }).textContent(), /up to [\d,]+\/sPages/);
    const { marks, duration } = heapprofJson(['info', recording]).processes[0];
    const { width } = await page.locator('#heap-chart').boundingBox();
    const share = (62 + ((width - 68) * marks.find(({ name }) => name === 'exported').time) / duration) / width;
    const column = await Promise.all([-1, 0, 1].map((shift) => pixelOf(page, '#heap-chart', share + shift / width, 3)));
    assert.ok(column.some(([, , , alpha]) => alpha > 0), 'the mark has a line');
  }));

test('a click zooms, Back undoes it, and the URL brings the view back', () =>
  withPage(report, { fragment: '#metric=live&direction=up&frames=all' }, async (page) => {
    assert.equal(await pointAtBox(page, 0.1, 1), 'remember_session');
    assert.equal(await pointAtBox(page, 0.9, 1), 'xmalloc');
    await page.mouse.down();
    await page.mouse.up();
    assert.equal(await pointAtBox(page, 0.1, 1), 'xmalloc');
    assert.equal(await pointAtBox(page, 0.1, 2), 'load_catalog');
    await page.reload();
    assert.equal(await pointAtBox(page, 0.9, 2), 'cache_thumbnail');
    assert.equal(await page.textContent('#details h2'), 'xmalloc');
    await page.goBack();
    await page.waitForSelector('#reset-zoom', { state: 'hidden' });
    assert.equal(await pointAtBox(page, 0.1, 1), 'remember_session');
  }));

test('a hog stands out, and a search recolours and sums its matches', () =>
  withPage(report, { fragment: '#metric=live&direction=up&frames=all' }, async (page) => {
    const saturation = ([red, green, blue]) => Math.max(red, green, blue) - Math.min(red, green, blue);
    const hog = await pixelOf(page, '#flame-chart', 0.3, 20 + 2);
    assert.ok(saturation(hog) > 2 * saturation(await pixelOf(page, '#flame-chart', 0.3, 40 + 2)));
    await page.keyboard.press('/');
    await page.keyboard.type('SESSION|catalog');
    assert.notDeepEqual(await pixelOf(page, '#flame-chart', 0.3, 20 + 2), hog);
    assert.deepEqual((await tableOf(page)).map(({ name }) => name), ['remember_session', 'load_catalog']);
    assertNear(figureIn((await page.textContent('#matched')).split(':')[1]), (96 + 48) * MIB, 0.1);
    await page.keyboard.press('Enter');
    assert.equal(await pointAtBox(page, 0.99, 1), 'remember_session');
  }));

test('the table sorts, and a function shows its callers, callees and source', () =>
  withPage(report, { fragment: '#frames=all' }, async (page) => {
    await choose(page, 'Total');
    const totals = (await tableOf(page)).map(({ total }) => total);
    assert.deepEqual(totals, [...totals].sort((a, b) => b - a));
    await choose(page, 'Function');
    await choose(page, 'Function');
    assert.equal((await tableOf(page))[0].name, 'xmalloc');
    await page.locator('#function-table').getByRole('button', { name: 'render_template' }).click();
    assert.match(await page.textContent('#details .site'), /free\(sink = malloc\(8 \* KIB\)\);/);
    assert.deepEqual(await page.locator('#details button').allTextContents(), ['show_product', 'search_products', 'show_cart']);
    await page.locator('#details').getByRole('button', { name: 'search_products' }).click();
    assert.deepEqual(await page.locator('#details button').allTextContents(), ['handle_request', 'render_template', 'parse_json']);
  }));

test('the keyboard alone reaches the metric, the flame graph, a range and the help', () =>
  withPage(report, {}, async (page) => {
    for (const key of ['2', '1', 'a', 'b', 'f', 'ArrowDown', 'ArrowRight', 'ArrowDown']) await page.keyboard.press(key);
    assert.match(await page.textContent('#flame-status'), /^load_catalog: [45]\d\.\d MiB/);
    await page.keyboard.press('Enter');
    assert.equal(await pointAtBox(page, 0.01, 2), 'load_catalog');
    await page.keyboard.press('Escape');
    assert.equal(await page.isVisible('#reset-zoom'), false);
    for (const key of ['t', 'End', 'ArrowLeft', 'Shift+Home', 'c']) await page.keyboard.press(key);
    assert.match(await page.textContent('#flame-caption'), /what changed from 0 s to/);
    await page.keyboard.press('?');
    assert.ok(await page.isVisible('#help'));
  }));

test('it follows a dark system until told otherwise, and fits a narrow window', () =>
  withPage(report, { colorScheme: 'dark', viewport: { width: 360, height: 700 }, fragment: '#machine=open' }, async (page) => {
    const brightness = () => page.$eval('body', (body) => Number(/\d+/.exec(getComputedStyle(body).backgroundColor)));
    assert.ok((await brightness()) < 40);
    await page.click('#theme');
    assert.ok((await brightness()) > 220);
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 360);
  }));

test('a garbled URL still gives a page', () =>
  withPage(report, { fragment: '#metric=x&from=NaN&to=1e99&zoom=..&sort=-&direction=%&side=q&function=__proto__&frames=x&window=9,-1e9,&rows=-1&finding=?' }, async (page) => {
    assert.equal((await tableOf(page))[0].name, 'xmalloc');
  }));

test('without scripts it still gives the findings and the largest functions', () =>
  withPage(report, { javaScriptEnabled: false }, async (page) => {
    await page.waitForSelector('#fallback');
    assert.match(await page.textContent('#fallback tr:nth-child(2)'), /^xmalloc/);
    assert.equal(await page.textContent('#fallback h2'), heapprofJson(['explain', recording]).findings[0].bottleneck);
    assert.ok(statSync(report).size < 250_000);
    assert.doesNotMatch(readFileSync(report, 'utf8'), /https?:\/\//);
  }));
