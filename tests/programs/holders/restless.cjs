// Keeps 8 MB, which it replaces all the time, so that V8 is often in the middle of a collection.
const ring = Array.from({ length: 10_000 }, () => new Array(100).fill(0.5));

function turn() {
  for (let i = 0; i < ring.length; i++) ring[i] = new Array(100).fill(i + 0.5);
  setImmediate(turn);
}
turn();
console.log('ready');
