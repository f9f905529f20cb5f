// A clone, the tarball and the Debian package each give a heapprof that works with the sources gone.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { mustRun, root, scratch } from '../support/harness.mjs';
import { assertProfiles } from '../support/installed.mjs';

const make = (cwd, ...words) => mustRun(['make', `-j${availableParallelism()}`, 'LDCONFIG=true', ...words], { cwd, timeout: 1_200_000 });
const builtFile = (sources, suffix) => join(sources, 'build', readdirSync(join(sources, 'build')).find((name) => name.endsWith(suffix)));

function unpackedTarball(sources) {
  const folder = scratch();
  make(sources, 'dist');
  mustRun(['tar', '-xf', builtFile(sources, '.tar.gz'), '-C', folder]);
  return join(folder, readdirSync(folder)[0]);
}

// Of a new repository, so that it holds what is not committed yet, and works from a tarball too.
function clone() {
  const origin = unpackedTarball(root);
  const copy = join(scratch(), 'my clone');
  const git = (...words) => mustRun(['git', '-c', 'user.name=test', '-c', 'user.email=test@localhost', ...words], { cwd: origin });
  git('init');
  git('add', '.');
  git('commit', '--no-gpg-sign', '-m', 'All');
  git('clone', pathToFileURL(origin).href, copy);
  return copy;
}

test('a clone installs, stays clean, and is not needed afterwards', () => {
  const sources = clone();
  const prefix = scratch();
  make(sources, 'install', `PREFIX=${prefix}`);
  assert.equal(mustRun(['git', 'status', '--porcelain'], { cwd: sources }).stdout, '');
  rmSync(sources, { recursive: true });
  assertProfiles(join(prefix, 'bin/heapprof'));
});

test('the tarball installs and makes the same tarball and a Debian package, all without git', () => {
  const sources = unpackedTarball(root);
  const [prefix, system] = [scratch(), scratch()];
  assert.ok(!existsSync(join(sources, '.git')));
  make(sources, 'install', `PREFIX=${prefix}`);
  make(sources, 'deb', 'DEBFULLNAME=heapprof tests', 'DEBEMAIL=tests@example.org');
  mustRun(['lintian', '--fail-on', 'error,warning', builtFile(sources, '.deb')]);
  make(sources, 'dist');
  const listing = (folder) => mustRun(['tar', '-tf', builtFile(folder, '.tar.gz')]).stdout;
  assert.equal(listing(sources), listing(root));
  mustRun(['dpkg-deb', '--raw-extract', builtFile(sources, '.deb'), system]);
  rmSync(sources, { recursive: true });

  assertProfiles(join(prefix, 'bin/heapprof'));
  assertProfiles(join(system, 'usr/bin/heapprof'));
  const read = (path) => readFileSync(join(system, path), 'utf8');
  assert.match(read('DEBIAN/control'), /^Depends: libc6 \(>= .*libdw1/m);
  assert.match(read('DEBIAN/control'), /^Maintainer: heapprof tests <tests@example\.org>$/m);
  assert.match(read('DEBIAN/triggers'), /ldconfig/);
  assert.match(read('usr/share/doc/heapprof/copyright'), /The heapprof authors[^]*License: Zlib[^]*libiberty/);
  mustRun(['md5sum', '--check', 'DEBIAN/md5sums'], { cwd: system });
});
