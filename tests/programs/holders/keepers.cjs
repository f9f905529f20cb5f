// Each way in which a service keeps objects, with COUNT users in each. All its data says "secret".
// Usage: node keepers.cjs COUNT
const { EventEmitter, setMaxListeners } = require('node:events');

const datum = (id) => Buffer.from('c2VjcmV0', 'base64') + id;

class Person {}
class User extends Person {
  constructor(id) {
    super();
    this.name = datum(id);
    this.scores = new Array(100).fill(id + 0.5);
  }
}
function loadUser(id) {
  return new User(id);
}
function loadGuest(id) {
  return { visits: new Array(100).fill(id + 0.5) };
}

class Scheduler {
  static failed = [];
  pendingJobs = [];
  #finished = new Set();
  finish(user) {
    this.#finished.add(user);
  }
}

const userCache = new Map();
const configBus = new EventEmitter().setMaxListeners(0);
const pings = new EventTarget();
setMaxListeners(0, pings);
const scheduler = new Scheduler();
const state = { lookup: { byName: {} }, few: {} };
const waiting = [];
const slices = [];
const prefixes = [];
const sockets = [];
const extras = new (class Extras extends WeakMap {})();
const watched = [];
const guarded = new Proxy({}, {});
let newest = null;

function subscribe(user) {
  configBus.on('change', function onChange() {
    return user.name;
  });
}

function subscribeByName(user) {
  configBus.on(datum(0), () => user.name);
}

function listen(user) {
  pings.addEventListener('ping', function onPing() {
    return user.name;
  });
}

function poll(user) {
  setInterval(function tick() {
    return user.name;
  }, 1e8);
}

async function handle(user) {
  await new Promise((resolve) => waiting.push(resolve));
  return user.name;
}

function keep(id) {
  userCache.set(datum(id), loadUser(id));
  userCache.set(datum(-id - 1), loadUser(id));
  subscribe(loadUser(id));
  subscribeByName(loadUser(id));
  scheduler.pendingJobs.push({ user: loadUser(id) });
  scheduler.finish(loadUser(id));
  Scheduler.failed.push(loadUser(id));
  listen(loadUser(id));
  poll(loadUser(id));
  handle(loadUser(id));
  state.lookup.byName[datum(id)] = loadUser(id);
  (globalThis.guestBook ??= []).push(loadGuest(id));
  newest = { user: loadUser(id), older: newest };
  sockets.push({});
  extras.set(sockets.at(-1), loadUser(id));
  extras.set({}, loadUser(id));
  watched.push(new WeakRef(loadUser(id)));
  guarded.inner ??= new Array(100 * count).fill(0.5);
  if (id % 100 === 0) {
    slices.push(Buffer.alloc(100_000).subarray(0, 8));
    prefixes.push(Buffer.alloc(100_000, datum(id)).toString('latin1').slice(0, 20));
  }
}

const count = Number(process.argv[2]);
for (let id = 0; id < count; id++) keep(id);
state.few[datum(1)] = new Array(100 * count).fill(0.5);
state.few[Symbol(datum(2))] = new Array(100 * count).fill(0.5);
state.tagged = [{ [Symbol.toStringTag]: datum(3), rows: new Array(10 * count).fill(0.5) }];
state.row = JSON.parse(`{"rows": [], "older": [], "${datum(4)}": 0}`);
state.row[datum(4)] = new Array(50 * count).fill(0.5);
(state.validate = new Function('row', `return row.${datum(4)}`))(state.row);
// Keys from data that are also words of the code. The second is even a key in it.
const [owner, superuser] = ['dXNlcg==', 'c3VwZXJ1c2Vy'].map(atob);
state.byRole = { [superuser]: new Array(100 * count).fill(0.5) };
state.byLogin = { [owner]: new Array(100 * count).fill(0.5), [datum(5)]: [], visits: [] };
if (owner === 'superuser') throw new Error(superuser);
process.on('SIGTERM', keep);
setTimeout(() => console.log('ready'));
