// `heapprof live`, in a real terminal.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { command, compile, heapprof, mustRun, profiling, recordingsIn, run, scratch, start, until } from '../support/harness.mjs';

const watched = compile('tests/programs/watched.c');

async function startWatched() {
  const folder = scratch();
  const child = start([watched], { env: profiling(folder, { HEAPPROF_INTERVAL: '4K' }) });
  await until('the first samples', () => recordingsIn(folder).length > 0 && heapprof(['live', folder]).stdout.includes('churn_buffers'));
  return child;
}

// Runs `heapprof live` in an 80 by 24 terminal, whose shell then reports the status and the modes.
function openTerminal(context, args, settings = ['LC_ALL=C.UTF-8']) {
  const socket = join(scratch(), 'tmux');
  const tmux = (...words) => mustRun(['tmux', '-u', '-f', '/dev/null', '-S', socket, ...words]).stdout;
  const script = 'trap : INT; modes=$(stty -g); "$@"; echo "status $?"; [ "$(stty -g)" = "$modes" ] && echo restored; read -r _';
  tmux('new-session', '-d', '-x', '80', '-y', '24', 'sh', '-c', script, 'sh', 'env', ...settings, command, 'live', '--delay', '100ms', ...args);
  context.after(() => run(['tmux', '-S', socket, 'kill-session']));
  let screen = '';
  const shows = (pattern) =>
    until(`${pattern}`, () => pattern.test((screen = tmux('capture-pane', '-p'))) && screen).catch((error) => {
      throw new Error(`${error.message} on:\n${screen}`);
    });
  return { tmux, shows, press: (...keys) => tmux('send-keys', ...keys) };
}

const firstRow = (name) => new RegExp(`FUNCTION\\n.* ${name}\\n`);

test('it shows growth and trends at 80 by 24, sorts, follows a resize, and restores the terminal', async (context) => {
  const child = await startWatched();
  const { tmux, shows, press } = openTerminal(context, [String(child.pid)]);
  await shows(new RegExp(`watched \\(pid ${child.pid}, running\\) for`));
  await shows(/FUNCTION\n +900 MiB .* hold_table\n[^]*watched\.c:\d+ < main[^]*q quit/);
  await shows(/ \+[\d.]+ [KM]iB\/s .*[▁▂▃].*[▄-█] +grow_queue/);
  press('s', 's');
  await shows(firstRow('churn_buffers'));
  press('s', 'r');
  await shows(/▼FUNCTION\n.* hold_table\n/);
  press('r', 'm', 'm', 'm');
  await shows(/OBJECTS[^]* 1 .* hold_table\n/);
  tmux('resize-window', '-x', '130', '-y', '12');
  await shows(/ERROR(.*\n){7}q quit/);
  tmux('resize-window', '-x', '8', '-y', '3');
  await shows(/^(.{0,8}\n){3}$/);
  tmux('resize-window', '-x', '80', '-y', '24');
  press('q');
  assert.doesNotMatch(await shows(/status 0\nrestored/), /FUNCTION/);
});

test('it reads an idle process from outside, and stays up when that ends', async (context) => {
  const child = await startWatched();
  const { shows, press } = openTerminal(context, [String(child.pid)]);
  child.stdin.write('\n');
  await until('idling', () => child.output.stdout.includes('idle'));
  child.stdin.write('\n');
  await shows(/resident (2[5-9]\d|3\d\d) MiB/);
  child.stdin.end();
  await shows(/exited with status 3[^]*when last read: resident[^]*hold_table/);
  press('C-c');
  await shows(/status 0\nrestored/);
});

test('a long list scrolls, and names cannot steer the terminal, in ASCII too', async (context) => {
  const input = join(scratch(), 'many.folded');
  const rows = Array.from({ length: 50 }, (_, i) => `main;site${i} ${1000 - i}\n`);
  writeFileSync(input, `${rows.join('')}main;gr\u00f6\u00dfe\x1b[2J 2000\n`);
  const { shows, press } = openTerminal(context, [input], ['LC_ALL=C']);
  assert.match(await shows(/gr\?\?e\?\[2J\n[^]*site15\n[^]*q quit/), /^[ -~\n]*$/);
  press('End');
  await shows(/^(?![^]*site15)[^]*site49/);
  press('q');
  await shows(/status 0/);
});

test('into a pipe, or on a terminal that cannot be drawn on, it prints the list once', async (context) => {
  const child = await startWatched();
  const { status, stdout } = heapprof(['live', String(child.pid), '--sort', 'name', '--ascii']);
  assert.equal(status, 0);
  assert.match(stdout, /^[ -~\n]*$/);
  assert.match(stdout, /churn_buffers\n.*grow_queue\n +900 MiB .*hold_table\n/);
  for (const terminal of ['dumb', 'no-such-terminal']) {
    await openTerminal(context, [String(child.pid)], [`TERM=${terminal}`]).shows(/hold_table[^]*status 0\nrestored/);
  }
});

test('a bad input or option is an error', () => {
  for (const [args, message] of [
    [[], /needs a process id/],
    [['missing.heapprof'], /missing\.heapprof/],
    [[String(process.pid)], new RegExp(String(process.pid))],
    [['x', '--delay', 'soon'], /--delay/],
    [['x', '--sort', 'colour'], /--sort/],
  ]) {
    const { status, stderr } = heapprof(['live', ...args]);
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});
