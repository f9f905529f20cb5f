// Two nameless functions each load a table, and then the program only churns.
const tables = [];
setImmediate(() => tables.push(Buffer.alloc(40 << 20)));
setImmediate(() => tables.push(Buffer.alloc(30 << 20)));

const timer = setInterval(function serve() {
  require('node:crypto').createHash('sha256').update('x'.repeat(1 << 16)).digest();
}, 2);
setTimeout(() => clearInterval(timer), 2500);
