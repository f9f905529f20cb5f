// Compiles TypeScript in memory, as ts-node does, for a target that has no async functions.
const { readFileSync } = require('node:fs');
const typescript = require('typescript');

const compilerOptions = { target: 'es2016', module: 'commonjs', inlineSourceMap: !process.env.NO_MAP, inlineSources: true };

require.extensions['.ts'] = (module, fileName) => {
  const { outputText } = typescript.transpileModule(readFileSync(fileName, 'utf8'), { fileName, compilerOptions });
  module._compile(outputText, fileName);
};
