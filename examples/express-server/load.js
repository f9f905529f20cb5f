// Sends requests to the server on eight connections, and says how many were answered.
// Usage: node load.js [SECONDS] [URL]
import { Agent, get } from 'node:http';

const [seconds = 30, url = 'http://127.0.0.1:3000/report'] = process.argv.slice(2);
const deadline = Date.now() + seconds * 1000;
const agent = new Agent({ keepAlive: true });
let answered = 0;

async function keepAsking() {
  for (; Date.now() < deadline; answered++) {
    await new Promise((done, failed) => {
      get(url, { agent }, (response) => response.on('end', done).resume()).on('error', failed);
    });
  }
}

await Promise.all(Array.from({ length: 8 }, keepAsking));
agent.destroy();
console.log(`${answered} requests`);
