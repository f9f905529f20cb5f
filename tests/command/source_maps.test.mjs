// Real compilers' maps, applied to real recordings.
import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import typescript from 'typescript';
import { heapprof, record, scratch } from '../support/harness.mjs';

const SOURCE = `interface Row {
  cells: number[];
}

type Table = Row[];

function createMemoryHog(rows: number): Table {
  const table: Table = [];
  while (table.length < rows) table.push({ cells: new Array(1000).fill(0) });
  return table;
}

createMemoryHog(3000);
`;
const HOG_LINE = 7;

// Returns the paths, and a function that gives the first row of `top` and the warnings.
function project(code, map) {
  const folder = join(scratch(), 'my app');
  mkdirSync(join(folder, 'dist'), { recursive: true });
  const script = join(folder, 'dist/app.js');
  writeFileSync(script, code);
  if (map) writeFileSync(`${script}.map`, map);
  const { recording } = record([process.execPath, script]);
  function hog() {
    const { stdout, stderr } = heapprof(['top', recording, '--heap', 'js', '--json']);
    const { name, file, line } = JSON.parse(stdout).functions[0];
    return { name, file, line, stderr };
  }
  return { script, hog, original: { name: 'createMemoryHog', file: join(folder, 'src/app.ts'), line: HOG_LINE, stderr: '' } };
}

function compiled(options) {
  const compilerOptions = { sourceRoot: '../src', target: 'es2020', ...options };
  const { outputText, sourceMapText } = typescript.transpileModule(SOURCE, { fileName: 'app.ts', compilerOptions });
  return project(outputText, sourceMapText);
}

const linked = compiled({ sourceMap: true });
const linkedMap = readFileSync(`${linked.script}.map`, 'utf8');

test('a map that the script names gives the TypeScript file and line', () => {
  assert.deepEqual(linked.hog(), linked.original);
});

test('so does a map inside the script', () => {
  const { hog, original } = compiled({ inlineSourceMap: true });
  assert.deepEqual(hog(), original);
});

test('a map reads the same with a byte order mark, CRLF, UTF-16 or a guard line', () => {
  const spread = JSON.stringify(JSON.parse(linkedMap), null, 1).replaceAll('\n', '\r\n');
  for (const bytes of [`\ufeff${spread}`, Buffer.from(`\ufeff${spread}`, 'utf16le'), `)]}'\n${linkedMap}\n\n`]) {
    writeFileSync(`${linked.script}.map`, bytes);
    assert.deepEqual(linked.hog(), linked.original);
  }
});

test('an index map is the sum of its sections', () => {
  const sections = [{ offset: { line: 0, column: 0 }, map: JSON.parse(linkedMap) }];
  writeFileSync(`${linked.script}.map`, JSON.stringify({ version: 3, sections }));
  assert.deepEqual(linked.hog(), linked.original);
});

test('a damaged map is named in a warning, and a missing one is passed over', () => {
  const generated = { name: 'createMemoryHog', file: linked.script, line: 1 };
  for (const text of ['{"mappings": "AA!A"}', linkedMap.slice(0, 30), '[]']) {
    writeFileSync(`${linked.script}.map`, text);
    const { stderr, ...place } = linked.hog();
    assert.deepEqual(place, generated);
    assert.match(stderr, /app\.js\.map is not a source map/);
  }
  renameSync(`${linked.script}.map`, `${linked.script}.gone`);
  assert.deepEqual(linked.hog(), { ...generated, stderr: '' });
});

test('a minified function gets its name back, from a map that lies beside the script', () => {
  // The emoji is two columns wide, so the name is in column 14 and the parameters are in 15.
  const code = '"😀";function a(b){for(var c=[];c.length<b;)c.push(new Array(1e3).fill(0));return c}a(3e3)';
  // [0, source 0, line 0, column 0], [+14, 0, +6, +9, name 0], [+1, 0, 0, +15]
  const map = { version: 3, sources: ['../src/app.ts'], names: ['createMemoryHog'], mappings: 'AAAA,cAMSA,CAAe' };
  const { script, hog, original } = project(code, JSON.stringify(map));
  assert.deepEqual(hog(), original);
  appendFileSync(script, '\n//# sourceMappingURL=http://127.0.0.1:9/app.js.map\n');
  assert.deepEqual(hog(), original);
});
