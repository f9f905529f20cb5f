// Array.shift cuts arrays in place, under the profiler's weak handles. Needs --expose-gc.
// At the end keptQueue's arrays are still alive, and droppedQueue's are not.
function keptQueue(round) {
  return new Array(2000).fill(round);
}

function droppedQueue(round) {
  return new Array(2000).fill(round);
}

const kept = [];
let sum = 0;
for (let round = 0; round < 2000; round++) {
  kept.push(keptQueue(round));
  const dropped = droppedQueue(round);
  while (dropped.length > round % 50) sum += dropped.shift();
  for (const queue of [kept[round], kept[round >> 1], kept[round >> 2]]) sum += queue.shift();
  if (round % 400 === 0) globalThis.gc();
}
globalThis.kept = kept;
globalThis.gc();
console.log(sum, kept.reduce((total, queue) => total + queue.length + queue[0], 0));
