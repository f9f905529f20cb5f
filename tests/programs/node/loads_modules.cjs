// Loads a package's many modules slowly, as on a busy machine. With "reload", a function of its own
// loads one again and again, and the module's parent keeps every copy.
const { mkdirSync, writeFileSync } = require('node:fs');
const { resolve } = require('node:path');
const { step } = require('./clock.cjs');

const COUNT = 150;
const fileOf = (number) => resolve(`node_modules/heavy/part${number}.js`);

function reloadPlugin() {
  delete require.cache[fileOf(0)];
  require(fileOf(0));
}

mkdirSync('node_modules/heavy', { recursive: true });
for (let i = 0; i < COUNT; i++) writeFileSync(fileOf(i), `exports.table = new Array(20000).fill(${i});`);
for (let i = 0; i < COUNT; i++) {
  if (process.argv[2] === 'reload') reloadPlugin();
  else require(fileOf(i));
  step(12);
}
globalThis.gc();
