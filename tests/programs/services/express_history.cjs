// Each order is remembered for ever, with its body, which body-parser allocates.
const express = require('express');

const history = new Map();

function rememberOrder(order) {
  history.set(history.size, { order, names: order.items.map(({ name }) => name) });
}

const app = express().use(express.json());
app.post('/', function createOrder(request, response) {
  rememberOrder(request.body);
  response.json({ ok: true });
});
app.post('/collect', (request, response) => response.send(globalThis.gc() ?? 'ok'));
app.listen(Number(process.argv[2]), '127.0.0.1', () => console.log('listening'));
