import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { mustRun, root, run, scratch } from '../support/harness.mjs';
import { readCommands } from '../support/help.mjs';
import { assertProfiles, makeHere } from '../support/installed.mjs';

const commands = readCommands();
const filesIn = (folder) => mustRun(['find', folder, '!', '-type', 'd', '-printf', '%m %P\n']).stdout.split('\n').filter(Boolean).sort();
const prefix = join(scratch(), "Ann's own tools");
makeHere('install', `PREFIX=${prefix}`);

test('a staged install holds every part, whatever the umask, and uninstall takes only those away', () => {
  const stage = join(scratch(), 'a stage');
  const staged = join(stage, 'opt/heap prof');
  const settings = [`DESTDIR=${stage}`, 'PREFIX=/opt/heap prof'];
  const umask = process.umask(0o077);
  makeHere('install', ...settings);
  process.umask(umask);
  const data = [
    'include/heapprof.h', 'lib/libheapprof.so', 'lib/libheapprof-gate.so', 'lib/pkgconfig/heapprof.pc',
    'share/bash-completion/completions/heapprof', 'share/fish/vendor_completions.d/heapprof.fish',
    'share/zsh/site-functions/_heapprof', 'share/man/man1/heapprof.1', 'share/man/man7/libheapprof.7',
    ...commands.map(({ name }) => `share/man/man1/heapprof-${name}.1`),
  ];
  assert.deepEqual(filesIn(staged), ['755 bin/heapprof', ...data.map((path) => `644 ${path}`)].sort());
  assert.equal(run(['grep', '-rlF', stage.replace(/ .*/, ''), stage]).stdout, '', 'no file names the stage');

  writeFileSync(join(staged, 'lib/other'), '', { mode: 0o600 });
  makeHere('uninstall', ...settings);
  assert.deepEqual(filesIn(stage), ['600 opt/heap prof/lib/other']);
});

test('PREFIX=~/.local is in the home folder, though no shell expanded it', () => {
  const home = scratch();
  makeHere('install', 'PREFIX=~/.local', `HOME=${home}`);
  assert.ok(existsSync(join(home, '.local/bin/heapprof')));
});

test('the installed command finds its library under a prefix with spaces', () => {
  assertProfiles(join(prefix, 'bin/heapprof'));
});

test('the installed command finds its library in lib64 and in a multiarch folder', () => {
  for (const folder of ['lib64', 'lib/any-linux-gnu']) {
    const other = scratch();
    makeHere('install', `PREFIX=${other}`, `LIBDIR=${other}/${folder}`);
    const { stdout } = mustRun([join(other, 'bin/heapprof'), 'run', 'printenv', 'LD_PRELOAD'], { cwd: scratch() });
    assert.equal(stdout, `${other}/${folder}/libheapprof.so\n`);
  }
});

test('a program builds with the flags of pkg-config, and runs without the library', () => {
  const cwd = scratch();
  writeFileSync(join(cwd, 'app.c'), '#include <heapprof.h>\nint main(void) { heapprof_mark("ready"); }\n');
  const script = 'eval "cc app.c $(pkg-config --cflags --libs heapprof)" && ./a.out && pkg-config --modversion heapprof';
  const { stdout } = mustRun(['sh', '-c', script], { cwd, env: { PKG_CONFIG_PATH: join(prefix, 'lib/pkgconfig') } });
  assert.equal(`heapprof ${stdout}`, mustRun([join(prefix, 'bin/heapprof'), '--version']).stdout);
});

test('the man pages are well formed, and hold each option, example and variable', () => {
  function rendered(page) {
    const path = join(prefix, 'share/man', page);
    assert.equal(run(['mandoc', '-Tlint', '-Wwarning', path]).stdout, '');
    return mustRun(['sh', '-c', 'mandoc -Tascii -Owidth=999 "$1" | sed "s/.\\x08//g"', 'sh', path]).stdout;
  }
  const overview = rendered('man1/heapprof.1');
  for (const { name, usage, options, examples } of commands) {
    const page = rendered(`man1/heapprof-${name}.1`);
    const expected = [...usage.split('\n'), ...examples, ...options.flatMap((option) => [`--${option.name}`, option.help])];
    assert.deepEqual(expected.filter((text) => !page.includes(text.replaceAll('`', ''))), []);
    assert.ok(overview.includes(`heapprof-${name}(1)`));
  }
  const library = rendered('man7/libheapprof.7');
  const variables = readFileSync(join(root, 'preload/host/settings.c'), 'utf8').match(/HEAPPROF_\w+/g);
  assert.deepEqual(variables.filter((variable) => !library.includes(variable)), []);
});

// Each is what is typed, and the last word after one Tab.
const COMPLETIONS = [
  ['heapprof expl', 'explain'],
  ['heapprof help sna', 'snapshot'],
  ['heapprof leaks --supp', '--suppress'],
  ['heapprof top --met', '--metric'],
  ['heapprof top --metric alloc-', 'alloc-count'],
  ['heapprof top --metric=pe', '--metric=peak'],
  ['heapprof top --heap jav', 'java'],
  ['heapprof top --sort to', 'total'],
  ['heapprof live --sort gr', 'growth'],
  ['heapprof report -f sv', 'svg'],
  ['heapprof top --json app.', 'app.1.heapprof'],
  ['heapprof top --focus app.', 'app.'],
  ['heapprof run --allocator jem', 'jemalloc'],
  ['heapprof run -o pro', 'profiles'],
  ['heapprof run -o profiles cat app.', 'app.1.heapprof'],
  ['heapprof run -o profiles sha512s', 'sha512sum'],
];

// bash and zsh are typed at through a terminal, and Ctrl-T shows the line.
const TYPIST = `
zmodload zsh/zpty
zpty shell $1
zpty -w shell $2
zpty -r shell seen '*ready 42*'
for typed in \${@:3}; do
  zpty -wn shell "$typed"$'\\t\\x14'
  zpty -r shell seen '*<<*>>*'
  print -r -- \${\${seen##*<<}%%>>*}
done`;
const setUps = {
  bash: ['bash --norc -i', `. /usr/share/bash-completion/bash_completion; bind -x '"\\C-t": echo "<<$READLINE_LINE>>"; READLINE_LINE='`],
  zsh: ['zsh -f -i', 'fpath=($XDG_DATA_DIRS/zsh/site-functions $fpath); autoload compinit; compinit -u -D; bindkey -e; ' +
    'show() { print -r "<<$BUFFER>>"; BUFFER= }; zle -N show; bindkey ^T show'],
};

function completedLines(shell, typed, options) {
  if (shell === 'fish') {
    const script = 'for typed in $argv; set found (complete -C $typed | cut -f1); echo $typed $found[1]; end';
    return mustRun(['fish', '-c', script, ...typed], options).stdout;
  }
  const [program, setUp] = setUps[shell];
  return mustRun(['zsh', '-fc', TYPIST, 'zsh', program, `${setUp}; echo ready $((6 * 7))`, ...typed], options).stdout;
}

for (const shell of ['bash', 'zsh', 'fish']) {
  test(`${shell} completes commands, options, their values, files and programs`, () => {
    const cwd = scratch();
    const home = scratch();
    const plainPrefix = scratch();
    makeHere('install', `PREFIX=${plainPrefix}`);
    for (const name of ['app.1.heapprof', 'program.txt']) writeFileSync(join(cwd, name), '');
    mkdirSync(join(cwd, 'profiles'));
    const env = {
      HOME: home, XDG_CONFIG_HOME: home, XDG_DATA_HOME: home, TERM: 'xterm',
      XDG_DATA_DIRS: join(plainPrefix, 'share'), PATH: `${plainPrefix}/bin:/usr/bin:/bin`,
    };
    const lines = completedLines(shell, COMPLETIONS.map(([typed]) => typed), { cwd, env }).trimEnd().split('\n');
    const lastWords = lines.map((line) => line.trim().split(' ').at(-1).replace(/[=/]$/, ''));
    assert.deepEqual(lastWords, COMPLETIONS.map(([, word]) => word));
  });
}
