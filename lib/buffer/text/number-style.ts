import { quoted, UsageError } from '../../errors.js';
import { NUMBER_PATTERN } from '../decimal.js';

/** How a locale writes numbers. */
export interface NumberStyle {
  point: string;
  /** The number as programs write it, or the text unchanged if it is not in this style. */
  normalise(text: string): string;
}

const ISO: NumberStyle = { point: '.', normalise: (text) => text };
const styles = new Map<string, NumberStyle>();

/** Refuses a locale that Node does not know, for which Intl would quietly use the machine's own. */
export function checkLocale(locale: string): string {
  try {
    if (Intl.NumberFormat.supportedLocalesOf(locale).length > 0) return locale;
  } catch {
    // A malformed tag is as unknown as any other.
  }
  throw new UsageError(`There is no locale ${quoted(locale)}. Give a language tag such as en-US or de-DE.`);
}

export function numberStyle(locale: string | undefined): NumberStyle {
  if (locale === undefined) return ISO;
  let style = styles.get(locale);
  if (!style) {
    style = styleOf(locale);
    styles.set(locale, style);
  }
  return style;
}

function styleOf(locale: string): NumberStyle {
  const parts = new Intl.NumberFormat(checkLocale(locale), { numberingSystem: 'latn' }).formatToParts(123456789.5);
  const part = (type: string) => parts.find((found) => found.type === type)?.value ?? '';
  const point = part('decimal');
  // People type a plain space or apostrophe where the locale has a typographic one.
  const mark = /\s/.test(part('group')) ? '\\s' : /['’]/.test(part('group')) ? "'’" : part('group');
  const inner = parts.filter((found) => found.type === 'integer').at(-2)?.value.length === 2 ? '2,3' : '3';
  // Groups are checked, so that 1,5 is never read as fifteen.
  const grouped = `[1-9]\\d{0,2}(?:[${mark}]\\d{${inner}})*[${mark}]\\d{3}`;
  const pattern = new RegExp(`^([+−-]?)(${grouped}|\\d*)(?:[${point}](\\d*))?(e[+-]?\\d+)?$`, 'i');
  return {
    point,
    normalise(text) {
      const match = pattern.exec(text);
      if (!match) return text;
      const [, sign, whole, fraction, exponent = ''] = match;
      return `${sign.replace('−', '-')}${whole.replace(/\D/g, '')}${fraction ? `.${fraction}` : ''}${exponent}`;
    },
  };
}

/** Whether some locale might read the text as a number. */
export function looksLikeNumber(text: string): boolean {
  return NUMBER_PATTERN.test(text) || /^[+−-]?\d+(?:[.,'’\s]\d{2,3})*(?:[.,]\d+)?$/.test(text);
}
