// The page of `heapprof serve`, in a browser, while the profiled programs go on.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { after, test } from 'node:test';
import { compile, record, scratch, until } from '../support/harness.mjs';
import { recordCommands, startOnCommand } from '../support/on_command.mjs';
import { serve } from '../support/serve.mjs';
import { launchBrowser, openPage, pointOn, writePage } from './browser.mjs';

const browser = await launchBrowser();
after(() => browser.close());

async function visit(server, fragment = '') {
  const page = await browser.newPage({ viewport: { width: 1280, height: 600 } });
  page.setDefaultTimeout(60_000);
  page.problems = [];
  page.polls = 0;
  page.on('pageerror', (error) => page.problems.push(error.stack));
  page.on('request', (request) => (page.polls += request.url() === `${server.url}/data`));
  await page.goto(`${server.url}/${fragment}`);
  // The page asks at once when it is shown again, which spares a test the wait.
  page.poke = () => page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));
  page.shows = (selector, pattern) =>
    until(`${pattern} in ${selector}`, async () => {
      await page.poke();
      return pattern.test(await page.innerText(selector));
    });
  page.press = (name) => page.getByRole('button', { name, exact: true }).click();
  return page;
}

test('it updates itself, and leaves the zoom, search, scroll, focus and history alone', async () => {
  const program = await startOnCommand();
  await program.tell('keep 100');
  await program.tell('spread 40');
  const server = await serve([program.folder]);
  const page = await visit(server, '#metric=live');
  await page.shows('#metrics', /In use\s+140 KiB/);
  assert.deepEqual([await page.innerText('#live .pill'), await page.innerText('#status')], ['Live', 'running']);
  await page.fill('#search', 'keep');
  await page.keyboard.press('Enter');
  await until('the zoom', () => page.url().includes('zoom='));
  await page.locator('#function-table button', { hasText: 'keep' }).focus();
  await page.evaluate(() => scrollTo(0, 200));
  const place = () => page.evaluate(() => [location.href, history.length, document.querySelector('#flame').getBoundingClientRect().top, document.activeElement.textContent, document.querySelector('#search').value]);
  const [before, updated] = [await place(), await page.getAttribute('#live time', 'datetime')];

  await program.tell('keep 60');
  await page.locator('#function-table', { hasText: '160 KiB' }).waitFor();
  assert.deepEqual(await place(), before);
  assert.ok((await page.getAttribute('#live time', 'datetime')) > updated);

  await page.press('Last 5 minutes');
  assert.match(page.url(), /from=-300/);
  assert.equal(await page.getAttribute('#live .toggle', 'aria-pressed'), 'true');
  await program.finish();
  await page.shows('#status', /exited/);
  assert.deepEqual(page.problems, []);
  await page.close();
  await server.stop();
});

test('it stands still while it is paused or dragged over, and says when its server is gone', async () => {
  const program = await startOnCommand();
  await program.tell('keep 100');
  let server = await serve([program.folder]);
  const page = await visit(server, '#metric=live');
  const staysAt = async (pattern, command) => {
    const { polls } = page;
    await program.tell(command);
    for (let i = 0; i < 5; i++) await page.poke().then(() => server.get('/data'));
    assert.ok(page.polls <= polls + 1, 'only one that was under way');
    assert.match(await page.innerText('#metrics'), pattern);
  };
  await page.press('Pause');
  assert.deepEqual([await page.innerText('#live .pill'), await page.innerText('#status')], ['Paused', 'was running']);
  await staysAt(/In use\s+100 KiB/, 'keep 20');
  await page.press('Resume');
  await page.shows('#metrics', /In use\s+120 KiB/);

  await page.mouse.move(...(await pointOn(page, '#heap-chart', 0.3, 50)));
  await page.mouse.down();
  await staysAt(/In use\s+120 KiB/, 'keep 20');
  await page.mouse.up();
  await page.keyboard.press('Escape');
  await page.shows('#metrics', /In use\s+140 KiB/);

  await server.stop();
  await page.shows('#live', /Server gone/);
  assert.match(await page.innerText('#trouble'), /has stopped[^]*What you see is from/);
  assert.equal(await page.innerText('#status'), 'was running');
  await program.tell('keep 20');
  server = await serve([program.folder], { listen: new URL(server.url).host });
  await page.shows('#metrics', /In use\s+160 KiB/);
  assert.equal(await page.isVisible('#trouble'), false);

  const saved = await openPage(browser, writePage(['report', program.folder]));
  assert.deepEqual([await saved.innerText('#status'), await saved.isVisible('#live'), saved.problems], ['was running', false, []]);
  assert.deepEqual(page.problems, []);
  await Promise.all([page.close(), saved.close(), program.finish(), server.stop()]);
});

test('a page that nobody has touched turns to a finding that comes later', async () => {
  const program = await startOnCommand();
  const server = await serve([program.folder]);
  const page = await visit(server);
  await page.shows('#findings', /Nothing/);
  await program.tell('keep 90000');
  await page.shows('#metrics', /In use\s+87\.9 MiB/);
  assert.match(await page.innerText('#findings'), /keep (holds|leaks|grew)/);
  assert.match(page.url(), /function=keep/);

  // Once it is touched, it stays with its process. A selection holds it only for a moment.
  await page.dblclick('#details h2');
  recordCommands(['keep 1'], { folder: program.folder });
  await page.shows('#process-picker', /1 of 2 processes/);
  assert.match(decodeURIComponent(page.url()), new RegExp(`process=[^:]+:${program.pid}:`));
  await Promise.all([page.close(), program.finish(), server.stop()]);
});

test('the zoom stays when another program with a main of its own starts', async () => {
  const program = await startOnCommand();
  await program.tell('keep 100');
  await program.tell('spread 400');
  const server = await serve([program.folder]);
  const page = await visit(server, '#metric=live');
  await page.shows('#metrics', /In use\s+500 KiB/);
  await page.fill('#search', 'keep');
  await page.keyboard.press('Enter');
  await page.shows('#flame-status', /^keep: 100 KiB/);
  record([compile('tests/programs/two_sites.c')], { folder: program.folder, env: { HEAPPROF_INTERVAL: '64K' } });
  await page.shows('#process-picker', /2 processes/);
  await page.fill('#search', '');
  assert.match(await page.innerText('#function-table'), /main \(on_command\.c\)/);
  assert.match(await page.innerText('#flame-status'), /^keep: 100 KiB/);
  await program.finish();
  await page.close();
  await server.stop();
});

test('it waits for a first recording, and stays with its process while others come and go', async () => {
  const folder = scratch();
  const server = await serve([folder]);
  const page = await visit(server);
  assert.match(await page.innerText('body'), /no recording yet/);
  const first = recordCommands(['keep 7'], { folder });
  await page.waitForSelector('#app:not([hidden])');
  const program = await startOnCommand({ folder });
  await program.tell('keep 300');
  await page.shows('#process-picker', /All 2 processes, 1 running/);
  await page.click('#process-picker button');
  await page.fill('#process-search', `pid ${program.pid} `);
  await page.press('Running');
  await page.click('#process-table tbody button');

  recordCommands(['keep 11'], { folder });
  recordCommands(['keep 13'], { folder });
  rmSync(first);
  await page.shows('#process-picker', /1 of 3 processes/);
  await page.reload();
  await page.shows('#subtitle', new RegExp(`pid ${program.pid} `));
  assert.match(await page.innerText('#metrics'), /In use\s+300 KiB/);

  await program.finish();
  rmSync(program.recording);
  await page.shows('#missing-process', new RegExp(`:${program.pid}:\\d+ is not among`));
  assert.deepEqual(page.problems, []);
  await page.close();
  await server.stop();
});
