// Prints docs/reference.md with the sections that come from --help brought up to date.
// packaging/reference/read.awk depends on their layout.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../tests/support/harness.mjs';
import { readCommands } from '../tests/support/help.mjs';

const CODE = /(`[^`]*`|(?<![\w-])--[a-z][a-z-]*|\$?\bHEAPPROF_\w+)/;

function prose(text) {
  const pieces = text.split(CODE);
  const escaped = pieces.map((piece, i) => (i % 2 ? `\`${piece.replaceAll('`', '')}\`` : piece.replace(/[<*]/g, '\\$&')));
  return escaped.join('');
}

const wrapped = (text) => prose(text).replace(/(.{1,120})(?: |$)/g, '$1\n').trimEnd();
const fenced = (kind, lines) => ['```' + kind, ...lines, '```'].join('\n');
const section = (title, ...blocks) => `## ${[title, ...blocks].filter(Boolean).join('\n\n')}\n\n`;

function table(heading, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [[heading, 'meaning'], ['---', '---'], ...rows].map(line).join('\n');
}

function optionTable(options) {
  const words = ({ letter, name, argument }) => [letter && `${letter},`, name, argument].filter(Boolean).join(' ');
  return table('option', options.map((option) => [`\`${words(option)}\``, prose(option.help)]));
}

function commandSection({ name, usage, description, options, selectors, examples }) {
  return section(
    `heapprof ${name}`,
    fenced('text', usage),
    ...description.map(wrapped),
    optionTable(options),
    selectors.length > 0 && 'It also takes the [selectors](#selectors).',
    fenced('shell', examples),
  );
}

const commands = readCommands();
const [introduction, ...sections] = readFileSync(join(root, 'docs/reference.md'), 'utf8').split(/^(?=## )/m);
const byHand = sections.filter((text) => !/^## (Commands|Selectors|heapprof \S+)\n/.test(text));
const links = commands.map(({ name, summary }) => [`[\`${name}\`](#heapprof-${name})`, prose(summary)]);

const page = [
  introduction,
  section('Commands', table('command', links)),
  section('Selectors', 'Every command that reads inputs takes these.',
    optionTable(commands.find(({ selectors }) => selectors.length > 0).selectors)),
  ...byHand.map((text) => `${text.trimEnd()}\n\n`),
  ...commands.map(commandSection),
];
console.log(page.join('').trimEnd());
