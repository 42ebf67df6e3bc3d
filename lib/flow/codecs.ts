// Maps encoding labels to the codecs of iconv-lite, which is loaded on first use.

import { createRequire } from 'node:module';

type Iconv = typeof import('iconv-lite').default;

export interface Decoder {
  write(chunk: Buffer): string;
  end(): string | undefined;
}

/**
 * iconv-lite follows browsers, which read these labels as other encodings: ISO-8859-1 and ASCII as windows-1252, for
 * example. That would change characters, and accept bytes that the named encoding lacks.
 */
const EXACT_CODECS = new Map(
  Object.entries({
    ascii: 'cp20127',
    binary: 'cp28591',
    iso88591: 'cp28591',
    iso88599: 'cp28599',
    iso885911: 'cp28601',
    tis620: 'stricttis620',
    koi8u: 'cp21866',
    macintosh: 'macroman',
    chinese: 'gb18030',
    gb2312: 'cp936',
    gb231280: 'cp936',
    csgb2312: 'cp936',
    csiso58gb231280: 'cp936',
  }),
);

let iconv: Iconv | undefined;

export function loadIconv(): Iconv {
  if (iconv) return iconv;
  iconv = createRequire(import.meta.url)('iconv-lite').default as Iconv;
  // TIS-620 is ISO-8859-11 without the bytes 0x80 to 0xA0.
  const thaiBytes = Uint8Array.from({ length: 0xff - 0xa0 }, (_, index) => 0xa1 + index);
  iconv.addEncoding({
    stricttis620: { type: '_sbcs', chars: iconv.decode(thaiBytes, 'cp28601').padStart(128, '\ufffd') },
  });
  return iconv;
}

/** Returns the canonical name of the codec for `label`, such as "utf16le" for "UCS-2", or undefined if there is none. */
export function resolveCodec(label: string): string | undefined {
  const { encodings } = loadIconv();
  const name = label.toLowerCase().replace(/:\d{4}$|[^0-9a-z]/g, '');
  const definition = EXACT_CODECS.get(name) ?? encodings?.[name];
  if (typeof definition === 'string') return resolveCodec(definition);
  return definition && name !== 'hex' && name !== 'base64' ? name : undefined;
}

/** Keeps unpaired surrogates, which iconv-lite would make indistinguishable from a U+FFFD in the text. */
function createUtf16Decoder(codec: string): Decoder {
  let isBigEndian = codec === 'utf16' ? undefined : codec === 'utf16be';
  let oddByte = Buffer.alloc(0);
  return {
    write(chunk) {
      const bytes = Buffer.concat([oddByte, chunk]);
      const units = bytes.subarray(0, bytes.length & ~1);
      oddByte = bytes.subarray(units.length);
      // The label "utf-16" names no byte order. With no byte-order mark, the first ASCII character gives it.
      if (units.length > 0) isBigEndian ??= units.indexOf(0) % 2 === 0;
      return (isBigEndian ? units.swap16() : units).toString('utf16le');
    },
    end: () => (oddByte.length > 0 ? '\ud800' : ''),
  };
}

/** Returns a streaming decoder, and the pattern that matches its output for invalid bytes. */
export function createDecoder(codec: string): { decoder: Decoder; invalidPattern: RegExp } {
  return codec.startsWith('utf16')
    ? { decoder: createUtf16Decoder(codec), invalidPattern: /\p{Surrogate}/u }
    : { decoder: loadIconv().getDecoder(codec), invalidPattern: /[\ufffd\p{Surrogate}]/u };
}

/** Without `encodeLegacyChars`, Big5 and EUC-JP cannot write thousands of the characters that they read. */
export const encodeText = (text: string, codec: string): Buffer =>
  loadIconv().encode(text, codec, { addBOM: false, encodeLegacyChars: true });
