// Small, hot functions that the optimizer inlines, one of them from another file.
// An array of N slots takes 48 + 8 N bytes, and an object of N fields 24 + 8 N.
const { makeRecord } = require('./records.cjs');

const ROUNDS = 3e6;
const ring = new Array(1024).fill(null);

function makePoint(i) {
  return { x: i, y: i };
}

function makeRow(i) {
  return [i, i, i, i, i, i, i, i, i, i];
}

function wrapRow(i) {
  return makeRow(i + 1);
}

function keep(i, value) {
  ring[i & 1023] = value;
}

function step(i) {
  keep(i, makePoint(i));
  keep(i + 1, wrapRow(i));
  keep(i + 2, makeRecord(i));
}

function loop() {
  for (let i = 0; i < ROUNDS; i++) step(i);
}

loop();
console.log(JSON.stringify({ makePoint: ROUNDS * 40, makeRow: ROUNDS * 128, makeRecord: ROUNDS * 72 }));
