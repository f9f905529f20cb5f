// V8's own snapshots, and what they say when they are read in the plainest way.
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { until } from './harness.mjs';

export const ON_SIGNAL = '--heapsnapshot-signal=SIGUSR2';

// For a process that was started in `folder`, with ON_SIGNAL.
export function takeSnapshot(child, folder) {
  child.kill('SIGUSR2');
  return until('a whole snapshot', () => {
    const name = readdirSync(folder).find((entry) => entry.endsWith('.heapsnapshot'));
    return name && readFileSync(join(folder, name), 'latin1').endsWith('"]}') && join(folder, name);
  });
}

// The bytes that the roots no longer reach without the largest object in a variable of this name.
export function retainedBy(path, variable) {
  const { snapshot: { meta }, nodes, edges, strings } = JSON.parse(readFileSync(path, 'utf8'));
  const width = meta.node_fields.length;
  const [size, edgeCount] = ['self_size', 'edge_count'].map((field) => meta.node_fields.indexOf(field));
  const [weak, context] = ['weak', 'context'].map((type) => meta.edge_types[0].indexOf(type));
  const firstEdges = [0];
  for (let at = 0; at < nodes.length; at += width) firstEdges.push(firstEdges.at(-1) + 3 * nodes[at + edgeCount]);

  function reachedWithout(removed) {
    const seen = new Uint8Array(nodes.length / width);
    seen[0] = seen[removed] = 1;
    let bytes = 0;
    for (const work = [0]; work.length > 0;) {
      const node = work.pop();
      bytes += nodes[node * width + size];
      for (let at = firstEdges[node]; at < firstEdges[node + 1]; at += 3) {
        const target = edges[at + 2] / width;
        if (edges[at] === weak || seen[target]) continue;
        seen[target] = 1;
        work.push(target);
      }
    }
    return bytes;
  }

  const targets = new Set();
  for (let at = 0; at < edges.length; at += 3) {
    if (edges[at] === context && strings[edges[at + 1]] === variable) targets.add(edges[at + 2] / width);
  }
  return reachedWithout(0) - Math.min(...[...targets].map(reachedWithout));
}
