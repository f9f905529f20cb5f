// A healthy service, whose sessions live long enough to be promoted. With "leak", audit keeps a
// little of each. It works for about the given seconds, says "idle", and waits until its input ends.
const { step } = require('./clock.cjs');

const [seconds, leaks] = [Number(process.argv[2]), process.argv[3] === 'leak'];
const ring = new Array(300);
const log = [];
let count = 0;

function openSession() {
  ring[count++ % ring.length] = new Array(1000).fill(count);
}

function audit() {
  log.push(new Array(400).fill(count));
}

function render() {
  return new Array(5000).fill(count).length;
}

const timer = setInterval(() => {
  for (let i = 0; i < 20; i++) {
    openSession();
    render();
    if (leaks) audit();
  }
  step(20);
  if (count < seconds * 1000) return;
  clearInterval(timer);
  console.log('idle');
  process.stdin.on('end', () => console.log(log.length, ring.length)).resume();
}, 20);
