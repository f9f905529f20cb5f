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
  for (const child of children) if (child) made.append(child);
  return made;
}

/** @param {Element} parent @param {string} key */
function keyedIn(parent, key) {
  return /** @type {HTMLElement | null} */ (parent.querySelector(`[data-key="${CSS.escape(key)}"]`));
}

/** Gives the focus to the nearest section round an element that still shows. @param {Element} inner */
function focusAround(inner) {
  let section = /** @type {HTMLElement | null} */ (inner.closest('[tabindex]'));
  while (section && !section.checkVisibility()) section = section.parentElement?.closest('[tabindex]') ?? null;
  (section ?? byId('findings')).focus({ preventScroll: true });
}

/** What is made anew keeps the focus, and stays open, by its `data-key`. @param {Element} parent @param {...Child} children */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  const hadFocus = focused instanceof HTMLElement && focused !== parent && parent.contains(focused);
  const opened = parent.firstChild ? [...parent.querySelectorAll('details[open] > summary[data-key]')] : [];
  parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  for (const summary of opened) keyedIn(parent, summary.getAttribute('data-key') ?? '')?.parentElement?.toggleAttribute('open', true);
  if (!hadFocus) return;
  const heir = keyedIn(parent, focused.dataset.key ?? '');
  if (heir) heir.focus({ preventScroll: true });
  else focusAround(parent);
}

/** For work that may hide the focused control, which would send the keyboard back to the top. @param {() => void} work */
export function keepingFocus(work) {
  const before = document.activeElement;
  work();
  const focused = document.activeElement === document.body ? before : document.activeElement;
  if (focused && focused !== document.body && !focused.checkVisibility()) focusAround(focused);
}

/** @param {string} key @param {Child[]} summary @param {...Child} children */
export function disclosure(key, summary, ...children) {
  const head = element('summary', '', ...summary);
  head.dataset.key = key;
  return element('details', '', head, ...children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} className @param {string} label @param {() => void} action @param {string} [key] if the label changes, or is not the only one */
export function button(className, label, action, key = label) {
  const made = element('button', className, label);
  made.dataset.key = key;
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

/** @param {string} className @param {{value: number, title: string}[]} columns @param {string} colour @param {string[]} labels spread along its foot */
export function columnChart(className, columns, colour, labels) {
  const highest = Math.max(...columns.map(({ value }) => value));
  const bars = columns.map(({ value, title }) => {
    const filled = element('i', '');
    filled.style.height = value > 0 ? `max(1px, ${(100 * value) / highest}%)` : '0';
    filled.style.background = colour;
    return Object.assign(element('span', '', filled), { title });
  });
  const chart = element('div', className, element('div', 'columns', ...bars), element('div', 'ends', ...labels.map((label) => element('span', '', label))));
  chart.role = 'img';
  chart.ariaLabel = columns.flatMap(({ value, title }) => (value > 0 ? [title] : [])).join('; ');
  return chart;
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
