// The page of unusual inputs: hostile names and paths, no history, nothing at all, and a great deal.
import assert from 'node:assert/strict';
import { readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { inflateSync } from 'node:zlib';
import { MIB, compile, mustRun, record, root, scratch, until } from '../support/harness.mjs';
import { dataOf, launchBrowser, openPage, pixelOf, pointAtBox, pointOn, tableOf, writePage } from './browser.mjs';
import { manyStacks } from './stacks.mjs';

const browser = await launchBrowser();
after(() => browser.close());

function saved(name, text, folder = scratch()) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

// A V8 profile can name any function, file and line. Each site is [function, file, line].
function profileOf(sites) {
  const node = ([functionName, url, line], id, selfSize, children) => ({
    callFrame: { functionName, scriptId: '1', url, lineNumber: line - 1, columnNumber: 0 },
    selfSize,
    id,
    children,
  });
  const children = sites.map((site, i) => node(site, i + 2, (sites.length - i) * MIB, []));
  return saved('app.heapprofile', JSON.stringify({ head: node(['(root)', '', 0], 1, 0, children), samples: [] }));
}

// All that a page holds, with its data unpacked.
function contentsOf(path) {
  const html = readFileSync(path, 'utf8');
  return html + inflateSync(Buffer.from(/id="data"[^>]*>([^<]*)/.exec(html)[1], 'base64')).toString();
}

test('hostile names stay text everywhere', async () => {
  const names = ['</script><img src=x onerror=alert(1)>', '"><svg onload=alert(2)>', '<!--<script>', '__proto__', '${alert(3)}`&amp;#%'];
  const input = saved('<img src=x onerror=alert(4)>.heapprofile', readFileSync(profileOf(names.map((name) => [name, `/${name}.js`, 1]))));
  const page = await openPage(browser, writePage(['report', input]));
  assert.deepEqual((await tableOf(page)).map(({ name }) => name), names);
  assert.equal(await pointAtBox(page, 0.1, 1), names[0]);
  for (const [row, name] of names.entries()) {
    await page.locator('#function-table tbody tr').nth(row).click();
    assert.equal(await page.textContent('#details h2'), name);
  }
  await page.fill('#search', names[0]);
  await page.keyboard.press('Enter');
  await page.reload();
  await page.waitForSelector('#details h2');
  assert.equal(await page.textContent('#details h2'), names[0]);
  assert.deepEqual(await page.evaluate(() => [document.images.length, document.scripts.length, document.querySelectorAll('[onload]').length]), [0, 2, 0]);
  assert.deepEqual(page.problems, []);

  await page.evaluate(() => fetch('data:,').catch(() => {}));
  await until('the policy to refuse it', () => /Content Security Policy/.test(page.problems.join()));
});

test('bytes that are not UTF-8, and characters that reorder text, are replaced', async () => {
  const input = saved('odd.folded', Buffer.concat([Buffer.from('main;größe\u202e'), Buffer.from([0xff]), Buffer.from(' 7\n')]));
  const page = await openPage(browser, writePage(['report', input]));
  assert.deepEqual((await tableOf(page))[0], { name: 'größe\ufffd\ufffd', self: 7, error: 0, total: 7 });
  assert.equal(await page.isVisible('#timeline'), false);
  assert.deepEqual(page.problems, []);
});

test('source is quoted round a site only, without its strings, comments and keys', () => {
  const lines = ['const farAbove = 1;', 'const text = `', 'hunter1', '` /* hunter2', 'hunter3 */; function grow() {'];
  lines.push(`  keep("hunter4 \\" hunter5", 'hunter6', AKIA1234567890ABCDEF); // hunter7`, '}', '', 'const farBelow = 1;');
  const input = profileOf([['grow', saved('app.js', lines.join('\r\n')), 5]]);
  const contents = contentsOf(writePage(['report', input]));
  assert.match(contents, /function grow\(\)/);
  assert.match(contents, /keep\(/);
  assert.doesNotMatch(contents, /hunter|AKIA|farAbove|farBelow/);
  assert.doesNotMatch(contentsOf(writePage(['report', input, '--no-source'])), /function grow\(\)/);
});

test('other languages’ strings and comments are left out too', () => {
  const sources = {
    'raw.cpp': 'auto text = R"(\nhunter\n)"; kept(grow);\n',
    'lifetime.rs': 'fn grow<\'a>(text: &\'a str) { let key = "\nhunter\n"; kept(\'"\'); }\n',
    'named.cpp': 'auto text = u8R"json({"hunter": ")",\nhunter\n})json"; kept(grow);\n',
    'digits.cpp': '\n\nkept(grow, 1\'000, "it\'s hunter");\n',
    'raw.rs': '\nlet text = r#"{"hunter": 1}"#;\nkept(grow, r"\\", "hunter");\n',
    'raw.go': '\n\nkept(grow, `\\`, `hunter`)\n',
    'comment.c': '\n\n/* \\*/ kept(grow, "*/ hunter");\n',
    'lines.zig': 'const text =\n  \\\\hunter\n; kept(grow);\n',
    'long.py': "text = '''it's\nhunter\n''' + kept(grow, R\"hunter(\", 7 // 2)  # hunter\n",
    'fixed.f': 'C hunter\n      subroutine grow\n      call kept(1)\n',
    'continued.f90': 'text = "a&\n&hunter"\ncall kept(grow)\n',
    'old.f90': '! hunter\nsubroutine grow\ncall kept(1) ! hunter\n',
  };
  for (const [name, text] of Object.entries(sources)) {
    const contents = contentsOf(writePage(['report', profileOf([['grow', saved(name, text), 3]])]));
    assert.match(contents, /kept\(/, name);
    assert.doesNotMatch(contents, /hunter/, name);
  }
});

test('a profile cannot make the page quote what is not that function’s source', () => {
  const folder = scratch();
  const settings = saved('settings.env', 'grow=confidential\n', folder);
  symlinkSync(settings, join(folder, 'link.js'));
  mustRun(['mkfifo', join(folder, 'pipe.js')]);
  saved('other.js', 'const confidential = 1;\n', folder);
  saved('.hidden.js', 'grow(confidential);\n', folder);
  saved('minified.js', `grow(confidential);${'0;'.repeat(500)}\n`, folder);
  const files = ['settings.env', 'link.js', 'pipe.js', 'other.js', '.hidden.js', 'minified.js', 'missing.js'];
  const input = profileOf(files.map((file) => ['grow', join(folder, file), 1]));
  assert.doesNotMatch(contentsOf(writePage(['report', input])), /confidential/);
});

test('functions that share a name are told apart by their place', async () => {
  const page = await openPage(browser, writePage(['report', profileOf([['load', '/a.js', 1], ['load', '/b.js', 1]])]));
  await page.locator('#function-table tbody tr').nth(1).click();
  assert.match(await page.textContent('#details h2'), /^load.*b\.js/);
});

test('two builds are matched by name, although functions that share one have moved', async () => {
  const sites = (line) => [['load', '/a.js', line], ['load', '/b.js', line], ['', '/a.js', line + 5], ['', '/b.js', line + 5]];
  const page = await openPage(browser, writePage(['diff', profileOf(sites(1)), profileOf(sites(2))]));
  assert.match(await page.textContent('#change-in-all'), /^No significant change/);
});

test('long template arguments are folded, and operators and constructors are not', async () => {
  const names = ['std::map<std::string, std::vector<int>>::insert', 'Log::operator<<', 'box<int>::get', 'java.util.List.<init>'];
  const page = await openPage(browser, writePage(['report', saved('cxx.folded', names.map((name, i) => `${name} ${9 - i}\n`).join(''))]));
  assert.deepEqual((await tableOf(page)).map(({ name }) => name), ['std::map<…>::insert', ...names.slice(1)]);
  assert.equal(await page.textContent('#details details code'), names[0]);
});

test('a recording with nothing in it says so', async () => {
  const page = await openPage(browser, writePage(['report', record(['true']).recording]));
  assert.match(await page.textContent('#verdict'), /^Nothing was sampled/);
  for (const key of ['2', '3', 'c', 'b', 't', 'ArrowRight', '/', 'x', 'Enter', 'Escape']) await page.keyboard.press(key);
  assert.doesNotMatch(await page.innerText('body'), /NaN|undefined|Infinity/);
  assert.deepEqual(page.problems, []);
});

test('a very deep stack scrolls to its end', async () => {
  const frames = Array.from({ length: 2000 }, (_, i) => `level${i}`);
  const page = await openPage(browser, writePage(['report', saved('deep.folded', `${frames.join(';')} 5\n`)]), { fragment: '#direction=' });
  await page.fill('#search', 'level1999');
  await page.keyboard.press('Enter');
  await page.waitForSelector('#flame-viewport[aria-busy="false"]');
  const rows = (await page.locator('#flame-chart').boundingBox()).height / 20;
  assert.equal(await pointAtBox(page, 0.5, rows - 1), 'level1999');
  assert.deepEqual(page.problems, []);
});

test('a day’s run makes a small file, with its limit, its collections and its gap', async () => {
  const recording = join(scratch(), 'day.heapprof');
  mustRun([compile('tests/programs/day_recording.c', [join(root, 'format/layout.c'), '-lz']), recording]);
  const path = writePage(['report', recording, '--metric', 'live']);
  assert.ok(statSync(path).size < 3 * MIB, `${statSync(path).size} bytes`);
  const page = await openPage(browser, path);
  assert.match(await page.textContent('#status'), /SIGKILL/);
  const [{ times, rows }] = (await dataOf(path)).runs;
  const recentChanges = times.filter((time, i) => time > times.at(-1) - 300 && rows.first[i] > rows.first[i - 1]);
  assert.ok(recentChanges.length >= 14, 'each tick of the last five minutes is kept apart');
  assert.match(await page.textContent('#metrics'), /In use4\.22 GiB/);
  const readingAt = async (share) => {
    await page.mouse.move(...(await pointOn(page, '#heap-chart', share, 100)));
    return page.textContent('#tooltip');
  };
  assert.match(await readingAt(0.9), /grow3\.\d\d GiB.*Resident \(RSS\)4\.\d\d GiBMemory limit6\.00 GiBGarbage collection time25\.0%/);
  assert.match(await readingAt(0.53), /grow2\.\d\d GiB.*Resident \(RSS\)no reading.*collection timeno reading/);
  await page.mouse.move(0, 0);
  const collectionShows = async (share) => (await pixelOf(page, '#heap-chart', share, 180))[3] > 0;
  assert.deepEqual([await collectionShows(0.3), await collectionShows(0.53), await collectionShows(0.9)], [true, false, true]);
  assert.deepEqual(page.problems, []);
});

test('100,000 stacks make a small file with the right total', async () => {
  const { text, total } = manyStacks(100_000);
  const path = writePage(['report', saved('many.folded', text)]);
  assert.ok(statSync(path).size < 3 * MIB, `${statSync(path).size} bytes`);
  const page = await openPage(browser, path);
  assert.equal(await pointAtBox(page, 0.5, 1), 'main');
  assert.match(await page.textContent('#tooltip'), new RegExp(total.toLocaleString('en-US')));
  assert.deepEqual(page.problems, []);
});
