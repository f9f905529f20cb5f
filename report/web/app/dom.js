// Building elements. Users' text only ever becomes text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Child} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  fill(made, ...children);
  return made;
}

/** @param {Element} parent @param {...Child} children */
export function fill(parent, ...children) {
  // A control that is made anew keeps the focus, which `data-key` identifies.
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && parent.contains(focused) && focused.dataset.key;
  parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  if (!key) return;
  const heir = parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} className @param {string} label @param {() => void} action */
export function button(className, label, action) {
  const made = element('button', className, label);
  made.dataset.key = label;
  made.onclick = (event) => {
    event.stopPropagation();
    action();
  };
  return made;
}

/** @typedef {{value: string, label: string, help?: string}} Choice */

/** @param {string} label @param {Choice[]} choices @param {string} chosen @param {(value: string) => void} choose */
export function segments(label, choices, chosen, choose) {
  const group = element('div', 'segments');
  group.role = 'group';
  group.ariaLabel = label;
  for (const choice of choices) {
    const made = group.appendChild(button('', choice.label, () => choose(choice.value)));
    made.ariaPressed = String(choice.value === chosen);
    made.title = choice.help ?? '';
  }
  return group;
}

/** @param {string} label @param {Choice[]} choices @param {string} chosen @param {(value: string) => void} choose */
export function menu(label, choices, chosen, choose) {
  const select = element('select', '');
  for (const choice of choices) select.add(new Option(choice.label, choice.value, false, choice.value === chosen));
  select.ariaLabel = select.dataset.key = label;
  select.onchange = () => choose(select.value);
  return element('label', '', label, select);
}

/** @param {string} colour */
export function swatch(colour) {
  const made = element('span', 'swatch');
  made.style.background = colour;
  return made;
}

/** @param {number} share from 0 to 1 @param {string} colour */
export function bar(share, colour) {
  const filled = element('i', '');
  filled.style.width = `${Math.min(1, Math.abs(share) || 0) * 100}%`;
  filled.style.background = colour;
  return element('span', 'bar', filled);
}

/** @param {{clientX: number, clientY: number}} pointer @param {...Child} children */
export function showTooltip({ clientX, clientY }, ...children) {
  const tooltip = byId('tooltip');
  fill(tooltip, ...children);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const x = clientX + width + 24 < innerWidth ? clientX + 16 : Math.max(4, clientX - width - 16);
  const y = clientY + height + 24 < innerHeight ? clientY + 16 : Math.max(4, clientY - height - 12);
  tooltip.style.translate = `${x}px ${y}px`;
}

export function hideTooltip() {
  byId('tooltip').hidden = true;
}

/** @param {string} label @param {string} value @param {Child} [key] */
export function tooltipRow(label, value, key) {
  return element('div', 'row', key, element('span', '', label), element('b', '', value));
}

/** Clears a canvas, and makes its units CSS pixels on any screen. @param {HTMLElement} target */
export function freshCanvas(target) {
  const canvas = /** @type {HTMLCanvasElement} */ (target);
  const { clientWidth: width, clientHeight: height } = canvas;
  const pixels = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== pixels.width || canvas.height !== pixels.height) Object.assign(canvas, pixels);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width + 1, height + 1);
  pen.globalAlpha = 1;
  pen.textBaseline = 'middle';
  return { pen, width, height };
}
