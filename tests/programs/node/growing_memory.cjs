// Grows a WebAssembly memory, which lies outside the JavaScript heap, and then idles.
const PAGE = 65536;
const memory = new WebAssembly.Memory({ initial: 1 });

function addPage() {
  const page = memory.grow(1);
  new Uint8Array(memory.buffer, page * PAGE, PAGE).fill(1);
  if (page < 500) setTimeout(addPage, 8);
  else console.log('idle');
}

addPage();
setInterval(() => memory, 1000);
