// Real programs with work to do. `scale` 1 takes about half a second.
import { join } from 'node:path';
import { mustRun, root, scratch } from '../tests/support/harness.mjs';

/** @param {number} scale */
function compiler(scale) {
  const source = join(scratch(), 'source.i');
  const file = scale < 1 ? 'preload/track/ranges.c' : 'preload/stack/cfi.c';
  mustRun(['cc', '-E', '-D_GNU_SOURCE', `-I${root}`, join(root, file), '-o', source]);
  return [mustRun(['cc', '-print-prog-name=cc1']).stdout.trim(), '-quiet', '-fpreprocessed', '-O3', '-g', source, '-o', '/dev/null'];
}

/** @type {Record<string, (scale: number) => string[]>} */
export const workloads = {
  sqlite3: (scale) => [
    'sqlite3',
    ':memory:',
    `create table t as select value v, hex(value * 7919) h from generate_series(1, ${300000 * scale});
     create index i on t(h);
     select count(*), max(length(g)) from (select group_concat(h) g from t group by v % 1000);`,
  ],
  perl: (scale) => [
    'perl',
    '-e',
    `my %h; $h{"key$_"} = [split //, $_] for 1..${150000 * scale};
     my $n; $n += length join ",", @{$h{$_}} for sort keys %h; print $n`,
  ],
  gcc: compiler,
};
