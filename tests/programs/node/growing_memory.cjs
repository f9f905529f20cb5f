// Keeps growing a WebAssembly memory, which lies outside the JavaScript heap.
const PAGE = 65536;
const memory = new WebAssembly.Memory({ initial: 1 });

setInterval(function addPage() {
  const page = memory.grow(1);
  new Uint8Array(memory.buffer, page * PAGE, PAGE).fill(1);
  if (page === 500) console.log('grown');
}, 8);
