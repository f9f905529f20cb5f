// Each request adds a listener that is never removed. That keeps the request, and nearly all of a
// request is allocated by fastify and by Node, with none of this file on the stack.
// With "slots", the requests go into a table that was made before, so the keeper allocates nothing.
const { EventEmitter } = require('node:events');
const app = require('fastify')();

const bus = new EventEmitter().setMaxListeners(0);

const slots = process.argv[3] === 'slots' && new Array(10_000).fill(null);
let used = 0;

function subscribe(request) {
  bus.on('config', () => request.log.info('changed'));
}

app.post('/', async function createOrder(request) {
  if (slots) slots[used++] = request;
  else subscribe(request);
  return { ok: true };
});
app.post('/collect', async () => globalThis.gc() ?? 'ok');
app.listen({ port: Number(process.argv[2]), host: '127.0.0.1' }, () => console.log('listening'));
