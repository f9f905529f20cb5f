// Opens reports in Chromium, as files and with no network.
import { accessSync, constants, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { unpack } from '../../report/web/app/payload.js';
import { command, mustRun, scratch } from '../support/harness.mjs';

function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

// The first of these names that is there.
export function programOnPath(...names) {
  const found = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name))).find(isProgram);
  if (!found) throw new Error(`${names[0]} is not on PATH`);
  return found;
}

export function launchBrowser() {
  const executablePath = programOnPath('chromium', 'chromium-browser');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic', '--disable-sync'], timeout: 180_000 });
}

// Runs `heapprof report` or `heapprof diff`, and returns the page's path.
export function writePage(args, options) {
  const path = join(scratch(), 'page.html');
  mustRun([command, ...args, '-o', path], options);
  return path;
}

export const dataOf = (path) => unpack(/id="data"[^>]*>([^<]*)/.exec(readFileSync(path, 'utf8'))[1]);

// The page gains `problems`: its errors, dialogs, and requests for anything but itself.
export async function openPage(browser, path, { fragment = '', ...options } = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true, ...options });
  const url = pathToFileURL(path).href;
  page.setDefaultTimeout(60_000);
  page.problems = [];
  page.on('pageerror', (error) => page.problems.push(error.stack));
  page.on('console', (message) => ['error', 'warning'].includes(message.type()) && page.problems.push(message.text()));
  page.on('dialog', (dialog) => page.problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on('request', (request) => request.url().startsWith(url) || page.problems.push(`request: ${request.url()}`));
  await page.goto(url + fragment);
  if (options.javaScriptEnabled !== false) await page.waitForSelector('#app:not([hidden]), #fallback.failed');
  return page;
}

// Goes back, and waits until the page has followed.
export async function goBack(page) {
  await page.evaluate(() => new Promise((done) => {
    globalThis.addEventListener('hashchange', () => done(), { once: true });
    globalThis.history.back();
  }));
}

// "1.50 KiB", "± 3,000" or "+2 MiB" as a number; 0 for words and for nothing.
export function figureIn(text) {
  const [, digits = '0', prefix] = /(-?[\d,]+\.?\d*)(?: ([KMGT])iB)?/.exec(text) ?? [];
  return Number(digits.replaceAll(',', '')) * 1024 ** ('_KMGT'.indexOf(prefix ?? '_'));
}

// The table of functions, as [{ name, self, error, total }].
export async function tableOf(page) {
  const rows = await page.$$eval('#function-table tbody tr', (lines) =>
    lines.map((line) => [line.querySelector('.name').textContent, ...[...line.cells].slice(1).map((cell) => cell.textContent)]),
  );
  return rows.map(([name, ...cells]) => ({
    name,
    self: figureIn(cells[0]),
    error: cells[1].startsWith('≤') ? figureIn(cells[1]) - figureIn(cells[0]) : figureIn(cells[1].startsWith('±') ? cells[1] : ''),
    total: figureIn(cells.at(-1)),
  }));
}

// Where on the screen a canvas has the point at a share of its width, and `y` pixels down.
export async function pointOn(page, selector, share, y) {
  await page.$eval(selector, (canvas) => canvas.scrollIntoView({ block: 'center' }));
  const box = await page.locator(selector).boundingBox();
  return [box.x + share * box.width, box.y + y];
}

// Points at a box of the flame graph, once that is still, and returns its name or null.
export async function pointAtBox(page, share, depth) {
  await page.waitForSelector('#flame-viewport[aria-busy="false"]');
  await page.mouse.move(0, 0);
  await page.mouse.move(...(await pointOn(page, '#flame-chart', share, depth * 20 + 10)));
  return (await page.isVisible('#tooltip')) ? page.textContent('#tooltip .name') : null;
}

// The [red, green, blue, alpha] of a canvas at a share of its width, and `y` pixels down.
export function pixelOf(page, selector, share, y) {
  return page.$eval(
    selector,
    (canvas, [x, top]) => {
      // Reading the page's own canvas again and again would draw a warning from the browser.
      const pen = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
      pen.drawImage(canvas, 0, 0);
      return [...pen.getImageData(x * canvas.width, top, 1, 1).data];
    },
    [share, y],
  );
}
