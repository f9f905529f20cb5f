import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertNear, compile, heapprofJson, record, scratch, selfOf } from '../support/harness.mjs';
import { launchBrowser, openPage, tableOf, writePage } from './browser.mjs';

const browser = await launchBrowser();
after(() => browser.close());

const pages = compile('tests/programs/resident/pages.c');

for (const processes of [1, 2]) {
  test(`the switch to what is resident gives the figures of top, for ${processes} processes`, async () => {
    const folder = scratch();
    for (let i = 0; i < processes; i++) record([pages, 'mixed', 'exit'], { folder });
    const top = heapprofJson(['top', folder, '--metric', 'resident']);
    const page = await openPage(browser, writePage(['report', folder]), { fragment: '#frames=all' });
    await page.locator('#toolbar').getByText('Resident').click();
    await page.waitForFunction(() => location.hash.includes('resident'));
    const rows = await tableOf(page);
    assert.deepEqual(rows.slice(0, 4).map(({ name }) => name), ['load_rows', 'map_arena', 'every_fourth_page', 'half_used']);
    for (const { name, self } of rows.slice(0, 4)) assertNear(self, selfOf(top, name), 0.01, name);
    assert.deepEqual(page.problems, []);
  });
}
