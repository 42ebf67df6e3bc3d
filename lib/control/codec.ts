// Values as the text of a checkpoint. Unlike JSON, devalue keeps bigints, dates, bytes, maps and undefined.

import type { Secrets } from '../secrets.js';

export type Codec = Awaited<ReturnType<typeof loadCodec>>;

const LONGEST_KEY = 200;

export async function loadCodec(secrets: Secrets) {
  const [{ parse, stringify }, { hash }] = await Promise.all([import('devalue'), import('node:crypto')]);
  const bytes = { Buffer: (value: unknown) => Buffer.isBuffer(value) && [value.toString('base64')] };
  const isSecret = (value: unknown) =>
    (typeof value === 'string' || value instanceof URL) && secrets.hide(String(value)) !== String(value);

  /** It leaves secrets out, which could be guessed from it and which may change between runs. */
  function digest(value: unknown): string {
    const text = stringify(value, { ...bytes, Hidden: (part) => isSecret(part) && [...secrets.hide(String(part))] });
    return hash('sha256', text).slice(0, 24);
  }

  return {
    digest,

    /** A value's own text if that is short and safe, else its digest. Nothing if it is not plain data. */
    key(value: unknown): string | undefined {
      if (typeof value === 'number') return String(value);
      if (typeof value === 'string' && value.length <= LONGEST_KEY && !isSecret(value)) return `"${value}"`;
      try {
        return digest(value);
      } catch {
        return undefined;
      }
    },

    encode(value: unknown): { result?: string; lost?: string } {
      if (value === undefined) return {};
      let holdsSecret = false;
      const noteSecret = (part: unknown) => {
        holdsSecret ||= isSecret(part);
      };
      try {
        const result = stringify(value, { ...bytes, noteSecret });
        // The keys of objects are not shown to noteSecret.
        return holdsSecret || isSecret(result) ? { lost: 'it holds a secret' } : { result };
      } catch {
        return { lost: 'it is not plain data' };
      }
    },

    decode: (text?: string): unknown =>
      text === undefined ? undefined : parse(text, { Buffer: ([base64]) => Buffer.from(base64, 'base64') }),
  };
}
