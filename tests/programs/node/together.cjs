// Optimized code makes the objects of each function here in one room, and only some are kept.
const ROUNDS = 200_000;
const kept = [];
let last;

function keepsSecond(id) {
  const head = { id, at: id + 1 };
  const user = { a: id, b: id, c: id, d: id, e: id, f: id, g: id, h: id, i: id, j: id, k: id, l: id };
  return { head, user };
}

function keepsFirst(id) {
  const head = { id };
  return { head, body: new Array(100) };
}

// It gives most of its room back, and the array in it is then cut at the front.
function usesPart(id) {
  const head = [id, id, id, id];
  return id % 7 ? head : [head, [id, id, id, id, id, id, id, id, id, id, id, id], { id }];
}

function serve(id) {
  last = keepsSecond(id);
  kept.push(last.user);
  last = keepsFirst(id);
  kept.push(last.head);
}

function serveInTheRest(id) {
  last = usesPart(id);
  last.shift();
  kept.push({ a: id, b: id, c: id, d: id, e: id, f: id, g: id, h: id, i: id, j: id, k: id, l: id });
}

function repeat(work) {
  for (let id = 0; id < ROUNDS; id++) work(id);
}

globalThis.kept = kept;
repeat({ serve, serveInTheRest }[process.argv[2]]);
globalThis.gc();
// An object has three words before its fields.
console.log(JSON.stringify({ twelveFields: ROUNDS * 8 * (3 + 12), oneField: ROUNDS * 8 * (3 + 1) }));
