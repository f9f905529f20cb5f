// Keys and names that come from data, each of which this code also has as a key of something else.
// Usage: node word_keys.cjs WORD, where WORD is `admin`
const { EventEmitter } = require('node:events');
const vm = require('node:vm');

const word = process.argv[2];
const load = () => new Array(50_000).fill(0.5);

class Account {
  constructor() {
    this.admin = false;
  }
}
class Registry {
  constructor(row) {
    Object.assign(this, row);
  }
}

const flags = { admin: true };
const account = new Account();
account.admin = flags.admin;
new EventEmitter().on('admin', () => Symbol('admin'));

const byRole = {};
byRole[word] = load();
const byTeam = { [word]: { [word]: load() } };
const rows = [JSON.parse(`{"${word}": ${JSON.stringify(load())}}`)];
const registry = new Registry({ [word]: load() });
const bus = new EventEmitter();
bus.on(word, load.bind(load()));
globalThis[word] = load();
const templates = ['', '/views/', 'https://example.com/'].map((lead) =>
  vm.runInThisContext(`(${word}) => function render() { return ${word}; }`, { filename: lead + word })(load()));
vm.runInThisContext(`const ${word} = new Array(50_000).fill(0.5);`);

// These keys are the code's own, though they reach their variables by way of other names.
const log = [];
function makeEntry() {
  const entry = { body: load() };
  return entry;
}
function remember(list, item) {
  log.push(item);
}
remember(null, makeEntry());

class Base {
  inherited = load();
}
const kItems = Symbol('items');
class Derived extends Base {
  [kItems] = load();
}
function Legacy() {}
Legacy.prototype.open = function open() {
  this.handle = load();
  return this;
};
const parts = new Map([[1, new Derived()], [2, new Legacy().open()]]);

process.on('SIGTERM', () => [account, byRole, byTeam, rows, registry, bus, templates, log, parts]);
setInterval(() => {}, 1e8);
setTimeout(() => console.log('ready'));
