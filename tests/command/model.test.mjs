// Owners, lifetimes and teardown, on programs whose answers are known.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { recordSoon } from '../support/habits.mjs';
import {
  KIB, MIB, assertNear, command, heapprof, heapprofJson, mustRun, profiling, record, recordingsIn, scratch, selfOf, start, until,
} from '../support/harness.mjs';
import { compileScripted, startUntilIdle, startingAt } from '../support/scripted_clock.mjs';

const server = compileScripted('tests/programs/model/server.c', ['-fno-optimize-sibling-calls']);
const shop = compileScripted('tests/programs/model/shop.cpp', ['-O1']);
const members = compileScripted('tests/programs/model/members.c', ['-fno-optimize-sibling-calls']);
const exact = { HEAPPROF_INTERVAL: '1' };

// The runs begin two seconds apart.
async function served(runs) {
  const folder = scratch();
  for (const [i, args] of runs.entries()) await start([server, ...args.split(' ')], { env: profiling(folder, { ...exact, ...startingAt(2 * i) }) }).ended;
  return folder;
}

const [replaced, restarted, pair, freed, kept, shifting, session, helper, grace] = await Promise.all([
  served(['4 10 15 0 12']),
  served(Array(3).fill('0 5 75 256')),
  served(['2 5 100 256']),
  ...['freed', 'kept', 'shifting'].map((mode) => recordSoon([shop, mode], { HEAPPROF_INTERVAL: '64K' })),
  ...['session', 'helper', 'grace'].map((mode) => recordSoon([members, mode], exact)),
]);

const faultsOf = (...args) => heapprofJson(['explain', ...args]).findings.map((finding) => [finding.rule, finding.function]);
const totalOf = (...args) => heapprofJson(['top', ...args]).total;

test('workers that replace each other are a flat heap, and what they left is called not freed', () => {
  assertNear(totalOf(replaced, '--metric', 'peak'), 80 * MIB, 0.001);
  assert.ok(totalOf(replaced, '--metric', 'live', '--at', '80%') < 81 * MIB);
  assertNear(totalOf(replaced, '--metric', 'live'), 200 * MIB, 0.001);
  assert.match(heapprof(['top', replaced, '--metric', 'live']).stdout, /had not freed when it ended/);
  assert.deepEqual(faultsOf(replaced), []);
  const lines = heapprof(['info', replaced]).stdout.trimEnd().split('\n');
  assert.match(lines[0], /allocated +live +peak/);
  assert.match(lines[1], /(40\.0 MiB +){3}/);
  assert.match(lines.at(-1), /200 MiB +80\.0 MiB .* in all 17/);
});

test('a server that is killed while idle still had all its workers at once', async () => {
  const folder = scratch();
  const master = start([server, '6', '10', '0', '0'], { env: profiling(folder, exact), detached: true });
  try {
    await until('the workers', () => master.output.stdout.length === 30);
  } finally {
    process.kill(-master.pid, 'SIGKILL');
  }
  await master.ended;
  await until('their ends', () => !heapprof(['info', folder]).stdout.includes('running'));
  assertNear(totalOf(folder, '--metric', 'peak'), 100 * MIB, 0.001);
});

test('a master is no peer of its workers, nor an old process of young ones', async () => {
  assert.deepEqual(faultsOf(await served(['12 9 10 0'])), []);
  const folder = await served(['0 1 320 512', ...Array(3).fill('0 1 2 512')]);
  assert.deepEqual(faultsOf(folder), [['leak', 'remember_session']]);
});

test('among true peers, the finding names the odd process', async () => {
  const folder = await served(['0 9 2 0', '0 9 2 0', '0 200 2 0', '0 9 2 0']);
  const { pid } = heapprofJson(['info', folder]).processes.find(({ heaps }) => heaps.malloc.peak > 200 * MIB);
  const { findings } = heapprofJson(['explain', folder]);
  assert.deepEqual(findings.map((finding) => [finding.rule, finding.function, finding.pid]), [['odd-one-out', 'fill_cache', pid]]);
  assert.match(heapprof(['explain', folder]).stdout, new RegExp(`process +server \\(pid ${pid}\\)`));
});

test('restarts are one leak at its true rate, with no forecast, and workers side by side add up', () => {
  const rates = recordingsIn(restarted).map((recording) => heapprofJson(['leaks', recording]).leaks[0].bytes_per_second);
  const { leaks, growth } = heapprofJson(['leaks', restarted]);
  assert.deepEqual(leaks.map((leak) => [leak.function, leak.processes, leak.seconds_to_limit]), [['remember_session', 3, null]]);
  assert.ok(leaks[0].bytes_per_second >= Math.min(...rates) && leaks[0].bytes_per_second <= Math.max(...rates), `${leaks[0].bytes_per_second} is not among ${rates}`);
  assertNear(growth, 75 * 256 * KIB, 0.15);
  assert.doesNotMatch(heapprof(['leaks', restarted]).stdout + heapprof(['explain', restarted]).stdout, /reach|an hour|holds \d/);
  assert.match(heapprof(['explain', restarted]).stdout, /ended \(3 of 3 processes, with 2 restarts\)[^]*when it ended/);
  assertNear(heapprofJson(['leaks', pair]).growth, 2 * 100 * 256 * KIB, 0.15);
});

test('a leak has a forecast while its process runs, also beside an earlier run', async () => {
  const folder = scratch();
  copyFileSync(recordingsIn(restarted)[0], join(folder, 'earlier.heapprof'));
  const child = await startUntilIdle([server, '0', '5', '0', '256', '0', '100'], folder, exact);
  const leak = heapprofJson(['leaks', folder]).leaks.find(({ processes }) => processes === 2);
  assert.equal(leak.pid, child.pid);
  assert.ok(leak.seconds_to_limit > 0);
  assert.match(heapprof(['leaks', folder]).stdout, /outlook .* an hour/);
});

test('dumps of one process are a series, and a copy counts once', () => {
  const [recording] = recordingsIn(restarted);
  const folder = scratch();
  const dumps = ['30%', '60%', '90%'].map((at) => {
    const path = join(folder, `${at}.heapprof`);
    mustRun([command, 'snapshot', recording, '--at', at, '-o', path]);
    return path;
  });
  copyFileSync(dumps[2], join(folder, 'copy.heapprof'));
  for (const metric of ['live', 'alloc', 'peak']) assert.equal(totalOf(folder, '--metric', metric), totalOf(dumps[2], '--metric', metric), metric);
  assert.equal(totalOf(recording, ...dumps), totalOf(recording));
  assert.match(heapprof(['top', folder]).stderr, /copy\.heapprof: left out, as .*90%\.heapprof is of the same process/);
});

test("jemalloc's dumps are a series by their names, and those of two processes add up", () => {
  const folder = scratch();
  const dump = (name, bytes) => {
    writeFileSync(join(folder, name), `heap_v2/1\n  t*: 1: ${bytes} [0: 0]\n@ 0x1000\n  t*: 1: ${bytes} [0: 0]\n`);
    return join(folder, name);
  };
  assert.equal(totalOf(dump('jeprof.7.10.i10.heap', 3000), dump('jeprof.7.2.i2.heap', 1000), dump('jeprof.8.0.f.heap', 500)), 3500);
});

test('memory that moves from one function to another, through one container, fails the gate', () => {
  const [older, newer] = [['20', '80'], ['100', '0']].map((sizes) => record([shop, 'traded', ...sizes]).recording);
  const { owners } = heapprofJson(['diff', older, newer]);
  assert.deepEqual(owners.map(({ name, before, after, change }) => [name, ...[before, after, change].map((bytes) => Math.round(bytes / MIB))]),
    [['build_index', 20, 100, 80], ['legacy_table', 80, 0, -80]]);
  const { status, stdout } = heapprof(['diff', older, newer, '--fail-above', '50M']);
  assert.equal(status, 1);
  assert.match(stdout, /-80\.\d MiB .* 0 B +legacy_table +shop\.cpp:\d+, through std::vector/);
  assert.deepEqual(faultsOf('--diff', older, newer), [['growth', 'build_index']]);
  assert.equal(heapprof(['diff', older, newer, '--not-own', 'build_index|legacy_table', '--fail-above', '50M']).status, 0);
});

test('diff --by gives each group, and each owner within its group', () => {
  const [older, newer] = [[20, 60], [60, 20]].map((sizes) => {
    const folder = scratch();
    sizes.forEach((mib, rank) => record([shop, 'traded', String(mib), '0'], { folder, env: { ...exact, HEAPPROF_TAGS: `rank=${rank}` } }));
    return folder;
  });
  assert.deepEqual(heapprofJson(['diff', older, newer]).owners, []);
  const { groups, owners } = heapprofJson(['diff', older, newer, '--by', 'rank']);
  assert.deepEqual(groups.map(({ name, change }) => [name, Math.round(change / MIB)]), [['rank=0', 40], ['rank=1', -40]]);
  assert.deepEqual(owners.map(({ group, name }) => [group, name]), [['rank=0', 'build_index'], ['rank=1', 'build_index']]);
  assert.match(heapprof(['diff', older, newer, '--by', 'rank']).stdout, /\+40\.0 MiB .*rank=0 +build_index/);
});

test('figures from after a clean-up say so, unless that moment was asked for', () => {
  const says = (...words) => /after a clean-up.*--at teardown/s.test(heapprof(words).stdout);
  for (const words of [['top', '--metric', 'live'], ['top', '--metric', 'resident'], ['info']]) {
    assert.deepEqual([says(...words, freed), says(...words, freed, '--at', 'end'), says(...words, shifting)], [true, false, false], words.join(' '));
  }
  assert.equal(says('top', freed), false);
});

test('a program is judged before its destructors run', () => {
  for (const recording of [freed, kept]) {
    assert.deepEqual(faultsOf(recording), [['leak', 'remember_session']]);
    const { owners } = heapprofJson(['diff', recording, '--from', '50%']);
    assert.deepEqual(owners.map(({ name }) => name), ['remember_session']);
    assertNear(selfOf(heapprofJson(['top', recording, '--metric', 'live', '--at', 'teardown', '--blame']), 'remember_session'), 200 * 100 * KIB, 0.1);
  }
  assert.ok(totalOf(freed, '--metric', 'live') < MIB);
});

test('one line that leaks is one finding, whole and from the start, however its callers change', () => {
  const { leaks } = heapprofJson(['leaks', shifting]);
  assert.equal(leaks.length, 1);
  assert.match(readFileSync(leaks[0].file, 'utf8').split('\n')[leaks[0].line - 1], /malloc\(MIB \+ N\)/);
  assertNear(leaks[0].growth, 4000 * MIB, 0.1);
  assert.ok(leaks[0].since < leaks[0].until / 10);
});

test('a diff does not add up workers that replaced each other', async () => {
  const [few, many] = await Promise.all([served(['1 30 5 0 1']), served(['1 30 5 0 4'])]);
  for (const args of [[few, many], [many, '--from', '50%', '--to', 'end']]) assertNear(heapprofJson(['diff', ...args]).after, 70 * MIB, 0.001);
  assert.equal(heapprof(['diff', few, many, '--fail-above', '1M']).status, 0);
  assert.deepEqual(faultsOf('--diff', few, many), []);
});

test('workers that their master keeps replacing get no forecast', async () => {
  const folder = scratch();
  const master = await startUntilIdle([server, '1', '1', '100', '256', '1', '75'], folder, exact, { detached: true });
  try {
    const leak = heapprofJson(['leaks', folder]).leaks.find(({ restarts, ended }) => restarts > 0 && !ended);
    assert.equal(leak.seconds_to_limit, null);
  } finally {
    process.kill(-master.pid, 'SIGKILL');
  }
});

test('an idle wait after the clean-up hides nothing from the gates', () => {
  assertNear(totalOf(grace, '--metric', 'live', '--at', 'teardown'), 150 * 128 * KIB, 0.01);
  assert.equal(heapprof(['leaks', grace, '--fail-above', '10M']).status, 1);
  assert.equal(heapprof(['diff', grace, '--from', 'start', '--fail-above', '10M']).status, 1);
});

test("an object's members are one leak, whose rate fits its growth", () => {
  const { leaks } = heapprofJson(['leaks', session]);
  assert.deepEqual(leaks.map((leak) => [leak.function, leak.parts.map((part) => part.function).sort()]), [['session_open', ['make_buffer', 'make_name']]]);
  assertNear(leaks[0].bytes_per_second * (leaks[0].until - leaks[0].since), leaks[0].growth, 0.01);
});

test('a helper that two callers leak through shows both', () => {
  const { findings } = heapprofJson(['explain', helper]);
  assert.deepEqual(findings.flatMap(({ paths }) => paths.map(({ stack }) => stack.at(-2))).sort(), ['add_order', 'add_user']);
  assert.match(heapprof(['leaks', helper]).stdout, /add_(user|order) > copy_text.*\n.*add_(user|order) > copy_text/);
  assert.match(heapprof(['leaks', helper, '--by', 'thread']).stdout, /thread=members/);
});

test('a gate that examined nothing does not pass, and an option that matches nothing is told', () => {
  for (const selector of [['--heap', 'js'], ['--focus', 'typo']]) {
    assert.equal(heapprof(['leaks', helper, ...selector, '--fail-above', '1G']).status, 2);
    assert.equal(heapprof(['diff', helper, session, ...selector, '--fail-above', '1G']).status, 2);
    assert.match(heapprof(['info', helper, ...selector]).stderr, /warning/);
  }
  assert.equal(heapprof(['diff', helper, session, '--focus', 'add_user', '--fail-above', '1G']).status, 0);
  assert.match(heapprof(['leaks', helper, '--own', 'typo']).stderr, /--own matches no function/);
});

test('/metrics has owners beside the functions that allocated', async () => {
  const child = start([command, 'serve', kept, '--listen', '127.0.0.1:0']);
  const address = await until('the server', () => /Serving on (http\S+)/.exec(child.output.stderr)?.[1]);
  const text = await (await fetch(new URL('/metrics', address))).text();
  assertNear(Number(/^heapprof_owner_live_bytes.*function="remember_session"\} (\d+)$/m.exec(text)[1]), 200 * 100 * KIB, 0.15);
  assert.match(text, /^heapprof_site_live_bytes.*function="[^"]*allocate/m);
});
