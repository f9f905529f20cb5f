// Draws the flame graph, root at the top. The canvas is as high as its viewport and sticks to it,
// so a stack of any depth costs only the rows that show.
import { byId, freshCanvas } from './dom.js';
import { figureText, shownValue } from './figures.js';
import { lookOf } from './flame-colours.js';
import { unqualified } from './names.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./tree.js').Box} Box */
/** @typedef {{start: number, width: number}} Span of the tree's width */
/** @typedef {{box: Box, x: number, width: number}} Placed */

export const ROW_HEIGHT = 20;
const NARROWEST_BOX = 1.5;
const NARROWEST_MOVING_BOX = 8;
const FONT_SIZE = 12;

/** The boxes that are wide enough to see. @param {Box} root @param {Span} span @param {number} pixels @param {boolean} moving */
export function placeBoxes(root, span, pixels, moving) {
  const narrowest = moving ? NARROWEST_MOVING_BOX : NARROWEST_BOX;
  const scale = pixels / span.width;
  /** @type {Placed[]} */
  const placed = [];
  for (let waiting = [root], box; (box = waiting.pop()); ) {
    const x = Math.max(0, (box.start - span.start) * scale);
    const width = Math.min(pixels, (box.start + box.width - span.start) * scale) - x;
    if (!(width >= NARROWEST_BOX / 2)) continue;
    placed.push({ box, x, width });
    for (const child of box.children) {
      if (child.width * scale < narrowest) break;
      waiting.push(child);
    }
  }
  return placed;
}

/** A qualified name loses its outer parts first, and keeps the word that tells it from its namesakes. @param {string} label @param {number} room in characters @returns {string} */
function fitted(label, room) {
  if (label.length <= room) return label;
  const own = unqualified(label);
  if (own) {
    const hint = /<…(\w+)…>/.exec(label)?.[1];
    const tails = [...label.matchAll(/\.|::/g)].map(({ index, 0: separator }) => label.slice(index + separator.length));
    const tail = tails.find((text) => text.length < room && (!hint || text.includes(hint)));
    return tail ? `…${tail}` : fitted(hint && !own.includes(hint) ? `${hint}…${own}` : own, room);
  }
  return `${label.slice(0, room - 1)}…`;
}

export class FlamePainter {
  /** @type {Map<Box, import('./flame-colours.js').Look>} */
  #looks = new Map();
  #bold = false;

  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
  }

  /** @param {Placed[]} placed @param {Box} zoomed @param {(box: Box) => boolean} isOutlined */
  paint(placed, zoomed, isOutlined) {
    const { pen, height } = freshCanvas(byId('flame-chart'));
    const top = byId('flame-viewport').scrollTop;
    pen.font = `${FONT_SIZE}px ${this.scene.theme.mono}`;
    this.#bold = false;
    const letter = pen.measureText('m').width;
    for (const item of placed) {
      const y = item.box.depth * ROW_HEIGHT - top;
      if (y <= -ROW_HEIGHT || y >= height) continue;
      pen.globalAlpha = item.box.depth < zoomed.depth ? 0.6 : 1;
      this.#paintBox(pen, item, y, letter);
      if (!isOutlined(item.box)) continue;
      pen.strokeStyle = this.scene.theme.ink;
      pen.lineWidth = 1.5;
      pen.beginPath();
      pen.roundRect(item.x + 0.75, y + 0.75, Math.max(1, item.width - 2.5), ROW_HEIGHT - 3, 3);
      pen.stroke();
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {Placed} item @param {number} y @param {number} letter its width */
  #paintBox(pen, { box, x, width }, y, letter) {
    const { scene } = this;
    const look = this.#looks.get(box) ?? lookOf(scene, box);
    this.#looks.set(box, look);
    const inner = width - (width > 4 ? 1 : 0.4);
    pen.fillStyle = look.fill;
    if (width > 16) {
      pen.beginPath();
      pen.roundRect(x, y, inner, ROW_HEIGHT - 1.5, 3);
      pen.fill();
    } else {
      pen.fillRect(x, y, inner, ROW_HEIGHT - 1.5);
    }
    // A match may be too thin to draw, so the boxes that lead to it are underlined.
    if (look.matchedShare) {
      pen.fillStyle = scene.theme.match;
      pen.fillRect(x, y + ROW_HEIGHT - 3.5, Math.max(1, inner * look.matchedShare), 2);
    }

    const room = Math.floor((width - 11) / letter);
    if (room < 3) return;
    const middle = y + ROW_HEIGHT / 2 - 0.25;
    pen.fillStyle = look.ink;
    if (look.bold !== this.#bold) pen.font = `${look.bold ? 700 : 400} ${FONT_SIZE}px ${scene.theme.mono}`;
    this.#bold = look.bold;
    const { label } = box;
    pen.fillText(fitted(label, room), x + 6, middle, width - 8);
    const figure = shownValue(scene, box.sum) ? figureText(scene, box.sum) : '';
    if (label.length + figure.length + 2 > room) return;
    if (!look.bold) pen.globalAlpha *= 0.72;
    pen.fillText(figure, x + inner - 6 - figure.length * letter, middle);
  }
}
