// The timeline shows the moment that is pointed at, also long after the heap last changed.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { MIB, heapprofJson, record } from '../support/harness.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';
import { figureIn, launchBrowser, openPage, pointOn, tableOf, writePage } from './browser.mjs';

const { recording } = record([compileScripted('tests/programs/reading/plateaus.c')]);
const browser = await launchBrowser();
after(() => browser.close());
const page = await openPage(browser, writePage(['report', recording, '--metric', 'live']));

// Late in each phase, by the recording's own clock.
const topAt = (when) => heapprofJson(['top', recording, '--at', when]);
const late = ['loaded', 'solving', 'writing'].map((mark) => topAt(mark).at + 0.85);
const { duration } = topAt('end');
const HELD = [50, 250, 80];

async function moveTo(time) {
  const [gutter, margin, { width }] = [62, 6, await page.locator('#heap-chart').boundingBox()];
  await page.mouse.move(...(await pointOn(page, '#heap-chart', (gutter + (time / duration) * (width - gutter - margin)) / width, 100)));
}

const shownMiB = async () => Math.round((await tableOf(page)).reduce((sum, { self }) => sum + self, 0) / MIB);

async function assertTimes(selector, expected) {
  const text = await page.textContent(selector);
  const times = [...text.matchAll(/([\d.]+) (m?)s/g)].map(([, number, milli]) => number / (milli ? 1000 : 1));
  assert.ok(expected.every((time, i) => Math.abs(times[i] - time) < 0.05), `${text} is not at ${expected}`);
}

test('hovering and clicking show what was held then, and say when', async () => {
  for (const [phase, time] of late.entries()) {
    await moveTo(time);
    assert.equal(Math.round(figureIn((await page.textContent('#tooltip')).split('In use')[1]) / MIB), HELD[phase]);
    await assertTimes('#tooltip b', [time]);
    await page.mouse.down();
    await page.mouse.up();
    await page.waitForFunction((wanted) => Math.abs(new URLSearchParams(globalThis.location.hash.slice(1)).get('to') - wanted) < 0.05, time);
    assert.equal(await shownMiB(), HELD[phase]);
    await assertTimes('#flame-caption', [time]);
  }
  await page.reload();
  await page.waitForSelector('#app:not([hidden])');
  assert.equal(await shownMiB(), HELD[2]);
});

test('a dragged range has the ends that were dragged, and what changed between them', async () => {
  await moveTo(late[0]);
  await page.mouse.down();
  await moveTo(late[1]);
  await page.mouse.up();
  await page.getByRole('button', { name: 'What changed', exact: true }).click();
  await assertTimes('#flame-caption', late.slice(0, 2));
  assert.deepEqual((await tableOf(page)).filter(({ self }) => self).map(({ name, self }) => [name, self / MIB]), [['solve', 200]]);
});

test('the arrow keys move through a phase in even steps', async () => {
  for (const key of ['Escape', 't', 'Home', ...Array(Math.round((50 * late[0]) / duration) - 2).fill('ArrowRight'), 'Enter']) await page.keyboard.press(key);
  assert.equal(await shownMiB(), HELD[0]);
  assert.deepEqual(page.problems, []);
});
