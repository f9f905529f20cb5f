// Distinct folded stacks, 12 to 41 frames deep, through a random call graph of 5,000 functions.
export function manyStacks(count) {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const stacks = new Set();
  while (stacks.size < count) {
    const frames = ['main'];
    for (let depth = 11 + Math.floor(30 * random()), at = 0; depth > 0; depth--) {
      at = (at * 31 + 1 + Math.floor(8 * random() ** 6)) % 5000;
      frames.push(`module${at % 97}::function${at}`);
    }
    stacks.add(frames.join(';'));
  }
  const values = Array.from(stacks, () => Math.ceil(4096 / (random() + 0.001)));
  return { text: Array.from(stacks, (stack, i) => `${stack} ${values[i]}\n`).join(''), total: values.reduce((a, b) => a + b) };
}
