// `heapprof serve` on a free port of loopback.
import assert from 'node:assert/strict';
import { request } from 'node:http';
import { command, start, until } from './harness.mjs';

export async function serve(args, { listen = ':0', descriptors } = {}) {
  const limit = descriptors ? ['prlimit', `--nofile=${descriptors}`] : [];
  const server = start([...limit, command, 'serve', '--listen', listen, ...args]);
  server.url = await until('the address', () => server.output.stderr.match(/Serving on (\S+)\/ until/)?.[1]);
  // Not fetch(), which would tidy the path and set the Host header itself.
  server.get = (path, options = {}) => new Promise((done, failed) => {
    request(server.url, { path, agent: false, ...options }, (response) => {
      const chunks = [];
      response.on('data', (chunk) => chunks.push(chunk)).on('end', () => {
        const body = Buffer.concat(chunks);
        done({ status: response.statusCode, type: response.headers['content-type'], tag: response.headers.etag, body, text: String(body) });
      });
    }).on('error', failed).end();
  });
  server.stop = async () => {
    server.kill('SIGTERM');
    assert.equal((await server.ended).status, 0, server.output.stderr);
  };
  return server;
}
