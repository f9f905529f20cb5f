// What must hold of tests/programs/node/typescript/app.ts, whichever loader compiles it.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inflateSync } from 'node:zlib';
import { assertNear, folded, heapprofJson, record, root } from './harness.mjs';
import { holder, holdersOf, ready } from './holders.mjs';

export const APP = readFileSync(join(root, 'tests/programs/node/typescript/app.ts'), 'utf8');
const SHARE = 300 * 8048;
const lineOf = (text) => APP.split('\n').findIndex((line) => line.includes(text)) + 1;

const DEFINITIONS = {
  createMemoryHog: 'const createMemoryHog', declared: 'function declared', größe: 'const größe', field: 'field =',
  method: '  method(', load: 'async load', fetchAll: 'const fetchAll', call: 'function call', '(anonymous)': 'call(() =>',
};

// The file, and its blocks inflated. One may start at any multiple of 256, with a header.
function everyByteOf(recording) {
  const bytes = readFileSync(recording);
  const parts = [bytes];
  for (let at = 32; at < bytes.length; at += 256) {
    try {
      parts.push(inflateSync(bytes.subarray(at)));
    } catch {
      // No block starts here.
    }
  }
  return Buffer.concat(parts).toString('latin1');
}

// Writes the program to `path`, runs `argv`, and empties the file before it reads the recording.
export function checkRecording(path, argv, options = {}) {
  writeFileSync(path, APP + (options.ending ?? ''));
  const { folder, recordings, status, stderr } = record(argv, { ...options, env: { HEAPPROF_INTERVAL: '16K', ...options.env } });
  assert.equal(status, 0, stderr);
  writeFileSync(path, '');

  const own = heapprofJson(['top', folder, '--heap', 'js', '--metric', 'alloc', '-n', '0']).functions.filter(({ file }) => file === path);
  for (const [name, text] of Object.entries(DEFINITIONS)) {
    const found = own.find((entry) => entry.name.replace('Store.', '') === name && entry.line === lineOf(text));
    assert.ok(found, `${name} on line ${lineOf(text)}, among ${own.map((entry) => `${entry.name}:${entry.line}`)}`);
    assertNear(found.total, (name === 'createMemoryHog' ? 8 : 1) * SHARE, 0.4, name);
  }
  const stacks = folded([folder, '--heap', 'js', '--metric', 'alloc']).map(({ frames }) => frames.join(';'));
  for (const caller of ['declared', 'method', 'atOnce']) {
    assert.ok(stacks.some((stack) => new RegExp(`(?<!app.*)\\(top level\\)[^;]*;${caller}[^;]*;createMemoryHog$`).test(stack)), caller);
  }

  const recorded = recordings.map(everyByteOf).join();
  assert.ok(recorded.includes('createMemoryHog'));
  assert.equal(recorded.match(/secret (words|argument)|interface Row|cells: new|base64,|AAAA[A-Z,;]/)?.[0], undefined);
}

export async function checkHolders(path, argv, options = {}) {
  writeFileSync(path, APP);
  const child = await ready(argv, { ...options, env: { STAY: '1', ...options.env } });
  const result = holdersOf(child);
  const place = `${path.split('/').at(-1)}:${lineOf('const onChange')}`;
  assertNear(holder(result, `process > listeners of "SIGHUP" > closure onChange (${place}) > table`).retained, SHARE, 0.02);
  assert.doesNotMatch(JSON.stringify(result), /secret/);
}
