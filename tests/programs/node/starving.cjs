// Runs out of memory in the way that its argument names. loadUser fills the heap, and render only
// makes garbage.
const { Worker, isMainThread } = require('node:worker_threads');

const users = new Map();

function loadUser(id) {
  return { id, roles: Array.from({ length: 40 }, (_, i) => ({ role: `r${i}`, id })) };
}

function render(user) {
  return JSON.stringify(user).split(',').map((part) => `${part}!`).length;
}

function fill() {
  for (let i = 0; i < 2000; i++) {
    const user = loadUser(users.size);
    render(user);
    users.set(user.id, user);
  }
  setImmediate(fill);
}

if (process.argv[2] === 'worker' && isMainThread) {
  new Worker(__filename, { resourceLimits: { maxOldGenerationSizeMb: 24 } }).on('error', (error) => console.log(error.code));
} else {
  fill();
}
