// How fast the page opens and zooms with 100,000 stacks, in headless Chromium without a GPU.
import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MIB, scratch } from '../../tests/support/harness.mjs';
import { launchBrowser, openPage, writePage } from '../../tests/web/browser.mjs';
import { manyStacks } from '../../tests/web/stacks.mjs';

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

// From the start of navigation until a frame with the flame graph has been drawn.
function timeOpening() {
  const poll = () => {
    if (document.querySelector('#flame-viewport')?.ariaBusy !== 'false') requestAnimationFrame(poll);
    else requestAnimationFrame(() => (globalThis.openedAt = performance.now()));
  };
  poll();
}

// Clicks ever deeper boxes, and returns the times between frames while the graph moves.
async function timeZooming() {
  const frame = () => new Promise((done) => requestAnimationFrame(() => done(performance.now())));
  const canvas = document.querySelector('#flame-chart');
  const gaps = [];
  for (let depth = 2; depth < 12; depth++) {
    let last = await frame();
    const { left, top } = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new MouseEvent('click', { clientX: left + 2, clientY: top + depth * 20 + 10 }));
    do {
      const now = await frame();
      gaps.push(now - last);
      last = now;
    } while (document.querySelector('#flame-viewport').ariaBusy === 'true');
  }
  return gaps;
}

export default async function page() {
  const input = join(scratch(), 'many.folded');
  writeFileSync(input, manyStacks(100_000).text);
  const began = performance.now();
  const path = writePage(['report', input]);
  const writing = performance.now() - began;

  const browser = await launchBrowser();
  const openings = [];
  const processorTimes = [];
  const gaps = [];
  for (let round = 0; round < 3; round++) {
    const tab = await openPage(browser, path);
    await tab.addInitScript(timeOpening);
    const session = await tab.context().newCDPSession(tab);
    await session.send('Performance.enable');
    const processorTime = async () => (await session.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'ProcessTime').value;
    const before = await processorTime();
    await tab.reload();
    openings.push(await (await tab.waitForFunction(() => globalThis.openedAt)).jsonValue());
    processorTimes.push((await processorTime()) - before);
    await tab.locator('#flame-chart').scrollIntoViewIfNeeded();
    gaps.push(...(await tab.evaluate(timeZooming)));
    await tab.close();
  }
  await browser.close();
  return [
    { measure: 'page, 100,000 stacks: writing', value: `${(writing / 1000).toFixed(2)} s`, target: '' },
    { measure: 'page, 100,000 stacks: size', value: `${(statSync(path).size / MIB).toFixed(1)} MiB`, target: '' },
    { measure: 'page, 100,000 stacks: opening', value: `${(median(openings) / 1000).toFixed(2)} s`, target: '2 s' },
    { measure: "page, 100,000 stacks: the tab's processor time for that", value: `${median(processorTimes).toFixed(2)} s`, target: '' },
    {
      measure: 'page, 100,000 stacks: a frame while zooming',
      value: `median ${median(gaps).toFixed(0)} ms, longest ${Math.max(...gaps).toFixed(0)} ms`,
      target: 'median 33 ms',
    },
  ];
}
