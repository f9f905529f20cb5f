// Real compilers' maps, applied to real recordings.
import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import test from 'node:test';
import typescript from 'typescript';
import { heapprof, record, root, scratch } from '../support/harness.mjs';
import { APP, checkHolders, checkRecording } from '../support/typescript.mjs';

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

const REGISTER = ['-r', join(root, 'tests/programs/node/typescript/register.cjs')];

test('a map that exists only in memory gives names and lines, and none of the source is recorded', () => {
  const path = join(scratch(), 'app.ts');
  checkRecording(path, [process.execPath, ...REGISTER, path]);
});

test('holders follows the map in a file, too', async () => {
  const folder = scratch();
  const compilerOptions = { sourceMap: true, target: 'es2020', sourceRoot: '.' };
  const { outputText, sourceMapText } = typescript.transpileModule(APP, { fileName: 'app.ts', compilerOptions });
  writeFileSync(join(folder, 'app.js'), outputText);
  writeFileSync(join(folder, 'app.js.map'), sourceMapText);
  await checkHolders(join(folder, 'app.ts'), [process.execPath, join(folder, 'app.js')]);
});

// Runs the code as a loader would, under the name of a TypeScript file.
function inMemory(code, map) {
  const path = join(scratch(), 'dist/app.ts');
  const comment = map ? `\n//# sourceMappingURL=data:application/json;base64,${btoa(map)}` : '';
  const { recording, status } = record([process.execPath, '-e', 'vm.runInThisContext(fs.readFileSync(0, "utf8"), process.argv[1])', path], { input: code + comment });
  assert.equal(status, 0);
  const { stdout, stderr } = heapprof(['top', recording, '--heap', 'js', '--json']);
  const { name, file, line } = JSON.parse(stdout).functions[0];
  return { place: [name, relative(dirname(path), file), line], stderr };
}

const FILL = '{for(var c=[];c.length<b;)c.push(new Array(1e3).fill(0));return c}';

test('far into a minified script in memory, a function has its original name, file and line', () => {
  const map = {
    sourcesContent: ['"mappings": ["\\'], x: { mappings: 'AAAA' }, sourceRoot: '../src', sources: ['other.ts', 'größe.ts'],
    // A line of the first source for each line of padding, then [0, +1, +0, 0], [+9, 0, +6, +9, name 80], [+1, 0, 0, +15].
    names: [...Array(80).fill('other'), 'createMemoryHog'], mappings: `${'AACA;'.repeat(3000)}ACAA,SAMSgF,CAAe`,
  };
  const json = JSON.stringify(map, null, 1).replace('ö', '\\u00f6').replace('ß', '\\u00df');
  const { place } = inMemory(`${'void 0;\n'.repeat(3000)}function a(b)${FILL}a(3e3)`, json);
  assert.deepEqual(place, ['createMemoryHog', '../src/größe.ts', 3007]);
  assert.deepEqual(inMemory('globalThis.kept = new Array(1e7).fill(0)', json).place, ['(top level)', 'app.ts', 1]);
});

test("a function that esbuild has wrapped keeps its name, and a missing or damaged map is noted", () => {
  const code = `var __name=f=>f;\nconst a=__name(b=>${FILL},"gr\\xF6\\xDFe");a(3e3)`;
  for (const map of [undefined, '{"sources": ["a.ts"], "mappi']) {
    const { place, stderr } = inMemory(code, map);
    assert.deepEqual(place, ['größe', 'app.ts', 2]);
    assert.match(stderr, /left no inline source map/);
  }
});
