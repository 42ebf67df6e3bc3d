import assert from 'node:assert/strict';
import { definePackage, runProcess, sendMail } from 'millrace';
import { test } from 'uvu';
import { withMailServer } from './mail-server.js';

const node = (code, options) => runProcess(process.execPath, ['-e', code, 'secret'], options);

test('a process gets its input, and its exit code decides', async () => {
  assert.deepEqual(await node('process.stdin.pipe(process.stdout)', { input: 'é' }), {
    code: 0,
    stdout: 'é',
    stderr: '',
  });
  await assert.rejects(
    node('console.error("why"); process.exit(3)'),
    ({ message }) => message.endsWith('ended with code 3. why') && !message.includes('secret'),
  );
  assert.equal((await node('process.exit(3)', { successCode: null })).code, 3);
  await assert.rejects(runProcess('no-such-program'), /could not be run \(ENOENT\)/);
});

test("a task's timeout ends its process", async () => {
  const waits = definePackage({}, ({ task }) =>
    task('wait', { timeout: 100 }, () => node('setInterval(() => {}, 1000)')),
  );
  await assert.rejects(waits.run(), /100 ms/);
});

test('a refused address is an error, and a password is not sent in the clear', () =>
  withMailServer(async (url, received) => {
    const mail = { from: 'etl@example.com', to: 'a@example.com, nobody@example.com', text: 'hello' };
    await assert.rejects(sendMail(url, mail), /refused nobody@example.com/);
    received.length = 0;
    await assert.rejects(
      sendMail(url.replace('//', '//me:hunter2@'), mail),
      ({ message }) => /was not sent/.test(message) && !message.includes('hunter2'),
    );
    assert.deepEqual(
      received.filter((line) => /AUTH|MAIL/.test(line)),
      [],
    );
    assert.throws(() => sendMail('example.com', mail), /smtp:\/\/host:port/);
  }));

test.run();
