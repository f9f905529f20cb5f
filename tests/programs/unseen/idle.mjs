// For Deno and Bun: says "ready", and works a little until stdin ends.
import process from 'node:process';

const timer = setInterval(() => JSON.stringify(new Array(100).fill('x')), 10);
process.stdin.on('end', () => clearInterval(timer)).resume();
console.log('ready');
