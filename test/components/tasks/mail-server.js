import { once } from 'node:events';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';

/** Does some work with the URL of a scripted SMTP server, and the lines that it gets. It refuses nobody@. */
export async function withMailServer(work) {
  const received = [];
  const server = createServer((socket) => {
    let inBody = false;
    socket.on('error', () => {}).write('220 ready\r\n');
    createInterface({ input: socket, crlfDelay: Number.POSITIVE_INFINITY }).on('line', (line) => {
      received.push(line);
      if (inBody && line !== '.') return;
      inBody = line === 'DATA';
      socket.write(inBody ? '354 go on\r\n' : /nobody@|STARTTLS/.test(line) ? '550 no\r\n' : '250 ok\r\n');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  await work(`smtp://127.0.0.1:${server.address().port}`, received).finally(() => server.close());
}
