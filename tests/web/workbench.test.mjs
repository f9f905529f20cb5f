// The page opens on the answer, shows the reader's own code, and has a place for each kind of evidence.
import assert from 'node:assert/strict';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { distinctLabels } from '../../report/web/app/names.js';
import { MIB, assertNear, command, compile, heapprof, heapprofJson, mustRun, profiling, record, root, scratch } from '../support/harness.mjs';
import { holder, holdersOf, ready } from '../support/holders.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';
import { figureIn, launchBrowser, openPage, pointAtBox, pointOn, tableOf, writePage } from './browser.mjs';
import { LEAK, LOADER, habits, program, recording, report, textOf } from './habits.mjs';

const browser = await launchBrowser();
after(() => browser.close());

async function withPage(path, fragment, use) {
  const page = await openPage(browser, path, { fragment, viewport: { width: 1440, height: 900 } });
  await use(page);
  assert.deepEqual(page.problems, []);
  await page.close();
}

const choose = (page, label) => page.getByRole('button', { name: label, exact: true }).first().click();
const namesOf = async (page) => (await tableOf(page)).map(({ name }) => name);

for (const [name, check] of Object.entries(habits)) test(name, () => withPage(report, '', check));

test('libraries, start-up and recursion are folded until one switch shows them', () =>
  withPage(report, '#metric=alloc&rows=100', async (page) => {
    const isForeign = (name) => /^(std::|_start|__libc)/.test(name);
    assert.deepEqual((await namesOf(page)).filter(isForeign), []);
    const owned = (await tableOf(page)).find(({ name }) => name === 'search::parse_sum').self;
    assertNear(owned, 600 * 21 * 1008, 0.15);
    await page.fill('#search', 'parse_sum');
    await page.keyboard.press('Enter');
    assert.equal(await pointAtBox(page, 0.5, 2), 'search::parse_sum');
    assert.equal((await page.locator('#flame-extent').boundingBox()).height, 3 * 20);

    await page.fill('#search', 'basic_string.tcc|new_allocator.h');
    assert.match(await textOf(page, '#matched'), /in folded frames/);
    assert.deepEqual((await namesOf(page)).slice(0, 2), [LOADER, LEAK]);
    await page.fill('#search', '');
    await choose(page, 'All frames');
    assert.equal(await pointAtBox(page, 0.5, 1), '_start');
    assert.ok((await namesOf(page)).some(isForeign));
    for (const [search, findsMain] of [['search', false], ['search_index', true]]) {
      await page.fill('#search', search);
      assert.equal((await namesOf(page)).includes('main'), findsMain, search);
    }
  }));

test('on a phone the header is low, and the flame graph starts on the first screen', async () => {
  const page = await openPage(browser, report, { viewport: { width: 390, height: 800 } });
  const topOf = async (selector) => (await page.locator(selector).boundingBox()).y;
  assert.ok((await topOf('#findings')) <= 50 && (await topOf('#toolbar')) <= 220 && (await topOf('#flame-viewport')) <= 760);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await page.close();
});

test('of all that was examined, only the answer on growth stands beside the verdict', () => {
  const healthy = record([compileScripted('tests/programs/two_sites.c')]).recording;
  const { remarks } = heapprofJson(['explain', healthy]);
  return withPage(writePage(['report', healthy]), '', async (page) => {
    const gist = await textOf(page, '#findings .gist');
    assert.match(gist, /^(Nothing keeps growing|Leaks were not looked for)/);
    assert.ok(remarks.length > 1 && remarks.at(-1).startsWith(gist), gist);
  });
});

test('a function far down its stack opens at the top', () => {
  const input = join(scratch(), 'deep.folded');
  writeFileSync(input, `${Array.from({ length: 30 }, (_, i) => `level${i}`).join(';')};hoard 90\nlevel0;rest 10\n`);
  return withPage(writePage(['report', input]), '', async (page) => {
    assert.equal(await pointAtBox(page, 0.5, 1), 'hoard');
  });
});

test('names that would fold alike stay distinct', () => {
  const names = ['f<std::pair<int, Order>>', 'f<std::pair<int, Invoice>>', 'g<std::pair<int, long>>', 'g<std::pair<long, int>>', 'h<std::pair<int, long>>'];
  assert.deepEqual(distinctLabels(names), ['f<…Order…>', 'f<…Invoice…>', 'g<…> #1', 'g<…> #2', 'h<…>']);
});

test('a leak has survivors from all through the run, and a load only from its start', () =>
  withPage(report, '', async (page) => {
    const thirds = async () => {
      const left = (await page.$$eval('.survivors .columns span', (columns) => columns.map(({ title }) => title.split(': ')[1]))).map(figureIn);
      return [0, 1, 2].map((third) => left.filter((_, i) => Math.floor((3 * i) / left.length) === third).reduce((sum, bytes) => sum + bytes) / MIB);
    };
    const leaked = await thirds();
    assert.ok(leaked.every((mib) => mib > 0.5), String(leaked));
    assertNear(leaked[0] + leaked[1] + leaked[2], 6, 0.15);
    await choose(page.locator('#legend'), LOADER);
    const loaded = await thirds();
    assertNear(loaded[0] + loaded[1], 48, 0.05);
    assert.equal(loaded[2], 0);
    await choose(page, 'Show');
    assert.equal(await textOf(page, '#details h2'), LEAK);
  }));

test('a function that holds nothing now is still found, and leads to its memory', () =>
  withPage(report, '', async (page) => {
    await page.fill('#search', 'parse_product');
    assert.equal(await textOf(page, '#details h2'), 'search::parse_product');
    await choose(page, 'Show that');
    assert.ok(figureIn(await textOf(page, '#details .sums dd')) > 0);
  }));

test('a spike too brief for the timeline is marked, with its height', () =>
  withPage(writePage(['report', record([program, 'spikes']).recording]), '#metric=live&window=-1.6,', async (page) => {
    // The recording may by chance have a point inside one, which is then drawn.
    const heights = await page.locator('#legend li', { hasText: /Too brief|compact/ }).locator('> :last-child').allTextContents();
    assert.ok(Math.max(...heights.map(figureIn)) >= 128 * MIB, String(heights));
  }));

test('resident memory is stacked by the parts that info gives', () =>
  withPage(report, '#metric=resident', async (page) => {
    await page.mouse.move(...(await pointOn(page, '#heap-chart', 0.999, 100)));
    const rows = await page.$$eval('#tooltip .row', (found) => found.map((row) => [row.children[1].textContent, row.children[2].textContent]));
    const shown = Object.fromEntries(rows.map(([label, text]) => [label, figureIn(text)]));
    const { total, parts } = heapprofJson(['info', recording]).processes[0].resident;
    assertNear(shown['live heap'], parts.live_heap, 0.01);
    assertNear(shown['files (code, mapped data)'], parts.files, 0.02);
    assertNear(Object.values(shown).reduce((sum, bytes) => sum + bytes), 2 * total, 0.01, 'the parts and their line');
  }));

test('no interval runs below zero, in the page or in the terminal', async () => {
  const sparse = record([compileScripted('tests/programs/graded.c'), '20'], { env: { HEAPPROF_INTERVAL: '512K' } }).recording;
  const check = (text) => {
    assert.match(text, /≤/);
    for (const [interval, value, error] of text.matchAll(/([\d,]+)\s+± ([\d,]+)/g)) assert.ok(figureIn(error) <= figureIn(value), interval);
  };
  check(heapprof(['top', sparse, '--metric', 'alloc-count', '-n', '0']).stdout);
  await withPage(writePage(['report', sparse, '--metric', 'alloc-count']), '#rows=500', async (page) => check(await page.innerText('#function-table')));
});

test('a warning keeps the case of the path that it starts with', async () => {
  const folder = scratch();
  copyFileSync(recording, join(folder, 'lower.heapprof'));
  mustRun(['truncate', '-s', '-2000', join(folder, 'lower.heapprof')]);
  await withPage(writePage(['report', 'lower.heapprof'], { cwd: folder }), '', async (page) => {
    await page.click('#warnings summary');
    assert.match(await page.innerText('#warnings li'), /^lower\.heapprof/);
  });
});

test("a runtime's limit is drawn against its own heap alone, and heaps have plain names", () => {
  const starved = record(['node', '--max-old-space-size=24', join(root, 'tests/programs/node/starving.cjs'), 'heap']).recording;
  return withPage(writePage(['report', starved]), '', async (page) => {
    assert.equal(await textOf(page, '#details h2'), 'loadUser');
    assert.equal(await textOf(page, '#details .tag'), 'JavaScript');
    assert.match(await textOf(page, '#legend'), /JavaScript heap limit24\.0 MiB/);
    for (const label of ['native + JavaScript', 'native']) {
      await page.getByLabel('Heap', { exact: true }).selectOption({ label });
      assert.doesNotMatch(await textOf(page, '#legend'), /heap limit/);
    }
  });
});

test('holders are a flame graph, each box named by its own step', async () => {
  const child = await ready([compile('tests/programs/holders/known.c', ['-O1']), '2']);
  const saved = join(scratch(), 'holders.heapprof');
  mustRun([command, 'holders', String(child.pid), '-o', saved]);
  const { retained } = heapprofJson(['holders', String(child.pid)]).holders.find(({ path }) => String(path) === 'sessions');
  await withPage(writePage(['report', saved]), '#metric=live', async (page) => {
    assert.deepEqual([await pointAtBox(page, 0.05, 1), await pointAtBox(page, 0.05, 2)], ['sessions', 'payload']);
    assertNear((await tableOf(page))[0].self, retained, 0.006);
  });
});

test('the holders of a recorded process say which functions allocated their memory', async () => {
  const child = await ready([compile('tests/programs/holders/known.c', ['-O1']), '2'], { env: profiling(scratch(), { HEAPPROF_INTERVAL: '16K' }) });
  const result = holdersOf(child);
  await withPage(writePage(['holders', String(child.pid)]), '', async (page) => {
    for (const name of ['sessions', 'sessions > payload', 'cache']) {
      await choose(page.locator('#function-table'), name);
      const items = await page.locator('#details h3:text-is("Allocated by") + ul li').allInnerTexts();
      const functions = holder(result, name).functions;
      assert.ok(functions.length > 0);
      assert.deepEqual(items.map((item) => item.split('\n')[0]), functions.map((share) => share.name));
      items.forEach((item, i) => assertNear(figureIn(item.split('\n')[1]), functions[i].bytes, 0.006));
    }
  });
});

test('a profile with none of the reader’s code is not folded away', () => {
  const input = join(scratch(), 'library.folded');
  writeFileSync(input, '_start;std::thread::run;std::vector::grow 5\n');
  return withPage(writePage(['report', input]), '', async (page) => assert.equal(await pointAtBox(page, 0.5, 1), 'std::thread::run'));
});

test('sizes, lifetimes and temporary blocks are those of top', async () => {
  const top = (...args) => heapprofJson(['top', recording, ...args]);
  await withPage(report, '#metric=temporary&frames=all', async (page) => {
    assertNear(figureIn(await textOf(page, '#metrics [aria-pressed=true] b')), top('--metric', 'temporary').total, 0.01);
    await choose(page, 'Allocated');
    for (const [part, axis] of ['size', 'lifetime'].entries()) {
      const items = page.locator('#histograms .histogram').nth(part).locator('li');
      const shown = await items.evaluateAll((found) => found.map((item) => [item.firstChild.textContent, item.querySelector('b').textContent]));
      const { groups: bins } = top('--by', axis, '--at', axis === 'size' ? 'end' : 'teardown');
      assert.deepEqual(shown.map(([label]) => label), bins.map(({ value }) => value));
      bins.forEach(({ bytes }, i) => assertNear(figureIn(shown[i][1]), bytes, 0.006));
    }
    await choose(page.locator('#legend'), 'search::parse_sum');
    assert.equal(await textOf(page, '#details .histogram li span'), '1008 B');
  });
});

test('a pool is never added to the chunks beneath it', async () => {
  const pooled = record([compileScripted('tests/programs/pools.c'), 'mix', 'large']).recording;
  await withPage(writePage(['report', pooled]), '#metric=peak', async (page) => {
    for (const [label, heap] of [['native + pools', 'malloc,pool'], ['native', 'malloc'], ['pools', 'pool']]) {
      await page.getByLabel('Heap', { exact: true }).selectOption({ label });
      const { total } = heapprofJson(['top', pooled, '--metric', 'peak', '--heap', heap]);
      assert.ok(total > 0);
      assertNear(figureIn(await textOf(page, '#metrics [aria-pressed=true] b')), total, 0.006, label);
    }
  });
});
