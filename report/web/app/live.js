// Keeps a served page up with its server, and says how well that goes.
import { openingView } from './answer.js';
import { button, byId, element, fill } from './dom.js';
import { usualHeaps } from './heaps.js';
import { inflate } from './payload.js';
import { whenChanged } from './scene.js';
import { adjust, navigate, recall, remember, state } from './state.js';
import { formatDate } from './units.js';

/** @typedef {import('./payload.js').Data} Data */
/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {{label: string, detail: string}} Trouble */

const POLL_MILLISECONDS = 2000;
const PATIENCE_MILLISECONDS = 15_000;
const COPYING_MILLISECONDS = 5000;
/** After drawing new data, the page rests so many times as long. */
const DRAWING_REST = 5;
const LAST_MINUTES = { from: '-300', to: '', window: '-300,' };

const feed = {
  edition: '', // the server's name for the data that is shown; "" in a file
  updated: new Date(),
  isPaused: false,
  /** @type {Trouble | null} */
  trouble: null,
  isPressed: false,
  isTouched: false, // the reader has chosen something, or come by a link
  selectedAt: -Infinity,
  resume: () => {},
};

/** Whether a process that the data calls running can be taken to run now. */
export function isLive() {
  return Boolean(feed.edition) && !feed.isPaused && !feed.trouble;
}

/** @param {import('./payload.js').Process} process */
export function statusOf({ running, status, tone }) {
  return running && !isLive() ? { status: 'was running', tone: '' } : { status, tone };
}

/** @param {Scene} scene */
export function showLive({ scope }) {
  if (!feed.edition) return;
  const { trouble, isPaused, updated } = feed;
  const isRecent = state.window === LAST_MINUTES.window;
  whenChanged('live', [trouble?.detail, isPaused, updated, isRecent, scope.run.hasHistory], () => {
    const [label, tone] = isPaused ? ['Paused', 'caution'] : trouble ? [trouble.label, 'alarm'] : ['Live', 'calm'];
    const time = element('time', 'faint', `updated ${updated.toLocaleTimeString('en-GB')}`);
    time.dateTime = updated.toISOString();
    const recent = button('toggle', 'Last 5 minutes', () => navigate(isRecent ? { from: '', window: '', show: '' } : LAST_MINUTES));
    recent.ariaPressed = String(isRecent);
    const pause = button('', isPaused ? 'Resume' : 'Pause', togglePause, 'pause');
    fill(byId('live'), element('span', `pill ${tone}`, label), time, pause, scope.run.hasHistory && recent);
    fill(byId('trouble'), !isPaused && trouble && `${trouble.detail} What you see is from ${formatDate(updated.getTime() / 1000)}. The page keeps trying.`);
  });
}

export function togglePause() {
  if (!feed.edition) return;
  feed.isPaused = !feed.isPaused;
  remember('sessionStorage', 'paused', feed.isPaused ? 'yes' : '');
  adjust({});
  feed.resume();
}

/** @param {Trouble | null} trouble */
function setTrouble(trouble) {
  if (trouble?.detail === feed.trouble?.detail) return;
  feed.trouble = trouble;
  adjust({});
}

/** New data would end a drag, swallow a click, or undo a selection before it is copied. */
function isReaderBusy() {
  const isSelecting = getSelection()?.type === 'Range' && !(document.activeElement instanceof HTMLInputElement);
  return feed.isPressed || (isSelecting && performance.now() < feed.selectedAt + COPYING_MILLISECONDS);
}

/** What a page shows until it is touched. If others may yet start, its link names its only process. @param {Data} data */
export function firstView(data) {
  const [{ findings, processes }] = data.runs;
  return { ...openingView(data, findings.list[0]), ...(feed.edition && processes.length === 1 && { process: processes[0].id }) };
}

/** The choices that keep their meaning in new data. @param {Scene} scene @param {Data} data @returns {Partial<import('./state.js').State>} */
function carriedOver({ data: earlier, metric, process }, data) {
  // A heap appears when its runtime starts, and time 0 moves when the oldest recording is removed.
  const heap = (state.heap === (usualHeaps(earlier, metric) || state.heap) && usualHeaps(data, metric)) || state.heap;
  const [before, after] = [earlier, data].map(({ runs: [run] }) => run);
  const isAlone = process || (before.processes.length === 1 && before.processes[0].id === state.process);
  const shift = isAlone || !before.origin || !after.origin ? 0 : before.origin - after.origin;
  const moved = (/** @type {string} */ time) => (shift && time && Number(time) >= 0 ? String(Math.max(0, Number(time) + shift)) : time);
  return { heap, from: moved(state.from), to: moved(state.to), window: state.window.split(',').map(moved).join() };
}

/** A finding that comes or goes must not push away what is being read. @param {() => void} work */
function keepingScroll(work) {
  const anchor = ['timeline', 'flame', 'functions', 'facts'].map(byId).find((section) => section.getBoundingClientRect().bottom > innerHeight / 3);
  const top = anchor?.getBoundingClientRect().top ?? 0;
  work();
  if (anchor && scrollY > 0) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

/** Null if there is nothing new, or no answer. @returns {Promise<{edition: string, packed: ArrayBuffer} | null>} */
async function fetchNews() {
  const impatience = setTimeout(() => setTrouble({ label: 'No answer', detail: 'The server is taking long to answer.' }), PATIENCE_MILLISECONDS);
  try {
    const reply = await fetch('data', { headers: { 'If-None-Match': feed.edition }, cache: 'no-store' });
    const edition = reply.headers.get('ETag');
    if (reply.ok && edition) return { edition, packed: await reply.arrayBuffer() };
    if (reply.status === 304) setTrouble(null);
    // Any other answer is a proxy's, or that of another program on the port.
    else if (reply.headers.has('X-Go-Pprof')) setTrouble({ label: 'Not updating', detail: (await reply.text()).trim() });
    else setTrouble({ label: 'Server gone', detail: `heapprof serve is gone: its address answers with status ${reply.status}.` });
  } catch {
    setTrouble({ label: 'Server gone', detail: 'heapprof serve has stopped, or cannot be reached.' });
  } finally {
    clearTimeout(impatience);
  }
  return null;
}

/** @param {() => Scene} currentScene @param {(data: Data) => void} replace */
async function update(currentScene, replace) {
  const news = await fetchNews();
  if (!news) return 0;
  const began = performance.now();
  const scene = currentScene();
  const data = await inflate(news.packed).catch(() => null);
  if (data?.version !== scene.data.version) setTrouble({ label: 'Not updating', detail: 'The server is now another version of heapprof: reload this page.' });
  else if (!feed.isPaused && !isReaderBusy()) {
    Object.assign(feed, { edition: news.edition, updated: new Date(), trouble: null });
    const choices = carriedOver(scene, data);
    const [earlier, later] = [scene.data, data].map(({ runs: [{ findings, processes }] }) => [findings.list[0]?.rule, findings.list[0]?.function, processes.length === 1 && processes[0].id].join());
    const follows = !feed.isTouched && later !== earlier;
    replace(data);
    if (follows) Object.assign(state, choices, { process: '' });
    keepingScroll(() => adjust(follows ? firstView(data) : choices));
  }
  return performance.now() - began;
}

/** Call it before the first drawing. @param {() => Scene} currentScene @param {(data: Data) => void} replace draws nothing itself */
export async function startLive(currentScene, replace) {
  const { edition } = byId('data').dataset;
  if (!edition || !location.protocol.startsWith('http')) return;
  Object.assign(feed, { edition, isTouched: Boolean(location.hash), isPaused: Boolean(recall('sessionStorage', 'paused')) });
  for (const type of ['pointerdown', 'pointerup', 'pointercancel', 'pointermove']) {
    addEventListener(type, (event) => (feed.isPressed = /** @type {PointerEvent} */ (event).buttons > 0), { capture: true });
  }
  for (const type of ['pointerdown', 'keydown', 'input', 'scroll', 'hashchange']) addEventListener(type, () => (feed.isTouched = true), { capture: true });
  document.addEventListener('selectionchange', () => (feed.selectedAt = performance.now()));
  document.addEventListener('visibilitychange', () => feed.resume());
  for (let cost = 0; ; ) {
    await new Promise((wake) => {
      feed.resume = () => wake(null);
      setTimeout(wake, Math.max(POLL_MILLISECONDS, DRAWING_REST * cost));
    });
    cost = feed.isPaused || document.hidden || isReaderBusy() ? 0 : await update(currentScene, replace);
  }
}
