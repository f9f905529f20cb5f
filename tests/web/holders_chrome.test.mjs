// A heap snapshot of a page, as DevTools saves it.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertNear, scratch } from '../support/harness.mjs';
import { holder, holdersOf } from '../support/holders.mjs';
import { launchBrowser } from './browser.mjs';

const PAGE = `<title>secret</title><script src="app.js?token=secret"></script>`;
const SCRIPT = `class Row { cells = new Array(1000).fill(0.5); }
const rows = [], removed = [], word = document.title;
for (let i = 0; i < 500; i++) {
  rows.push(new Row());
  removed.push(Object.assign(document.createElement('div'), { id: word + i, textContent: word }));
}`;

test("Chrome's snapshot names a page's variables, and shows no address, attribute or text", async () => {
  const browser = await launchBrowser();
  const chunks = [];
  try {
    const page = await browser.newPage();
    await page.route('**', (route) => route.fulfill({ contentType: 'text/html', body: route.request().url().includes('app.js') ? SCRIPT : PAGE }));
    await page.goto('http://localhost/secret', { timeout: 120_000 });
    const session = await page.context().newCDPSession(page);
    session.on('HeapProfiler.addHeapSnapshotChunk', ({ chunk }) => chunks.push(chunk));
    await session.send('HeapProfiler.takeHeapSnapshot');
  } finally {
    await browser.close();
  }
  const path = join(scratch(), 'page.heapsnapshot');
  writeFileSync(path, chunks.join(''));
  const result = holdersOf(path);
  assertNear(holder(result, 'rows > cells').retained, 500 * 8000, 0.02);
  assert.equal(holder(result, 'rows').file, 'http://localhost/app.js');
  assert.ok(holder(result, 'removed').types.some(({ name }) => /<div>|HTMLDivElement/.test(name)));
  assert.doesNotMatch(JSON.stringify(result), /secret/);
});
