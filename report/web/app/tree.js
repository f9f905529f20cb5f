// The flame graph's tree. A box makes its children when they are first wanted, so only what is wide
// enough to see is ever built.
import { Sum } from './measure.js';
import { bareName, shortName } from './names.js';

/** @typedef {import('./payload.js').Data} Data */
/** @typedef {{data: Data, routes: import('./fold.js').Routes, figures: import('./measure.js').Figures, bottomUp: boolean}} TreeSource */

export class Box {
  sum = new Sum();
  start = 0;
  width = 0;
  /** @type {number[]} */
  paths = [];
  /** @type {Box[] | undefined} */
  #children;

  /** @param {TreeSource} source @param {Box | null} parent @param {number} name -1 for the root */
  constructor(source, parent, name) {
    this.source = source;
    this.parent = parent;
    this.name = name;
    this.sum.isOfBox = Boolean(parent);
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  get fullName() {
    return this.source.data.names[this.name] ?? 'all';
  }

  /** A holder's name is its whole path, of which the boxes above it show the start. @returns {string} */
  get label() {
    const { labels, holders } = this.source.data;
    const outer = holders && !this.source.bottomUp && this.parent?.parent ? `${this.parent.fullName} ` : '';
    return outer && this.fullName.startsWith(outer) ? shortName(this.fullName.slice(outer.length).replace(/^> /, '')) : (labels[this.name] ?? 'all');
  }

  /** In a comparison a path is as wide as the larger of its figures, so what vanished still shows. @param {number} path */
  widthOf(path) {
    const { value, before } = this.source.figures;
    return Math.max(Math.abs(value[path]), before ? Math.abs(before.value[path]) : 0);
  }

  /** @param {number} path */
  add(path) {
    this.paths.push(path);
    this.sum.add(this.source.figures, path);
    this.width += this.widthOf(path);
  }

  /** The step of one of its paths that a box at `depth` stands for, or -1. @param {number} path @param {number} depth */
  stepOf(path, depth) {
    const { first } = this.source.routes;
    if (depth < 1 || depth > first[path + 1] - first[path]) return -1;
    return this.source.bottomUp ? first[path + 1] - depth : first[path] + depth - 1;
  }

  /** Widest first. @returns {Box[]} */
  get children() {
    if (this.#children) return this.#children;
    const { names } = this.source.routes;
    /** @type {Map<number, Box>} */
    const byName = new Map();
    for (const path of this.paths) {
      const step = this.stepOf(path, this.depth + 1);
      if (step < 0) continue;
      let child = byName.get(names[step]);
      if (!child) byName.set(names[step], (child = new Box(this.source, this, names[step])));
      child.add(path);
    }
    this.#children = [...byName.values()].sort((a, b) => b.width - a.width || a.name - b.name);
    let start = this.start;
    for (const child of this.#children) {
      child.start = start;
      start += child.width;
    }
    return this.#children;
  }

  /** Names the box in a URL: briefly, and the same way in a later report of the same program. */
  get address() {
    const parts = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) parts.push(shortHash(box.fullName));
    return parts.reverse().join('.');
  }

  /** The first wanted box on the heaviest path that has one. @param {(name: number) => unknown} isWanted */
  widestNamed(isWanted) {
    const { first, names } = this.source.routes;
    let heaviest = -1;
    for (const path of this.paths) {
      if ((heaviest < 0 || this.widthOf(path) > this.widthOf(heaviest)) && names.subarray(first[path], first[path + 1]).some(isWanted)) heaviest = path;
    }
    /** @type {Box | undefined} */
    let box = heaviest < 0 ? undefined : this;
    while (box && !(box.parent && isWanted(box.name))) {
      /** @type {number} */
      const name = names[box.stepOf(heaviest, box.depth + 1)];
      box = box.children.find((child) => child.name === name);
    }
    return box;
  }

  /** Follows an address as far as it leads. @param {string} address */
  find(address) {
    let box = /** @type {Box} */ (this);
    for (const part of address ? address.split('.') : []) {
      const child = box.children.find(({ fullName }) => shortHash(fullName) === part) ?? box.children.find(({ fullName }) => shortHash(bareName(fullName)) === part);
      if (!child) break;
      box = child;
    }
    return box;
  }
}

/** FNV-1a. @param {string} text */
function shortHash(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return (hash >>> 0).toString(36);
}

/** @param {TreeSource} source @param {number[]} paths */
export function treeOf(source, paths) {
  const root = new Box(source, null, -1);
  for (const path of paths) root.add(path);
  return root;
}
