// A small hog that is called too seldom for the top tier, but often enough for the middle one to
// inline it. Each call takes 16,048 bytes.
function makeRow(i) {
  return new Array(2000).fill(i);
}

function viaHelper(i) {
  return makeRow(i).length;
}

function handle(i) {
  return viaHelper(i) + 1;
}

let sum = 0;
for (let i = 0; i < 20000; i++) sum += handle(i);
console.log(sum);
