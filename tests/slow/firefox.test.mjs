// The page in Firefox, through WebDriver BiDi.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import puppeteer from 'puppeteer-core';
import { programOnPath } from '../web/browser.mjs';
import { habits, report } from '../web/habits.mjs';

const browser = await puppeteer.launch({ browser: 'firefox', executablePath: programOnPath('firefox-esr', 'firefox'), timeout: 180_000 });
after(() => browser.close());

for (const [name, check] of Object.entries(habits)) {
  test(name, async () => {
    const page = await browser.newPage();
    const problems = [];
    page.on('pageerror', (error) => problems.push(error.message));
    await page.setViewport({ width: 1440, height: 900 });
    await page.goto(pathToFileURL(report).href);
    await page.waitForSelector('#app:not([hidden])');
    await check(page);
    assert.deepEqual(problems, []);
    await page.close();
  });
}
