// Takes native memory in three ways, from functions that run once and so stay interpreted.
// Usage: node native.cjs ADDON
const zlib = require('node:zlib');

function keepBuffer() {
  return Buffer.alloc(32 << 20);
}

function compressAll() {
  for (let i = 0; i < 200; i++) zlib.deflateSync('some text');
}

function loadAddon() {
  process.dlopen({ exports: {} }, process.argv[2]);
}

globalThis.kept = keepBuffer();
compressAll();
loadAddon();
