// The command's option tables, as data.
import { join } from 'node:path';
import { mustRun, root } from './harness.mjs';

export const manual = join(root, 'build/manual');

// [{ name, usage, examples, readsInputs, wrapsProgram, options }], where an option has the fields of
// struct option_spec.
export const readCommands = () => JSON.parse(mustRun([manual, 'json']).stdout);
