import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build/', '**/node_modules/'] },
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' } },
  { files: ['report/web/**'], languageOptions: { globals: globals.browser } },
  { ignores: ['report/web/**'], languageOptions: { globals: globals.node } },
  // Functions given to page.evaluate run in the browser.
  { files: ['tests/web/**', 'bench/**'], languageOptions: { globals: globals.browser } },
];
