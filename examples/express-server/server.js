// A server with two memory problems. GET /report reaches a hog, whose garbage keeps the collector
// busy, and every request leaks a little into a log that is never trimmed.
// Usage: node server.js [PORT]
import express from 'express';

const auditLog = [];

function createMemoryHog(rows) {
  const table = [];
  while (table.length < rows) table.push(new Array(500).fill(table.length));
  return table;
}

function buildReport(rows) {
  return { rows, total: createMemoryHog(rows).reduce((sum, row) => sum + row[0], 0) };
}

function handleReport(request, response) {
  response.json(buildReport(50));
}

function rememberRequest(request, response, next) {
  auditLog.push({ url: request.url, time: Date.now(), timings: new Array(500).fill(0) });
  next();
}

const app = express();
app.use(rememberRequest);
app.get('/report', handleReport);

const server = app.listen(Number(process.argv[2] ?? 3000), '127.0.0.1', (error) => {
  if (error) throw error;
  console.log(`http://127.0.0.1:${server.address().port}/report`);
});
