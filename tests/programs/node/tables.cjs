// Two nameless functions each load a table, and then the program only churns.
const tables = [];
setImmediate(() => tables.push(Buffer.alloc(40 << 20)));
setImmediate(() => tables.push(Buffer.alloc(30 << 20)));

const { step } = require('./clock.cjs');

setImmediate(function serve(round = 1) {
  require('node:crypto').createHash('sha256').update('x'.repeat(1 << 16)).digest();
  step(3);
  if (round < 800) setImmediate(serve, round + 1);
});
