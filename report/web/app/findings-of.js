// Which findings go with what is shown.

/** @param {import('./scene.js').Scene} scene */
export function findingsOf({ data, process, scope }) {
  return (process ? scope.run : data.runs[data.runs.length - 1]).findings;
}
