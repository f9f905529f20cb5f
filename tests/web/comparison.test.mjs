// The page of a diff, against what the terminal says.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { recordSoon } from '../support/habits.mjs';
import { command, compile, mustRun, record, scratch } from '../support/harness.mjs';
import { recordCommands } from '../support/on_command.mjs';
import { compileScripted } from '../support/scripted_clock.mjs';
import { launchBrowser, openPage, pointAtBox, tableOf, writePage } from './browser.mjs';

const storefront = compileScripted('tests/programs/storefront.c');
const [older, newer] = ['0', '2'].map((leak) => record([storefront, '0', leak], { env: { HEAPPROF_INTERVAL: '64K', HEAPPROF_SEED: `1${leak}` } }).recording);
const browser = await launchBrowser();
after(() => browser.close());

const FIGURE = String.raw`[+-]?[\d,.]+(?: \w?i?B)?`;
const METRICS = { live: 'In use', peak: 'Peak', resident: 'Resident', alloc: 'Allocated', 'alloc-count': 'Allocations', 'live-count': 'Objects in use' };

// Returns the owners' names.
async function assertAsTerminal(page, args) {
  const { stdout, stderr } = mustRun([command, 'diff', ...args, '-n', '0']);
  const row = new RegExp(`^ *(${FIGURE}) ± ${FIGURE} +(${FIGURE}) +(${FIGURE})  (\\S+)`, 'gm');
  const owners = [...stdout.matchAll(row)].map(([, change, before, later, name]) => [name, change, before, later]).sort();
  if (await page.isVisible('#more-owners')) await page.click('#more-owners');
  const cells = (table) => page.$$eval(`${table} tbody tr`, (lines) => lines.map((line) => [line.querySelector('.name'), ...[...line.cells].slice(1)].map((cell) => cell.textContent)));
  for (const table of ['#owner-table', '#function-table']) {
    const changed = (await cells(table)).filter(([, change]) => /\d/.test(change));
    assert.deepEqual(changed.map((line) => line.filter((cell) => cell && !cell.startsWith('±')).slice(0, 4)).sort(), owners, `${table} of ${args}`);
  }

  const banner = await page.innerText('#change-in-all');
  const [, total, before, later] = new RegExp(`changed by (${FIGURE}) ± .*, from (${FIGURE}) to (${FIGURE})`).exec(stdout) ?? [];
  assert.ok(banner.startsWith(total ?? 'No significant change') && (!total || banner.includes(`${before} → ${later}`)), `${banner}\n${stdout}`);
  await pointAtBox(page, 0.5, 0);
  assert.ok((await page.innerText('#tooltip')).includes(total ?? 'no significant change'));

  const findings = JSON.parse(mustRun([command, 'explain', '--diff', ...args, '--json']).stdout).findings.map(({ bottleneck }) => bottleneck);
  const headlines = await page.locator('#findings h2').allInnerTexts();
  // Without findings it has the terminal's headline, with the metric in the page's words.
  const gist = (text) => text.match(/no significant|some functions|changed by|[+-]?\d[\d,.]*\d/gi).join().toLowerCase();
  if (findings.length > 0) assert.deepEqual(headlines, findings);
  else assert.deepEqual(headlines.map(gist), [gist(/: (.*)/.exec(stdout)[1])]);
  const warnings = [...stderr.matchAll(/warning: (.*)/g)].map(([, warning]) => warning);
  const shown = await page.locator('#warnings li').allTextContents();
  assert.deepEqual(shown.map((text) => warnings.find((warning) => text.startsWith(warning))).sort(), [...new Set(warnings)].sort());
  return owners.map(([name]) => name);
}

async function withDiff(args, use) {
  const page = await openPage(browser, writePage(['diff', ...args]), { fragment: '#findings=all' });
  await use(page);
  assert.deepEqual(page.problems, []);
  await page.close();
}

for (const [what, args] of [['two runs', [older, newer]], ['two moments', [newer, '--from', 'export']]]) {
  test(`${what}: the banner, tables, graph and findings are the terminal's, under each metric`, () =>
    withDiff(args, async (page) => {
      assert.ok((await assertAsTerminal(page, args)).includes('remember_session'));
      for (const [metric, label] of Object.entries(METRICS).slice(1)) {
        await page.locator('#metrics').getByRole('button', { name: label, exact: true }).click();
        await assertAsTerminal(page, [...args, '--metric', metric]);
      }
    }));
}

test('a choice of heap follows the terminal too, and a thread has no findings of others', () =>
  withDiff([newer, older], async (page) => {
    await assertAsTerminal(page, [newer, older]);
    assert.match(await page.innerText('#owner-table'), /load_catalog\s+\S+\s+within the error/);
    assert.equal(await page.isVisible('#functions'), false);
    await page.getByLabel('Heap', { exact: true }).selectOption('mmap');
    await assertAsTerminal(page, [newer, older, '--heap', 'mmap']);
    await page.getByLabel('Heap', { exact: true }).selectOption('malloc');
    await page.getByLabel('Thread', { exact: true }).selectOption('images');
    assert.match(await page.innerText('#findings'), /only for all threads/);
    assert.doesNotMatch(await page.innerText('#comparison'), /remember_session/);
  }));

test('where the terminal compares the chunks beneath the pools, so does the page', async () => {
  const pools = compileScripted('tests/programs/pools.c');
  const args = await Promise.all(['idle', 'chunks'].map((scene) => recordSoon([pools, scene], { HEAPPROF_INTERVAL: '64K' })));
  await withDiff(args, async (page) => {
    assert.deepEqual(await assertAsTerminal(page, args), ['refill']);
    assert.match(await page.innerText('#warnings'), /chunks of pools changed far more/);
    for (const metric of ['alloc', 'peak']) {
      await page.locator('#metrics').getByRole('button', { name: METRICS[metric], exact: true }).click();
      await assertAsTerminal(page, [...args, '--metric', metric]);
    }
    await page.getByRole('button', { name: 'After', exact: true }).first().click();
    assert.equal((await tableOf(page))[0].name, 'refill');
    await page.getByRole('button', { name: 'Difference' }).click();
    await page.getByLabel('Heap', { exact: true }).selectOption({ label: 'native + pools' });
    await assertAsTerminal(page, [...args, '--metric', 'peak', '--heap', 'malloc,pool']);
  });
});

test('comparing under every metric adds little to the size of the two runs', () => {
  const program = compile('tests/programs/reading/many_stacks.c');
  const inputs = [0, 1].map(() => record([program, '5000'], { env: { HEAPPROF_INTERVAL: '1' } }).recording);
  const sizeOf = (args) => /id="data"[^>]*>([^<]*)/.exec(readFileSync(writePage(args), 'utf8'))[1].length;
  const [alone, compared] = [sizeOf(['report', inputs[0]]), sizeOf(['diff', ...inputs])];
  assert.ok(compared < 2.5 * alone, `${compared} against ${alone}`);
});

test('folders of restarts count the same processes as the terminal, and its warnings show', async () => {
  const folders = [[40, 30], [70, 9000, 20]].map((sizes) => {
    const folder = scratch();
    for (const size of sizes) recordCommands([`keep ${size}`], { folder });
    return folder;
  });
  await withDiff([...folders, '--metric', 'alloc'], async (page) => {
    await page.getByRole('button', { name: 'In use', exact: true }).click();
    await assertAsTerminal(page, folders);
    assert.match(await page.innerText('#change-in-all'), /40.0 KiB → 8.79 MiB[^]*side by side/);
  });
  const args = [...folders, '--focus', 'nothing_has_this_name'];
  await withDiff(args, async (page) => assert.match(await page.textContent('#warnings'), /no stack passes the selectors/));
});
