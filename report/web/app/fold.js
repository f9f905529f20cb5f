// Call paths as the reader's own code sees them. The command decides whose code a function is, and
// who owns a path (report/profile/owner.h); this only leaves steps out.

/** @typedef {import('./payload.js').Data} Data */

/**
 * @typedef {object} Routes The steps that are shown of each of the data's paths.
 * @property {Uint32Array} first where each path's steps start, and at the end their number
 * @property {Uint32Array} names
 * @property {Uint32Array} places
 * @property {Uint8Array | null} shown for each name, unless all are
 */

/** The letters of Data.origins. */
export const ORIGIN = { own: 'o', package: 'p', runtime: 'r', allocator: 'a', startUp: 's', madeUp: 'm' };

/** Stands in for the callers of a path that has none of the reader's code. It is the last of the data's names. */
export const FOREIGN_CALLERS = '[packages and runtime]';

/** @param {Data} data @returns {Routes} */
export function allFrames({ paths: { first, names, places } }) {
  return { first, names, places, shown: null };
}

/**
 * A path ends at its owner. A function that recurs takes the place of its first call.
 * In a profile with no code of the reader's, the packages take that part, or else the runtime.
 * @param {Data} data @returns {Routes}
 */
export function ownFrames({ paths, origins, names: allNames }) {
  const mine = [ORIGIN.own, ORIGIN.package].find((origin) => origins.includes(origin)) ?? ORIGIN.runtime;
  const isKept = Uint8Array.from(origins, (origin) => Number(origin === mine || origin === ORIGIN.madeUp));
  const count = paths.site.length;
  const first = new Uint32Array(count + 1);
  const [names, places] = [0, 0].map(() => new Uint32Array(paths.names.length + count));
  const shown = new Uint8Array(allNames.length);
  const keptAt = new Int32Array(allNames.length).fill(-1);
  for (let path = 0, end = 0; path < count; first[++path] = end) {
    const owner = paths.ownerStep[path];
    for (let step = paths.first[path]; step <= owner; step++) {
      const name = paths.names[step];
      if (step < owner && !isKept[name]) continue;
      if (!isKept[name] && end === first[path]) names[end++] = allNames.length - 1;
      const earlier = keptAt[name];
      if (earlier >= first[path] && earlier < end && names[earlier] === name) end = earlier;
      keptAt[name] = end;
      shown[name] = 1;
      names[end] = name;
      places[end++] = paths.places[step];
    }
  }
  return { first, names, places, shown };
}
