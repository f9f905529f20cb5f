// Each kind of function allocates 8 MB. The test reads this file for their lines.
const hog = (count) => Array.from({ length: count }, () => new Array(1000).fill(0));

function declared() { return hog(1000); }
const arrow = () => hog(1000);
const holder = {};
holder.inferred = function () { return hog(1000); };
class Built {
  constructor() { this.rows = hog(1000); }
  method() { return hog(1000); }
}
function* generator() { yield hog(1000); }
async function afterAwait() { await null; return hog(1000); }
function größe_𝒳() { return hog(1000); }
const captured = Array.from({ length: 100 }, (_, i) => `v${i}`).join(',');
const manyLocals = (0, eval)(`(function manyLocals(hog) { let ${captured}; return [hog(1000), () => [${captured}]]; })`);

globalThis.kept = [declared(), arrow(), holder.inferred(), new Built().method(), [...generator()], await afterAwait(), größe_𝒳(), manyLocals(hog)];
