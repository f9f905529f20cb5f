// Takes native memory on the thread pool, from several functions at once. Usage: node pool.cjs ADDON
const crypto = require('node:crypto');
const { Readable } = require('node:stream');
const zlib = require('node:zlib');

const STREAMS = 40;
const kept = [];
const addon = { exports: {} };
process.dlopen(addon, process.argv[2]);

function writeToGzip() {
  const stream = zlib.createGzip();
  stream.write('some text');
  kept.push(stream);
}

// Its first write comes from the event loop.
function pipeToGzip() {
  kept.push(Readable.from(['some text']).pipe(zlib.createGzip({ memLevel: 9 }), { end: false }));
}

// The decoder gives its output in pieces, and the callback of each asks for the next.
function expand(packed) {
  zlib.brotliDecompress(packed, (error, text) => console.log(error ?? text.length));
}

function deriveKey() {
  crypto.scrypt('password', 'salt', 64, { N: 1 << 13 }, (error, key) => console.log(error ?? key.length));
}

function askAddon() {
  addon.exports.work();
}

for (let i = 0; i < STREAMS; i++) {
  writeToGzip();
  pipeToGzip();
}
expand(zlib.brotliCompressSync(Buffer.alloc(1 << 22), { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 2 } }));
deriveKey();
askAddon();
