// Two reports share one helper that hogs the JavaScript heap, and a cache holds native memory.
// Usage: heapprof run node examples/memory_hog.js
function createMemoryHog(rows) {
  const table = [];
  while (table.length < rows) table.push(new Array(1000).fill(table.length));
  return table;
}

function dailyReport() {
  return createMemoryHog(5_000).length;
}

function monthlyReport() {
  return createMemoryHog(20_000).length;
}

function loadThumbnails() {
  return Array.from({ length: 32 }, () => Buffer.alloc(1 << 20));
}

function main() {
  globalThis.thumbnails = loadThumbnails();
  console.log(`${dailyReport() + monthlyReport()} rows`);
}

main();
