// Each request adds a listener that is never removed. That keeps the request, and nearly all of a
// request is allocated by fastify and by Node, with none of this file on the stack.
const { EventEmitter } = require('node:events');
const app = require('fastify')();

const bus = new EventEmitter().setMaxListeners(0);

function subscribe(request) {
  bus.on('config', () => request.log.info('changed'));
}

app.post('/', async function createOrder(request) {
  subscribe(request);
  return { ok: true };
});
app.post('/collect', async () => globalThis.gc() ?? 'ok');
app.listen({ port: Number(process.argv[2]), host: '127.0.0.1' }, () => console.log('listening'));
