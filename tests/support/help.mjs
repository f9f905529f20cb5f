// The command's --help, as data.
import { command, mustRun } from './harness.mjs';

const unwrap = (text) => text.trim().replace(/\s*\n\s*/g, ' ');
const blockOf = (help, heading) => help.match(new RegExp(`^${heading}:\\n((?: .*\\n)+)`, 'm'))?.[1] ?? '';

function parseOptions(block) {
  const entries = block.split(/^(?= {2}-\w, --| {6}--)/m).filter(Boolean);
  return entries.map((entry) => {
    const [, letter, name, argument, help] = entry.match(/^ +(?:(-\w), )?(--[\w-]+)(?: (\S+))?\s+([^]*)$/);
    return { letter, name, argument, help: unwrap(help) };
  });
}

function parseCommand(name, summary) {
  const help = mustRun([command, name, '--help']).stdout;
  const [usage, ...description] = help.slice(0, help.indexOf('\nOptions:\n')).split('\n\n');
  return {
    name,
    summary,
    usage: usage.replace(/^Usage:/, '').split('\n').map((line) => line.trim()),
    description: description.map(unwrap),
    options: parseOptions(blockOf(help, 'Options')),
    selectors: parseOptions(blockOf(help, 'Selectors')),
    examples: blockOf(help, 'Examples').trimEnd().split('\n').map((line) => line.slice(2)),
  };
}

// [{ name, summary, usage, description, options, selectors, examples }], where an option is
// { letter, name, argument, help }.
export function readCommands() {
  const list = blockOf(mustRun([command, '--help']).stdout, 'Commands');
  return list.split(/^ {2}(?=\S)/m).filter(Boolean).map((entry) => {
    const [, name, summary] = entry.match(/^(\S+)([^]*)$/);
    return parseCommand(name, unwrap(summary));
  });
}
