// When asked, keeps 12 MB in the course of 4 s by stepped_clock.c.
const { step } = require('../node/clock.cjs');

const kept = [];

function hoard() {
  kept.push(new Array(2000).fill(0.5));
}

function work() {
  hoard();
  step(5);
  if (kept.length < 800) setImmediate(work);
  else console.log('done');
}

process.stdin.on('data', work);
console.log('ready');
