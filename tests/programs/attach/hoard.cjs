// On each line of its input, the main thread and a worker each keep a known number of objects.
const { Worker, isMainThread, parentPort } = require('node:worker_threads');

const kept = [];

function keepInMain() {
  for (let i = 0; i < 2000; i++) kept.push(new Array(1000).fill(i));
}

function keepInWorker() {
  for (let i = 0; i < 2000; i++) kept.push(new Array(1000).fill(i));
}

function dropInMain() {
  for (let i = 0; i < 2000; i++) globalThis.last = new Array(1000).fill(i);
}

if (isMainThread) {
  const worker = new Worker(__filename).on('message', (word) => console.log(word));
  process.stdin.on('end', () => worker.terminate()).on('data', () => {
    keepInMain();
    dropInMain();
    globalThis.gc();
    worker.postMessage('go');
  });
} else {
  parentPort.on('message', () => {
    keepInWorker();
    parentPort.postMessage('done');
  });
  parentPort.postMessage('ready');
}
