// Over random trees of processes, every surface gives the same figures, and they are the true ones.
// TREES=200 tries more of them.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { endOf, measure, scopeOf } from '../../report/web/app/measure.js';
import { unpack } from '../../report/web/app/payload.js';
import { MIB, command, compile, folded, heapprofJson, mustRun, profiling, recordingsIn, scratch, selfOf, start, until } from '../support/harness.mjs';
import { decodePprof, sumOf } from '../support/pyroscope.mjs';

const tree = compile('tests/programs/model/tree.c', ['-fno-optimize-sibling-calls']);
const SITES = ['site_0', 'site_1', 'site_2'];
const FOCUS = ['--focus', '^site_'];

const sum = (values) => values.reduce((all, one) => all + one, 0);
const heldBy = (actors) => SITES.map((_, site) => sum(actors.map(({ held }) => held[site])));

// Returns the steps, and what they come to.
function plan(seed) {
  let state = seed * 2654435761;
  const below = (limit) => Math.floor(((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32) * limit);
  const [steps, actors] = [[], []];
  const truth = { alloc: [0, 0, 0], peak: [0, 0, 0], hasDeath: false, companies: [] };
  const living = () => actors.filter(({ ended }) => !ended);
  const keep = (actor, least) => {
    const [site, bytes] = [below(SITES.length), least + 1 + below(8 * MIB)];
    steps.push(`${actor.id}:k:${site}:${bytes}`);
    actor.held[site] += bytes;
    truth.alloc[site] += bytes;
    if (sum(heldBy(living())) > sum(truth.peak)) truth.peak = heldBy(living());
  };
  // A brief child that allocates less than 8 MiB leaves no recording.
  const begin = () => keep(actors[actors.push({ id: actors.length, held: [0, 0, 0] }) - 1], 8 * MIB);
  const end = (actor, verb) => {
    steps.push(`${actor.id}:${verb}:0:0`);
    truth.companies.push(living());
    actor.ended = true;
    truth.hasDeath ||= verb === 'd';
  };
  begin();
  for (let step = 0; step < 24; step++) {
    const [actor, choice] = [living()[below(living().length)], below(10)];
    if (choice < 3) {
      steps.push(`${actor.id}:f:${actors.length}:0`);
      begin();
    } else if (choice < 5 && living().length > 1) {
      end(actor, seed % 3 === 0 && below(2) ? 'd' : 'x');
    } else if (choice < 7) {
      const site = below(SITES.length);
      steps.push(`${actor.id}:r:${site}:0`);
      actor.held[site] = 0;
    } else {
      keep(actor, 0);
    }
  }
  if (seed % 2) living().forEach((actor) => end(actor, 'x'));
  const unfreed = heldBy(actors.filter(({ ended }) => ended));
  return { steps, actors, running: living().length, ...truth, unfreed, live: living().length > 0 ? heldBy(living()) : unfreed };
}

const subsetsOf = (items) => items.reduce((sets, item) => sets.flatMap((set) => [set, [...set, item]]), [[]]);

// Once all have ended, a diff counts some that lived at one time, and no less than any one of them.
function assertSideBySide({ actors, companies, hasDeath }, figures) {
  const choices = (hasDeath ? [actors] : companies).flatMap(subsetsOf);
  assert.ok(choices.some((some) => heldBy(some).join() === figures.join()), `${figures} did not live side by side`);
  assert.ok(actors.every(({ held }) => sum(held) <= sum(figures)));
}

const bySite = (rows) => SITES.map((site) => sum(rows.filter(([name]) => name === site).map(([, value]) => value)));
const topOf = (args) => SITES.map(selfOf.bind(null, heapprofJson(['top', ...args])));
const pprofOf = (bytes, column) => SITES.map((site) => sumOf(decodePprof(bytes), column, site));

async function pageOf(html, metric) {
  const data = await unpack(/id="data"[^>]*>([^<]*)/.exec(html)[1]);
  const scope = scopeOf(data, data.runs[0], { heap: 'malloc', thread: '', process: '' });
  const { value } = measure(scope, metric, 0, endOf(scope.run, metric));
  return { figures: bySite([...value].map((bytes, path) => [data.names[data.paths.site[path]], bytes])), timeline: scope.live };
}

function gaugesOf(text, name) {
  return [...text.matchAll(new RegExp(`^heapprof_${name}\\{(.*)\\} (\\S+)$`, 'gm'))].map(([, labels, value]) => ({
    site: /function="(.*?)"/.exec(labels)?.[1], pid: /\bpid="(.*?)"/.exec(labels)[1], value: Number(value),
  }));
}

for (let seed = 1; seed <= Number(process.env.TREES ?? 6); seed++) {
  const truth = plan(seed);
  test(`tree ${seed}, of which ${truth.running} still run`, async () => {
    const folder = scratch();
    const child = start([tree, ...truth.steps], { env: profiling(folder, { HEAPPROF_INTERVAL: '1' }), stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
    await (truth.running ? until('the last step', () => child.output.stdout.length === 5 * truth.running) : child.ended);
    const states = () => heapprofJson(['top', folder, '--by', 'state']).groups.map(({ value }) => value);
    if (!truth.running) await until('the last exit', () => !states().includes('running'));
    copyFileSync(recordingsIn(folder)[0], join(folder, 'copy.heapprof'));
    const input = [folder, ...FOCUS];

    const server = start([command, 'serve', ...input, '--at', 'end', '--listen', '127.0.0.1:0']);
    const address = await until('the server', () => /Serving on (http\S+)/.exec(server.output.stderr)?.[1]);
    const get = async (path) => Buffer.from(await (await fetch(new URL(path, address))).arrayBuffer());
    const html = String(await get('/'));

    // Nothing records when an idle process was killed, so then the peak is only the same everywhere.
    const peak = truth.hasDeath ? topOf([...input, '--metric', 'peak']) : truth.peak;
    for (const [metric, expected] of Object.entries({ live: truth.live, alloc: truth.alloc, peak })) {
      const args = [...input, '--metric', metric];
      const { owners } = heapprofJson(['diff', ...args, '--from', 'start', '--to', 'end']);
      const exported = mustRun([command, 'export', ...args, '--format', 'pprof', '-o', '-'], { encoding: 'buffer' }).stdout;
      const surfaces = {
        top: topOf(args),
        diff: bySite(owners.map(({ name, after }) => [name, after])),
        folded: bySite(folded(args).map(({ frames, value }) => [frames.at(-1), value])),
        pprof: pprofOf(exported, metric === 'alloc' ? 'alloc_space' : 'inuse_space'),
        page: (await pageOf(html, metric)).figures,
      };
      if (metric === 'live' && !truth.running) {
        assertSideBySide(truth, surfaces.diff);
        delete surfaces.diff;
      }
      for (const [surface, figures] of Object.entries(surfaces)) assert.deepEqual(figures, expected, `${metric} in ${surface}: ${truth.steps.join(' ')}`);
    }
    assert.equal(Math.max(...(await pageOf(html, 'live')).timeline), sum(peak), "the top of the page's timeline");
    assert.deepEqual(pprofOf(await get('/debug/pprof/heap'), 'inuse_space'), truth.live);
    assert.equal(heapprofJson(['top', ...input, '--metric', 'live']).unfreed, sum(truth.unfreed));
    if (sum(truth.unfreed) > 0) assert.deepEqual(topOf([...input, '--metric', 'live', '--tag', 'state=ended']), truth.unfreed);

    // A process that a later one has replaced has no series.
    const gauges = gaugesOf(String(await get('/metrics')), 'site_live_bytes');
    const { groups } = heapprofJson(['top', ...input, '--metric', 'live', '--by', 'pid']);
    for (const pid of new Set(gauges.map((gauge) => gauge.pid)))
      assert.equal(sum(gauges.filter((gauge) => gauge.pid === pid).map(({ value }) => value)), groups.find(({ value }) => value === pid)?.total ?? 0);
    assert.deepEqual(gaugesOf(String(await get('/metrics')), 'owner_live_bytes'), gauges);
    if (truth.running) assert.deepEqual(bySite(gauges.map(({ site, value }) => [site, value])), truth.live);

    const judged = join(scratch(), 'page.html');
    mustRun([command, 'report', ...input, '-o', judged]);
    const atTeardown = topOf([...input, '--metric', 'live', '--at', 'teardown']);
    assert.deepEqual((await pageOf(readFileSync(judged, 'utf8'), 'live')).figures, atTeardown);
    const { after } = heapprofJson(['diff', ...input, '--from', 'start']);
    const each = heapprofJson(['top', ...input, '--metric', 'live', '--at', 'teardown', '--by', 'pid']).groups.map(({ total }) => total);
    if (truth.running) assert.equal(after, sum(atTeardown));
    else assert.ok(after >= Math.max(...each) && subsetsOf(each).some((some) => sum(some) === after), `${after} of ${each}`);
  });
}
