// The manual's commands work, and its links lead somewhere. Blocks marked `sh` are run, page by
// page. Those marked `shell` need what a test lacks, so only their heapprof lines are checked.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, openSync, readFileSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { mustRun, root, scratch, start } from '../support/harness.mjs';
import { manual, readCommands } from '../support/help.mjs';

const FENCE = /^ *```(\w*)\n([^]*?)^ *```$/gm;
const pagesIn = (folder) => readdirSync(join(root, folder)).filter((name) => name.endsWith('.md')).map((name) => join(folder, name));
const pages = [...pagesIn('.'), ...pagesIn('docs')];
const read = (page) => readFileSync(join(root, page), 'utf8');
const blocks = (page, kind) => [...read(page).matchAll(FENCE)].filter((block) => block[1] === kind).map((block) => block[2]);
const commands = readCommands();

// A page must not install anything or start these tests again. So here `make` only checks that its
// goals exist, and `make demo` profiles with what is built. `make test-fresh` runs the real ones.
// By the time that a reader has typed `heapprof attach $!`, that program has started, so here too.
// A sleep stands for work, so a stall does not use it up.
const PRELUDE = `
sudo() { echo "A block that needs root must be marked shell." >&2; return 1; }
make() {
  for goal; do
    case $goal in
      -* | *=*) ;;
      demo) "$PROJECT/scripts/demo" build/heapprof build/examples/hog build/demo ;;
      build/*) test -e "$goal" ;;
      *) command make -C "$PROJECT" help | grep "^$goal " ;;
    esac
  done
}
sleep() { perl -e 'select undef, undef, undef, 0.05 for 1 .. 20 * shift' "$1"; }
started() {
  while [[ /proc/$1/exe -ef $BASH ]] || grep -qs '^State:.[RDT]' /proc/$1/status; do sleep 0.05; done
}
trap '[[ $BASH_COMMAND != "heapprof attach"* ]] || started $!' DEBUG
set -ex
`;

function builtCheckout() {
  const folder = scratch();
  mkdirSync(join(folder, 'build'));
  for (const path of ['examples', 'include', 'build/examples']) cpSync(join(root, path), join(folder, path), { recursive: true });
  for (const name of ['heapprof', 'libheapprof.so']) symlinkSync(join(root, 'build', name), join(folder, 'build', name));
  return folder;
}

async function runBlocks(script) {
  const cwd = builtCheckout();
  const log = join(scratch(), 'log');
  const output = openSync(log, 'a');
  const shell = start(['bash', '-c', PRELUDE + script], {
    cwd,
    env: { PROJECT: root, PATH: `${join(cwd, 'build')}:${process.env.PATH}` },
    stdio: ['ignore', output, output],
    detached: true,
    timeout: 300_000,
  });
  const [status] = await once(shell, 'exit');
  try {
    process.kill(-shell.pid, 'SIGKILL');
  } catch {
    // The page left nothing running.
  }
  return { status, output: readFileSync(log, 'utf8') };
}

// The words after `heapprof` in each simple command of a script.
function invocationsIn(script) {
  const bare = script.replaceAll('\\\n', ' ').replace(/'[^'\n]*'|"[^"\n]*"/g, 'quoted').replace(/(^|\s)#.*/g, '');
  return bare.split(/[\n|;&()<>]/).flatMap((simple) => {
    const words = simple.trim().split(/\s+/);
    const at = words.findIndex((word) => /^(\S*(build|bin)\/|ExecStart=)?heapprof$/.test(word));
    return at >= 0 && at + 1 < words.length ? [words.slice(at + 1)] : [];
  });
}

function faultIn([name, ...words]) {
  if (['help', '--help', '--version', 'COMMAND'].includes(name)) return null;
  const command = commands.find((known) => known.name === name);
  if (!command) return `there is no command ${name}`;
  for (let word; (word = words.shift()) && word !== '--'; ) {
    if (/^-./.test(word)) {
      const option = command.options.find((known) => [`--${known.name}`, `-${known.letter}`].includes(word.split('=')[0]));
      if (!option) return `${name} has no option ${word}`;
      if (option.argument && !word.includes('=') && !words.shift()) return `${name} ${word} lacks its value`;
    } else if (command.wrapsProgram) {
      break;
    }
  }
  return null;
}

const faultsIn = (script) => invocationsIn(script).map(faultIn).filter(Boolean);

function anchorsOf(page) {
  const headings = read(page).replace(FENCE, '').match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) => heading.toLowerCase().replace(/[^\p{L}\p{N} _-]/gu, '').replaceAll(' ', '-'));
}

function brokenLinks(page) {
  const prose = read(page).replace(FENCE, '').replace(/`[^`\n]*`/g, '');
  const links = prose.match(/(?<=\]\(|\b(?:src|href|srcset)=")[^)"\s]+/g) ?? [];
  return links.filter((link) => !/^\w+:/.test(link)).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), decodeURI(path)) : page;
    return !existsSync(join(root, target)) || (anchor && target.endsWith('.md') && !anchorsOf(target).includes(anchor));
  });
}

test('the checks of a page notice what is wrong', async () => {
  assert.deepEqual(faultsIn('mpirun -n 2 heapprof run -o x ./app --own | heapprof top - --at -10m # heapprof no'), []);
  assert.deepEqual(faultsIn('heapprof tpo a\nA=1 build/heapprof top a \\\n --jsno'), ['there is no command tpo', 'top has no option --jsno']);
  assert.equal((await runBlocks('heapprof top missing\ntrue')).status, 2);
  assert.equal((await runBlocks('make no-such-target\ntrue')).status, 1);
});

for (const page of pages.filter((name) => blocks(name, 'sh').length > 0)) {
  test(`the commands of ${page} run`, async () => {
    const { status, output } = await runBlocks(blocks(page, 'sh').join('\n'));
    assert.equal(status, 0, output.slice(-3000));
  });
}

test('the commands that cannot be run here name real commands and options', () => {
  const faults = pages.flatMap((page) => blocks(page, 'shell').flatMap(faultsIn).map((fault) => `${page}: ${fault}`));
  assert.deepEqual(faults, []);
});

test('links and images lead to files and headings that exist', () => {
  assert.deepEqual(pages.flatMap((page) => brokenLinks(page).map((link) => `${page}: ${link}`)), []);
});

test('the reference says what the option tables say', () => {
  const current = mustRun([manual, 'reference'], { input: read('docs/reference.md') }).stdout;
  assert.ok(current === read('docs/reference.md'), 'docs/reference.md is out of date: run `make reference`');
});

test('the reference names exactly the HEAPPROF_ variables that the code does', () => {
  const inCode = mustRun(['grep', '-rhoP', '"\\KHEAPPROF_\\w+(?=["=])', 'preload', 'report', 'gate'], { cwd: root }).stdout;
  const names = (text) => [...new Set(text.match(/HEAPPROF_\w+/g))].sort();
  assert.deepEqual(names(read('docs/reference.md').match(/^## Variables[^]*?^## heapprof/m)[0]), names(inCode));
});
