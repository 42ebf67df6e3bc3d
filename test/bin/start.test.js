import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'uvu';
import { folder, millrace } from '../support.js';

test('compiled code is cached in the cache directory, and the command runs if that cannot be written', () => {
  const [path, temporary] = [folder({ file: '' }), folder()];
  const { NODE_COMPILE_CACHE, NODE_DISABLE_COMPILE_CACHE, ...env } = process.env;
  for (const cacheDirectory of [path('cache'), path('cache'), path('file')]) {
    const { status, stdout, stderr } = millrace(['eval', '1 + 2'], {
      env: { ...env, NODE_V8_COVERAGE: '', XDG_CACHE_HOME: cacheDirectory, TMPDIR: temporary() },
    });
    assert.deepEqual([status, stdout, stderr], [0, '3\n', '']);
  }
  assert.ok(readdirSync(path('cache/millrace'), { recursive: true }).length > 1);
  assert.deepEqual(readdirSync(temporary()), []);
});

test.run();
