// A stand-in for Pyroscope's /ingest that decodes each profile and enforces the server's default
// limits, with the statuses of the versions before 2.2. Like version 2, it keeps one of the profiles
// that share labels and a time only once it has compacted them.
import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { gunzipSync } from 'node:zlib';

const utf8 = new TextDecoder('utf-8', { fatal: true });

function* varints(bytes, position = { at: 0 }) {
  while (position.at < bytes.length) {
    let value = 0n;
    for (let shift = 0n, byte = 0x80; byte & 0x80; shift += 7n) value |= BigInt((byte = bytes[position.at++]) & 0x7f) << shift;
    yield BigInt.asIntN(64, value);
  }
}

// Returns a function from a field's number to the list of its values.
function message(bytes) {
  const fields = [];
  const position = { at: 0 };
  const numbers = varints(bytes, position);
  for (const key of numbers) {
    let { value } = numbers.next();
    assert.ok([0n, 2n].includes(key & 7n), 'a wire type that pprof does not use');
    if (key & 2n) value = bytes.subarray(position.at, (position.at += Number(value)));
    (fields[Number(key >> 3n)] ??= []).push(value);
  }
  return (number) => fields[number] ?? [];
}

const numbersIn = (values) => values.flatMap((value) => (typeof value === 'bigint' ? [value] : [...varints(value)]));

// Returns { time (ms), size, samples: [{ frames (leaf first), addresses, labels, alloc_space, ... }] }.
export function decodePprof(packed) {
  const bytes = gunzipSync(packed);
  const profile = message(bytes);
  const strings = profile(6).map((text) => utf8.decode(text));
  const text = (fields, number) => strings[fields(number)[0] ?? 0];
  const byId = (number, convert) => new Map(profile(number).map(message).map((item) => [item(1)[0], convert(item)]));
  const functions = byId(5, (item) => text(item, 2));
  const locations = byId(4, (item) => ({ address: item(3)[0], names: item(4).map((line) => functions.get(message(line)(1)[0])) }));
  const columns = profile(1).map((type) => text(message(type), 1));
  const samples = profile(2).map(message).map((sample) => {
    const stack = numbersIn(sample(1)).map((id) => locations.get(id));
    return {
      frames: stack.flatMap((location) => location.names),
      addresses: stack.map((location) => location.address),
      labels: Object.fromEntries(sample(3).map(message).map((label) => [text(label, 1), text(label, 2)])),
      ...Object.fromEntries(numbersIn(sample(2)).map((value, i) => [columns[i], Number(value)])),
    };
  });
  return { time: Number((profile(9)[0] ?? 0n) / 1000000n), size: bytes.length, columns, samples };
}

// The sum of a column over the samples whose leaf is `name`, or over all.
export function sumOf(profile, column, name) {
  return profile.samples.reduce((sum, sample) => sum + (!name || sample.frames[0] === name ? sample[column] : 0), 0);
}

function validate(request, body) {
  const url = new URL(request.url, 'http://localhost');
  assert.equal(`${request.method} ${url.pathname} ${url.searchParams.get('format')}`, 'POST /ingest pprof');
  const [, service, list] = url.searchParams.get('name').match(/^([\w./-]+)\{([^{}]*)\}$/);
  const pairs = list.split(',').map((pair) => pair.match(/^([A-Za-z_]\w*)=([^=]{1,2048})$/).slice(1));
  const labels = Object.fromEntries(pairs);
  assert.equal(Object.keys(labels).length, pairs.length, 'a label is there twice');
  assert.equal(labels.__delta__, 'false');
  assert.ok(!labels.__name__ && !labels.service_name && !labels.pyroscope_spy, 'a label that the server adds itself');

  const profile = decodePprof(body);
  const [from, until] = ['from', 'until'].map((name) => Number(url.searchParams.get(name)));
  assert.ok(Number.isInteger(from) && Number.isInteger(until) && from < until, 'bad times');
  for (const time of [from * 1000, until * 1000, profile.time]) {
    assert.ok(time > Date.now() - 3600e3 && time < Date.now() + 600e3, 'outside the ingestion window');
  }
  assert.ok(profile.size <= 2e6, 'larger than a burst, so it would be refused for ever');
  assert.ok(profile.samples.length <= 16000, 'too many samples');
  for (const sample of profile.samples) {
    assert.ok(sample.frames.length <= 1000 && sample.frames.every(Boolean), 'a bad stack');
    assert.ok(profile.columns.every((column) => sample[column] >= 0), 'a negative sample');
    assert.ok(Object.keys(sample.labels).every((key) => /^[A-Za-z_]\w*$/.test(key)), 'a bad label');
    assert.ok(pairs.length + Object.keys(sample.labels).length + 3 <= 30, 'too many labels');
  }
  return { ...profile, service, labels, from, until, headers: request.headers };
}

// Whatever fails behind /ingest is a 422.
export const failure = (message) => ({ status: 422, text: JSON.stringify({ code: 'unknown', message: `pushing IngestInput-pprof failed ${message}` }) });

// The default limiter: 4 MiB a second, in bursts of 2 MiB.
function rateLimiter() {
  let [room, then] = [2 << 20, performance.now()];
  return (size) => {
    const now = performance.now();
    [room, then] = [Math.min(2 << 20, room + ((now - then) / 1000) * (4 << 20)), now];
    if (size > room) return false;
    room -= size;
    return true;
  };
}

// Set `behaviour` to a function of the request's number. It may return { status, text, headers } to
// refuse, 'swallow' to store the profile and never answer, or 'hang' to do neither. With `tls`, which
// is { key, cert }, it speaks https.
export async function startPyroscope(t, tls) {
  let stored = [];
  const admits = rateLimiter();
  const pyroscope = { connections: 0, requests: 0, rateLimited: 0, violations: [], behaviour: () => undefined };
  const server = (tls ? createSecureServer : createServer)(tls ?? {}, async (request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    await new Promise((ended) => request.on('end', ended));
    const verdict = await pyroscope.behaviour(++pyroscope.requests);
    if (verdict === 'hang') return;
    const refuse = ({ status, headers, text }) => void response.writeHead(status, headers).end(text);
    if (verdict?.status) return refuse(verdict);
    try {
      const profile = validate(request, Buffer.concat(chunks));
      if (!admits(profile.size)) {
        pyroscope.rateLimited++;
        return refuse(failure('resource_exhausted: push rate limit (4.0 MiB) exceeded'));
      }
      stored.push(profile);
      if (verdict !== 'swallow') response.end();
    } catch (error) {
      pyroscope.violations.push(error.message);
      refuse(failure(`invalid_argument: ${error.message}`));
    }
  });
  server.on('connection', () => pyroscope.connections++);
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  pyroscope.url = `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;
  pyroscope.compact = () => {
    stored = [...new Map(stored.map((profile) => [JSON.stringify([profile.service, profile.labels, profile.time]), profile])).values()];
  };
  pyroscope.profiles = () => [...stored].sort((a, b) => a.time - b.time);
  pyroscope.allocated = (name) => pyroscope.profiles().reduce((sum, profile) => sum + sumOf(profile, 'alloc_space', name), 0);
  pyroscope.live = (name) => (stored.length > 0 ? sumOf(pyroscope.profiles().at(-1), 'inuse_space', name) : NaN);
  t.after(() => {
    server.close();
    server.closeAllConnections();
    assert.deepEqual(pyroscope.violations, []);
  });
  return pyroscope;
}
