// Serves tests/programs/python/web.py, and checks who is given its memory.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { assertNear, freePort, heapprofJson, profiling, root, scratch, selfOf, start, until } from './harness.mjs';

export const webFolder = join(root, 'tests/programs/python');

// `argvFor` takes the address to listen on.
export async function assertRequestsAreRecorded(argvFor) {
  const [folder, address] = [scratch(), `127.0.0.1:${await freePort()}`];
  const server = start(argvFor(address), { env: profiling(folder, { PYTHONDONTWRITEBYTECODE: '1', HEAPPROF_INTERVAL: '16K' }) });
  const request = () => fetch(`http://${address}/`).then((response) => response.text(), () => null);
  await until('the server', request);
  for (let i = 1; i < 50; i++) assert.equal(await request(), 'ok');
  const top = heapprofJson(['top', folder, '--metric', 'live', '--heap', 'python']);
  server.kill();
  assert.equal((await server.ended).status, 0, server.output.stderr);
  assertNear(selfOf(top, 'remember'), 5e7, 0.01);
}
