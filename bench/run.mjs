// Runs the suites of bench/suites/ and prints their figures as Markdown tables.
// Usage: node bench/run.mjs [SUITE...]
// A suite's default export returns rows: objects whose keys are the table's columns.
import { readdirSync, readFileSync } from 'node:fs';
import { cpus, loadavg, release } from 'node:os';

const available = readdirSync(new URL('suites', import.meta.url)).map((name) => name.replace(/\.mjs$/, ''));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : available;
const unknown = chosen.filter((name) => !available.includes(name));
if (unknown.length > 0) {
  console.error(`There is no suite ${unknown.join(', ')}. The suites are: ${available.join(', ')}.`);
  process.exit(2);
}

/** @param {Record<string, string>[]} rows */
function table(rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = [columns, columns.map(() => '---'), ...rows.map((row) => columns.map((column) => row[column] ?? ''))];
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

const system = readFileSync('/etc/os-release', 'utf8').match(/PRETTY_NAME="(.*)"/)?.[1];
console.log(`${cpus().length} x ${cpus()[0].model}, ${system}, Linux ${release()}, load ${loadavg()[0].toFixed(1)}`);
for (const name of chosen) {
  const suite = await import(`./suites/${name}.mjs`);
  console.log(`\n## ${name}\n\n${table(await suite.default())}`);
}
