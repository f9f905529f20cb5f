// A module and a worker that each keep 8 MB in a variable, 4 MB in an export and 2 MB in a local.
// The worker never returns to its event loop.
import { Worker, isMainThread, parentPort } from 'node:worker_threads';

const rows = (megabytes) => Array.from({ length: 125 * megabytes }, () => new Array(1000).fill(0.5));
const backlog = rows(8);
export const exported = rows(4);

function crunch() {
  const batch = rows(2);
  parentPort.postMessage('');
  for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, batch.length * backlog.length);
}

if (isMainThread) new Worker(new URL(import.meta.url)).on('message', () => console.log('ready'));
else crunch();
