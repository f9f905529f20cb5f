// Grows a WebAssembly memory, which lies outside the JavaScript heap, and waits until its input ends.
const { step } = require('./clock.cjs');

const PAGE = 65536;
const memory = (globalThis.kept = new WebAssembly.Memory({ initial: 1 }));

const timer = setInterval(function addPage() {
  const page = memory.grow(1);
  new Uint8Array(memory.buffer, page * PAGE, PAGE).fill(1);
  step(8);
  if (page < 500) return;
  clearInterval(timer);
  console.log('grown');
  process.stdin.resume();
}, 1);
