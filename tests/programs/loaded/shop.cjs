// An express service with sessions that expire and a bounded cache. With "leak", it also keeps a
// receipt of every order. Usage: node shop.cjs PORT [leak]
const express = require('express');

const leaks = process.argv[3] === 'leak';
const sessions = new Map();
const pages = new Map();
const receipts = [];

function openSession(id) {
  sessions.set(id, new Array(500).fill(id));
  setTimeout(() => sessions.delete(id), 200 + (id % 7) * 100).unref();
}

function cachedPage(key) {
  const page = pages.get(key) ?? new Array(1000).fill(key);
  pages.delete(key);
  pages.set(key, page);
  if (pages.size > 500) pages.delete(pages.keys().next().value);
  return page;
}

function keepReceipt(id) {
  receipts.push(new Array(1500).fill(id));
}

const app = express();
app.get('/:id', (request, response) => {
  const id = Number(request.params.id);
  openSession(id);
  if (leaks) keepReceipt(id);
  response.json(cachedPage(id % 2000).slice(0, 50));
});
app.listen(Number(process.argv[2]), '127.0.0.1');
process.on('SIGTERM', () => process.exit(0));
