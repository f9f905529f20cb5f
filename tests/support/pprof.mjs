// Go's pprof as a judge, and a writer of protobuf for profiles that no real program would make.
import { mustRun } from './harness.mjs';

export const goEnvironment = { GOTOOLCHAIN: 'local', GOPROXY: 'off', GOFLAGS: '', CGO_ENABLED: '0' };

export function goPprof(args) {
  return mustRun(['go', 'tool', 'pprof', ...args], { env: goEnvironment, timeout: 600_000 });
}

// { total, flat, cumulative } of one sample type. The last two are by function name.
export function goTop(file, sampleType, options = []) {
  const unit = sampleType.endsWith('space') ? ['-unit=B'] : [];
  const { stdout } = goPprof(['-top', '-nodefraction=0', `-sample_index=${sampleType}`, ...unit, ...options, file]);
  const top = { total: Number(stdout.match(/ of (\d+)B? total/)[1]), flat: {}, cumulative: {} };
  const row = /^ *(-?\d+)B? +\S+% +\S+% +(-?\d+)B? +\S+% +(.*?)(?: \((?:partial-)?inline\))?$/gm;
  for (const [, flat, cumulative, name] of stdout.matchAll(row)) {
    top.flat[name] = Number(flat);
    top.cumulative[name] = Number(cumulative);
  }
  return top;
}

function varint(number) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(number));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

// Encodes [field, value] pairs. A value is a number, a string, a Buffer or a list of such pairs.
export function protobuf(fields) {
  return Buffer.concat(
    fields.flatMap(([field, value]) => {
      if (typeof value === 'number') return [varint(field * 8), varint(value)];
      const body = Array.isArray(value) ? protobuf(value) : Buffer.from(value);
      return [varint(field * 8 + 2), varint(body.length), body];
    }),
  );
}

// A profile of named functions. `columns` are "name/unit", and a sample is [names leaf first, values].
// The ids are far apart and the lists unpacked, as the format allows.
export function pprofOf(columns, samples) {
  const strings = [''];
  const text = (string) => (strings.includes(string) ? strings.indexOf(string) : strings.push(string) - 1);
  const names = [...new Set(samples.flatMap(([stack]) => stack))];
  const id = (name) => 1000 * (names.indexOf(name) + 1);
  const fields = [
    ...samples.map(([stack, values]) => [2, [...stack.map((name) => [1, id(name)]), ...values.map((value) => [2, value])]]),
    ...columns.map((column) => [1, column.split('/').map((part, i) => [i + 1, text(part)])]),
    ...names.map((name) => [4, [[1, id(name)], [4, [[1, id(name)]]]]]),
    ...names.map((name) => [5, [[1, id(name)], [2, text(name)]]]),
  ];
  return protobuf([...fields, ...strings.map((string) => [6, string])]);
}
