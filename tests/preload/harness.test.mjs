// What the other suites rely on.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, run, scratch } from '../support/harness.mjs';

test('a program that a failed test leaves running is ended, and one that the suite shares is not', () => {
  const suite = join(scratch(), 'failing.test.mjs');
  writeFileSync(suite, `
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { start } from ${JSON.stringify(join(root, 'tests/support/harness.mjs'))};
    const shared = start(['cat']);
    let left;
    test('fails', () => {
      left = start(['sh', '-c', 'exec 3<&0; cat <&3 & wait']);
      assert.fail();
    });
    test('follows', async () => {
      assert.equal((await left.ended).signal, 'SIGKILL');
      shared.stdin.end();
      assert.equal((await shared.ended).status, 0);
    });`);
  const { status, stdout } = run([process.execPath, '--test-reporter=tap', suite]);
  assert.equal(status, 1);
  assert.match(stdout, /^not ok 1 - fails[^]*^ok 2 - follows/m);
});
