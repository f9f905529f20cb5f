// Factories that were each called once, and whose results are kept in collections.
const compile = require('./factory.cjs');

const load = () => new Array(50_000).fill(0.5);

function makeStore(state) {
  return { read: () => state, clear: () => state.fill(0) };
}

function makeView(model) {
  return [() => model, () => model.length];
}

const templates = [compile(load())];
const app = { stores: new Map([[1, makeStore(load())]]) };
globalThis.views = makeView(load());

// Not a factory: its closures are the program.
function main() {
  const cache = load();
  setInterval(() => cache, 1e8);
  process.on('SIGTERM', () => [cache, templates, app]);
}
main();
setTimeout(() => console.log('ready'));
