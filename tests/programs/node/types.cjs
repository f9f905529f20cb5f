// Makes 30,000 objects of each of several types.
class Shape {
  x = 1;
  y = 2;
}
class Circle extends Shape {
  constructor() {
    super();
  }
}
function Legacy() {
  this.x = this.y = 1;
}

const scratch = Buffer.alloc(200);
const makers = [
  () => new Shape(),
  () => new Circle(),
  () => new Legacy(),
  (x) => ({ x, y: 2 }),
  () => scratch.toString('hex'),
  () => new Array(50),
];
function makeAll() {
  for (const make of makers) {
    for (let i = 0; i < 30_000; i++) globalThis.latest = make(i);
  }
}
makeAll();
