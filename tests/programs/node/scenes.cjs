// The ways in which a program lives and ends. Usage: node scenes.cjs SCENE
const { execFileSync, fork } = require('node:child_process');
const { once } = require('node:events');
const { Worker, isMainThread, parentPort, workerData } = require('node:worker_threads');

const kept = (globalThis.kept = []);

// 8,048 bytes a row.
function hog(rows) {
  for (let i = 0; i < rows; i++) kept.push(new Array(1000).fill(i));
}

function inWorker() {
  hog(2500);
}

const scenes = {
  async workers() {
    for (const ending of ['return', 'exit', 'throw', 'spin']) {
      const worker = new Worker(__filename, { workerData: ending });
      worker.on('error', (error) => console.log(error.message)).on('message', () => worker.terminate());
      console.log(ending, await new Promise((ended) => worker.on('exit', ended)));
    }
  },
  async stillborn() {
    // Not endless: Node.js 26, with or without us, can lose a request to stop a starting worker.
    const busy = 'for (const end = Date.now() + 5000; Date.now() < end; ) new Array(100).fill(0)';
    for (let delay = 0; delay < 60; delay += 10) {
      const worker = new Worker(busy, { eval: true });
      setTimeout(() => worker.terminate(), delay);
      await once(worker, 'exit');
    }
    await once(new Worker(busy, { eval: true }), 'online');
    console.log('done');
    process.exit(3);
  },
  async children() {
    console.log(execFileSync('echo', ['echoed'], { encoding: 'utf8' }));
    console.log(await once(fork(__filename, ['plain']), 'exit'));
  },
  plain() {
    hog(5000);
  },
  killed() {
    hog(5000);
    process.kill(process.pid, 'SIGKILL');
  },
  idle() {
    hog(5000);
    process.on('SIGTERM', () => process.exit(7));
    setInterval(() => {}, 1e6);
    console.log('idle');
  },
  exhausted() {
    hog(Infinity);
  },
  overflow() {
    const descend = (depth) => [new Array(200).fill(depth), descend(depth + 1)];
    try {
      descend(0);
    } catch (error) {
      console.log(error.message);
    }
  },
  inspected() {
    const session = new (require('node:inspector').Session)();
    session.connect();
    session.post('Profiler.enable');
    session.post('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
    session.post('HeapProfiler.startSampling');
    hog(5000);
    session.post('HeapProfiler.stopSampling', (error, result) => console.log(JSON.stringify(result).includes('"hog"')));
    hog(5000);
  },
};

if (isMainThread) {
  scenes[process.argv[2]]();
} else {
  inWorker();
  if (workerData === 'exit') process.exit(5);
  if (workerData === 'throw') throw new Error('thrown');
  if (workerData === 'spin') for (parentPort.postMessage('spinning'); ; );
}
