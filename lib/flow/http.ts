// A server's request and response share one socket, which must stay open after a failure to carry the error status.

import type { IncomingMessage, ServerResponse } from 'node:http';
import { Readable, type Writable } from 'node:stream';

export function isServerRequest(stream: unknown): stream is IncomingMessage {
  return stream instanceof Readable && typeof (stream as { method?: unknown }).method === 'string';
}

export function isServerResponse(stream: unknown): stream is ServerResponse {
  return typeof (stream as Partial<ServerResponse> | undefined)?.writeHead === 'function';
}

/** Destroys a stream that is no longer read. A server's request is drained instead. */
export function destroyInput(stream: Readable): void {
  if (!isServerRequest(stream)) stream.destroy();
  else stream.removeAllListeners('readable').removeAllListeners('data').resume();
}

/**
 * Destroys the stream that a failed flow wrote to. A server's response with no headers sent stays open for its handler,
 * with status 500, so that a bare `end()` does not report an empty success.
 */
export function destroyOutput(stream: Writable, error: unknown): void {
  if (!isServerResponse(stream) || stream.headersSent) stream.destroy(error as Error);
  else if (stream.statusCode < 400) stream.statusCode = 500;
}
