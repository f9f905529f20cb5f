import { test } from 'node:test';
import { compile } from '../support/harness.mjs';
import { assertNamedInEveryVerdict, unseenProgram } from '../support/unseen_suite.mjs';

test('a runtime whose heap is not seen is named in every verdict, and no gate passes', () =>
  assertNamedInEveryVerdict('Ruby', [compile(unseenProgram('like_ruby.c'), ['-rdynamic'])]));
