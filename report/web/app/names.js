// The names that the page shows: of functions, with long template arguments folded, and of heaps.

const LONGEST_ARGUMENTS = 12;
const LONGEST_HINT = 24;

/** @type {Record<string, string>} */
const HEAP_LABELS = { malloc: 'native', mmap: 'mappings', js: 'JavaScript', java: 'Java', python: 'Python', pool: 'pools', chunks: 'chunks of pools' };

/** @param {string} heap */
export function heapLabel(heap) {
  return HEAP_LABELS[heap] ?? heap;
}

/** Without the place that tells it from its namesakes. One process's results, and a link from before another program started, have it so. @param {string} name */
export function bareName(name) {
  return name.replace(/ \([^()]*\)$/, '');
}

/** @param {string} name @param {string} label */
export function goesBy(name, label) {
  return name === label || (name.startsWith(label) && bareName(name) === label);
}

/** Its function's index among the names, or -1. @param {import('./payload.js').Data} data @param {import('./payload.js').Finding | undefined} finding */
export function nameOfFinding({ names, places, texts }, finding) {
  if (!finding) return -1;
  const namesakes = [...names.keys()].filter((name) => goesBy(names[name], finding.function));
  const isInFile = (/** @type {number} */ name) => places.name.some((own, place) => own === name && texts[places.file[place]] === finding.file);
  return (namesakes.length > 1 ? (namesakes.find((name) => names[name] === finding.function) ?? namesakes.find(isInFile)) : undefined) ?? namesakes[0] ?? -1;
}

/** What follows a name's namespace, package, class or module; or nothing, if it has none. @param {string} label */
export function unqualified(label) {
  return /^\[|\s/.test(label) ? '' : (/.*[\w>$](?:\.|::|\+(?=0x))(.{3,})$/.exec(label.slice(-200))?.[1] ?? '');
}

/** What is shown and what is folded, in turn. @param {string} name */
function splitAtArguments(name) {
  const pieces = [];
  let shownFrom = 0;
  const opening = /(?<=[\w+=)\]])(?<!\boperator<?)</g;
  for (let found; (found = opening.exec(name)); ) {
    let end = found.index + 1;
    let depth = 1;
    for (; depth > 0 && end < name.length; end++) depth += Number(name[end] === '<') - Number(name[end] === '>' && name[end - 1] !== '-');
    if (depth > 0) break;
    opening.lastIndex = end;
    if (end - found.index <= LONGEST_ARGUMENTS) continue;
    pieces.push(name.slice(shownFrom, found.index + 1), name.slice(found.index + 1, end - 1));
    shownFrom = end - 1;
  }
  return [...pieces, name.slice(shownFrom)];
}

/** Folds long template arguments, which would push a function's own name out of sight. @param {string} name @param {string} [hint] a word of them to keep */
export function shortName(name, hint = '') {
  if (!name.includes('<')) return name;
  const pieces = splitAtArguments(name);
  const hinted = hint ? pieces.findIndex((piece, i) => i % 2 === 1 && wordsOf(piece).includes(hint)) : -1;
  return pieces.map((piece, i) => (i % 2 === 0 ? piece : i === hinted ? `…${hint.slice(0, LONGEST_HINT)}…` : '…')).join('');
}

/** @param {string} text @returns {string[]} */
function wordsOf(text) {
  return text.match(/\w+/g) ?? [];
}

/** The indexes of the texts that occur more than once, in groups. @param {string[]} texts */
function namesakesIn(texts) {
  /** @type {Map<string, number[]>} */
  const groups = new Map();
  texts.forEach((text, i) => text.includes('…') && (groups.get(text)?.push(i) ?? groups.set(text, [i])));
  return [...groups.values()].filter((group) => group.length > 1);
}

/** Names that would fold alike keep the rarest word of their arguments, and failing that get a number. @param {string[]} names */
export function distinctLabels(names) {
  const labels = names.map((name) => shortName(name));
  for (const group of namesakesIn(labels)) {
    const words = group.map((name) => [...new Set(splitAtArguments(names[name]).flatMap((piece, i) => (i % 2 ? wordsOf(piece) : [])))]);
    /** @type {Map<string, number>} */
    const uses = new Map();
    for (const word of words.flat()) uses.set(word, (uses.get(word) ?? 0) + 1);
    // A type's name says more than its namespace or a keyword does.
    const commonness = (/** @type {string} */ word) => (uses.get(word) ?? 0) + (/^[A-Z]/.test(word) ? 0 : 0.5);
    group.forEach((name, i) => {
      const rarest = words[i].reduce((best, word) => (commonness(word) < commonness(best) ? word : best), words[i][0]);
      if (uses.get(rarest) !== group.length) labels[name] = shortName(names[name], rarest);
    });
  }
  for (const group of namesakesIn(labels)) group.sort((a, b) => (names[a] < names[b] ? -1 : 1)).forEach((name, i) => (labels[name] += ` #${i + 1}`));
  return labels;
}
