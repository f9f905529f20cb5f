// What the page must do in every browser. These use only what Playwright's and Puppeteer's pages share.
import assert from 'node:assert/strict';
import { MIB, assertNear, heapprofJson, record } from '../support/harness.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';
import { figureIn, goBack, tableOf, writePage } from './browser.mjs';

export const program = compileScripted('tests/programs/search_index.cpp');
export const { recording } = record([program], { env: { HEAPPROF_INTERVAL: '16K' } });
export const report = writePage(['report', recording]);
export const LEAK = 'search::Registry<…Query…>::put';
export const LOADER = 'search::Registry<…Document…>::put';

export const textOf = (page, selector) => page.$eval(selector, (found) => found.textContent);
const boxOf = (page, selector) => page.$eval(selector, (found) => found.getBoundingClientRect().toJSON());
const stateOf = async (page) => Object.fromEntries(new URLSearchParams(await page.evaluate('location.hash.slice(1)')));
const hasFocus = (page) => page.evaluate(() => document.activeElement !== document.body && document.activeElement.checkVisibility());

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function dragOverTimeline(page, from, to) {
  const { x, y, width } = await boxOf(page, '#heap-chart');
  await page.mouse.move(Math.round(x + from * width), Math.round(y + 100));
  await page.mouse.down();
  await page.mouse.move(Math.round(x + to * width), Math.round(y + 100), { steps: 2 });
  await page.mouse.up();
}

// Each takes a page that has just opened `report`, at 1440 by 900.
export const habits = {
  async 'the first screen has the verdict, its line, the timeline and the leak'(page) {
    const leak = heapprofJson(['explain', recording]).findings[0];
    assert.equal(leak.rule, 'leak');
    assert.equal(await textOf(page, '#findings h2'), leak.bottleneck.replace(leak.function, LEAK));
    assert.equal(await textOf(page, '#findings .place'), `search_index.cpp:${leak.line}`);
    assert.equal(await page.$('#findings .body'), null);
    assert.ok((await boxOf(page, '#flame-chart')).y <= 560);
    assert.equal((await stateOf(page)).metric, 'live');
    assert.equal(await textOf(page, '#details h2'), LEAK);
    assertNear(figureIn(await textOf(page, '#details .sums dd')), 6 * MIB, 0.15);
    assert.ok((await textOf(page, '#flame-status')).startsWith(LEAK), 'the graph is zoomed to what would be a sliver');
  },

  async 'a search is one step of Back, finds the text that is shown, and leads the details'(page) {
    await press(page, '/');
    await page.keyboard.type('<…Document');
    const found = (await tableOf(page)).map(({ name }) => name);
    assert.ok(found[0] === LOADER && !found.includes(LEAK), String(found));
    assert.equal(await textOf(page, '#details h2'), LOADER);
    await press(page, 'Enter', 'd');
    const theme = await page.evaluate('document.documentElement.dataset.theme');
    await goBack(page);
    assert.equal((await stateOf(page)).search, '<…Document');
    await goBack(page);
    assert.equal(await page.$eval('#search', (field) => field.value), '');
    assert.equal(await textOf(page, '#details h2'), LEAK);
    assert.equal(await page.evaluate('document.documentElement.dataset.theme'), theme);
  },

  async 'the timeline zooms into a range, and a drag there chooses a part of it'(page) {
    await dragOverTimeline(page, 0.4, 0.6);
    const outer = await stateOf(page);
    await press(page, 'z');
    await dragOverTimeline(page, 0.3, 0.8);
    const inner = await stateOf(page);
    assert.ok(Number(inner.from) > Number(outer.from) && Number(inner.to) < Number(outer.to), JSON.stringify([outer, inner]));
    assertNear(inner.to - inner.from, 0.53 * (outer.to - outer.from), 0.4);
    await goBack(page);
    await goBack(page);
    assert.deepEqual(await stateOf(page), outer);
  },

  async 'a reload keeps the view, what is open, and the scroll'(page) {
    await page.click('#findings .disclosure');
    await page.click('#machine');
    await press(page, 'a', '4');
    await page.evaluate('scrollTo(0, 700)');
    const before = [await stateOf(page), await tableOf(page)];
    await page.reload();
    await page.waitForSelector('#findings .body');
    assert.deepEqual([await stateOf(page), await tableOf(page)], before);
    assert.equal(await page.evaluate('scrollY'), 700);
  },

  async 'a control that goes away hands the focus on'(page) {
    await press(page, 't', 'ArrowRight', 'Enter');
    for (const selector of ['#clear-range', '#reset-zoom', '#details button', '#metrics button:last-child', '#function-table th button']) {
      await page.focus(selector);
      await press(page, 'Enter');
      assert.ok(await hasFocus(page), selector);
    }
    await press(page, '/', 'x', 'Escape', 'Escape');
    assert.ok(await hasFocus(page));
  },
};
