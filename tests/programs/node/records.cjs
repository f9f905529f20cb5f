exports.makeRecord = function makeRecord(i) {
  return { a: i, b: i, c: i, d: i, e: i, f: i };
};
