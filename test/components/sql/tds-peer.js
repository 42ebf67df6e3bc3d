// Enough of a TDS server for the real driver to log in, and then answers from a script. It runs no SQL.

import { once } from 'node:events';
import { createServer } from 'node:net';

const [SQL_BATCH, RPC, REPLY, BULK_LOAD, LOGIN, PRELOGIN] = [0x01, 0x03, 0x04, 0x07, 0x10, 0x12];

export const hex = (text) => Buffer.from(text.replace(/\s/g, ''), 'hex');
const short = (value) => Buffer.of(value & 255, value >> 8);
export const wide = (text) => Buffer.from(text, 'utf16le');
const name = (text) => Buffer.concat([Buffer.of(text.length), wide(text)]);
const sized = (token, ...parts) => Buffer.concat([Buffer.of(token), short(Buffer.concat(parts).length), ...parts]);

/** Latin1_General, which is code page 1252. */
export const COLLATION = '09 04 d0 00 34';
export const DONE = hex('fd 0000 0000 0000000000000000');

/** The token that describes columns, each given as its name and the bytes of its type. */
export function metadata(columns) {
  const described = Object.entries(columns).flatMap(([column, type]) => [
    hex('00000000 0100'),
    hex(type),
    name(column),
  ]);
  return Buffer.concat([Buffer.of(0x81), short(Object.keys(columns).length), ...described]);
}

export const failure = (number, message) =>
  Buffer.concat([
    sized(
      0xaa,
      short(number),
      hex('0000 01 10'),
      short(message.length),
      wide(message),
      name(''),
      name(''),
      hex('01000000'),
    ),
    hex('fd 0200 0000 0000000000000000'),
  ]);

/** A result of some objects, whose values are strings, small integers or null. */
export function result(objects) {
  const names = Object.keys(objects[0] ?? { none: 0 });
  const isNumber = (column) => objects.some((object) => typeof object[column] === 'number');
  const cell = (column, value) => {
    if (value === null) return hex(isNumber(column) ? '00' : 'ffff');
    return isNumber(column)
      ? Buffer.concat([Buffer.of(2), short(value)])
      : Buffer.concat([short(2 * value.length), wide(value)]);
  };
  const types = Object.fromEntries(
    names.map((column) => [column, isNumber(column) ? '26 02' : `e7 401f ${COLLATION}`]),
  );
  const rows = objects.flatMap((object) => [Buffer.of(0xd1), ...names.map((column) => cell(column, object[column]))]);
  return Buffer.concat([metadata(types), ...rows, DONE]);
}

const NO_ENCRYPTION = hex('00 000b 0006  01 0011 0001  ff  100003e80000 02');
const WELCOME = Buffer.concat([
  sized(0xe3, hex(`07 05 ${COLLATION} 00`)),
  sized(0xad, hex('01 74000004'), name('peer'), hex('100003e8')),
  DONE,
]);

/** `answer` gets the text of each request, and returns its reply if that is more than "done". */
export async function startPeer(answer, packetBytes = 4088) {
  const peer = { logins: [], requests: [], loads: [] };
  const replyTo = (type, body) => {
    if (type === PRELOGIN) return NO_ENCRYPTION;
    if (type === LOGIN) return peer.logins.push(body) && WELCOME;
    if (type === BULK_LOAD) peer.loads.push(body);
    if (type !== SQL_BATCH && type !== RPC) return DONE;
    // The text of a call begins on an odd byte.
    const text =
      body.toString('utf16le', body.readUInt32LE(0) + (type === RPC ? 1 : 0)) +
      (type === RPC ? body.toString('utf16le') : '');
    peer.requests.push(text);
    return answer(text) ?? DONE;
  };
  const server = createServer((socket) => {
    let unread = Buffer.alloc(0);
    const bodies = [];
    socket
      .setNoDelay()
      .on('error', () => {})
      .on('data', (chunk) => {
        unread = Buffer.concat([unread, chunk]);
        for (
          ;
          unread.length >= 8 && unread.length >= unread.readUInt16BE(2);
          unread = unread.subarray(unread.readUInt16BE(2))
        ) {
          bodies.push(unread.subarray(8, unread.readUInt16BE(2)));
          if (!(unread[1] & 1)) continue;
          const reply = replyTo(unread[0], Buffer.concat(bodies.splice(0)));
          for (let at = 0; at < reply.length; at += packetBytes) {
            const part = reply.subarray(at, at + packetBytes);
            socket.write(
              Buffer.concat([
                Buffer.of(
                  REPLY,
                  +(at + packetBytes >= reply.length),
                  (part.length + 8) >> 8,
                  (part.length + 8) & 255,
                  0,
                  0,
                  0,
                  0,
                ),
                part,
              ]),
            );
          }
        }
      });
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const { port } = server.address();
  return Object.assign(peer, { port, url: `mssql://user:secret@127.0.0.1:${port}/db?encrypt=false` });
}
