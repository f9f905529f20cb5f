// TypeScript under the loaders that people use, from npm, on every version of Node.js.
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { install } from '../support/conda.mjs';
import { cache, mustRun, scratch } from '../support/harness.mjs';
import { checkHolders, checkRecording } from '../support/typescript.mjs';

const PACKAGES = [
  'tsx@4', 'ts-node@10', 'typescript@5', '@types/node@20', '@swc/core@1', '@swc-node/register@1', '@babel/core@7',
  '@babel/register@7', '@babel/preset-typescript@7', 'jest@29', 'ts-jest@29', 'vite-node@2',
];
const modules = join(cache, 'typescript-loaders/node_modules');
if (!existsSync(join(modules, '.package-lock.json'))) {
  mkdirSync(modules, { recursive: true });
  mustRun(['npm', 'install', '--prefix', join(modules, '..'), '--ignore-scripts', '--no-audit', '--no-fund', ...PACKAGES], { timeout: 600_000 });
}

function project() {
  const cwd = join(scratch(), 'my app');
  mkdirSync(cwd);
  symlinkSync(modules, join(cwd, 'node_modules'));
  const compilerOptions = { target: 'es2016', module: 'commonjs', sourceMap: true, skipLibCheck: true, types: ['node'] };
  writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  writeFileSync(join(cwd, 'package.json'), '{ "type": "commonjs" }');
  writeFileSync(join(cwd, '.babelrc'), JSON.stringify({ presets: ['@babel/preset-typescript'] }));
  writeFileSync(join(cwd, 'babel.cjs'), "require('@babel/register')({ extensions: ['.ts'], cache: false });");
  return cwd;
}

const command = (name) => join(modules, '.bin', name);
const ending = "\ndeclare const test: any;\ntest('waits', () => new Promise((done) => setTimeout(done)));";

// `isParent` is for one that leaves the program to a child, or does not stay for `holders`.
const LOADERS = [
  { name: 'tsx, CommonJS', args: ['--import', 'tsx'], everywhere: true },
  { name: 'tsx, a module', args: ['--import', 'tsx'], file: 'app.mts', everywhere: true },
  { name: 'the tsx command', args: [command('tsx')], isParent: true, everywhere: true },
  { name: 'ts-node --transpile-only', args: [command('ts-node'), '--transpile-only'], everywhere: true },
  { name: 'ts-node', args: [command('ts-node')] },
  { name: 'swc', args: ['-r', '@swc-node/register'] },
  { name: 'Babel', args: ['-r', './babel.cjs'] },
  { name: 'vite-node', args: [command('vite-node')], isParent: true },
  { name: 'Jest with Babel', args: [command('jest'), '--no-cache'], file: 'app.test.ts', ending, isParent: true },
  { name: 'ts-jest', args: [command('jest'), '--no-cache', '--preset', 'ts-jest'], file: 'app.test.ts', ending, isParent: true },
  { name: 'stripped types', args: ['--experimental-strip-types'], versions: [22, 24, 26] },
  { name: 'stripped types, a module', args: ['--experimental-strip-types'], file: 'app.mts', versions: [22, 24, 26] },
  { name: 'transformed types', args: ['--experimental-transform-types'], versions: [22, 24] },
];

for (const { name, args, file = 'app.ts', ending, isParent, everywhere, versions } of LOADERS) {
  for (const version of versions ?? (everywhere ? [18, 20, 22, 24, 26] : [22])) {
    test(`Node.js ${version}: ${name}`, async () => {
      const node = join(install(`node${version}`, [`nodejs=${version}`], 'bin/node'), 'bin/node');
      const cwd = project();
      const path = join(cwd, file);
      checkRecording(path, [node, ...args, path], { cwd, ending });
      if (!isParent) await checkHolders(path, [node, ...args, path], { cwd });
    });
  }
}
