// `run --lost` beside valgrind and LeakSanitizer: the bytes that each calls lost, and its time.
import { command, heapprofJson, mustRun, scratch } from '../../tests/support/harness.mjs';
import { valgrindLost } from '../../tests/support/holders.mjs';

// valgrind may take a number for a pointer into perl's largest lost block, and call it possibly lost.
const PROGRAMS = [
  ['sort', '/etc/passwd'],
  ['tar', 'cf', '/dev/null', '/usr/include'],
  ['perl', '-e', 'my %seen = map { ("key $_" => [$_]) } 1 .. 200000'],
  ['sqlite3', ':memory:', 'select count(distinct hex(randomblob(16))) from generate_series(1, 200000)'],
  ['git', '--version'],
];

/** @param {() => unknown} work */
function seconds(work) {
  const start = performance.now();
  work();
  return `${((performance.now() - start) / 1000).toFixed(2)} s`;
}

/** @param {string[]} argv */
function row(argv) {
  const folder = scratch();
  let valgrind, report = '';
  const times = {
    plain: seconds(() => mustRun(argv)),
    heapprof: seconds(() => mustRun([command, 'run', '--lost', '-o', folder, '--', ...argv])),
    valgrind: seconds(() => (valgrind = valgrindLost(argv))),
    // Into a file, since sort and tar close stderr before it reports. gcc 12's own liblsan crashes
    // when it is preloaded into the others, so this is the one inside AddressSanitizer.
    sanitizer: seconds(() => {
      const logs = scratch();
      mustRun(argv, { env: { LD_PRELOAD: 'libasan.so.8', ASAN_OPTIONS: `log_path=${logs}/log:exitcode=0` } });
      report = mustRun(['find', logs, '-type', 'f', '-exec', 'cat', '{}', '+']).stdout;
    }),
  };
  return {
    program: argv[0],
    plain: times.plain,
    heapprof: `${heapprofJson(['leaks', folder]).lost} B in ${times.heapprof}`,
    valgrind: `${valgrind} B in ${times.valgrind}`,
    LeakSanitizer: `${report.match(/(\d+) byte\(s\) leaked/)?.[1] ?? 0} B in ${times.sanitizer}`,
  };
}

export default async function lostSuite() {
  return PROGRAMS.map(row);
}
