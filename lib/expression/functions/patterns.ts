import { type NumberColumn, type TextColumn, TextWriter } from '../../buffer/columns/index.js';
import { columnValues } from '../../buffer/row-objects.js';
import { scratch } from '../../buffer/scratch.js';
import { allRows, type Selection } from '../../buffer/selection.js';
import { BOOLEAN, STRING } from '../../buffer/types.js';
import { messageOf } from '../../errors.js';
import { runInterruptibly, tryWithTimeLimit } from '../../flow/time-limit.js';
import type { Checker } from '../checker.js';
import { repeated, type Term } from '../term.js';
import type { FunctionDefinition } from './define.js';

/** JavaScript's syntax, by code point. A leading `(?i)` ignores case, as in .NET. */
function patternOf(checker: Checker, term: Term, flags: string): RegExp {
  const [, modes = '', source] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(checker.fixedText(term, 'The pattern')) as string[];
  try {
    // By code point, an escape before a mark that needs none is refused, though other dialects allow it.
    const tolerant = source.replace(/\\(.)/gs, (whole, character) =>
      /[-!"#%&',:;<=>@_`~ ]/.test(character) ? `\\x${character.charCodeAt(0).toString(16)}` : whole,
    );
    return new RegExp(tolerant, `u${flags}${[...new Set(modes)].join('')}`);
  } catch (error) {
    throw checker.error(term.at, `${messageOf(error)}. In a string, write each backslash twice: "\\\\d+".`);
  }
}

/** Small batches of strings die young, which is what makes them cheap. */
const BATCH_ROWS = 1024;

function inBatches(column: TextColumn, all: Selection, work: (texts: string[], rows: Selection) => void): void {
  if (all.length === 0) return;
  runInterruptibly(() => {
    for (let first = 0; first < all.length; first += BATCH_ROWS) {
      const rows = all.subarray(first, first + BATCH_ROWS);
      work(columnValues(column, rows) as string[], rows);
    }
  });
}

/** A constant term is evaluated during type checking, which nothing can interrupt, so a slow one waits for the rows. */
function deferIfSlow(term: Term): Term {
  const evaluateOnce = () => scratch.scope(() => term.evaluate({ size: 1, report() {} }, allRows(1)));
  return !term.constant || tryWithTimeLimit(evaluateOnce) ? term : { ...repeated(term), constant: false };
}

export const PATTERN_FUNCTIONS: FunctionDefinition[] = [
  {
    signature: 'REGEXMATCH(text, pattern)',
    description:
      "Whether a regular expression matches anywhere. The pattern is constant, in JavaScript's syntax; a leading `(?i)` ignores case.",
    takes: ['string', 'string'],
    result: 'boolean',
    compile(checker, at, [text, source]) {
      const pattern = patternOf(checker, source, '');
      const term = checker.strict<NumberColumn, [TextColumn]>(BOOLEAN, at, [text], ({ out, rows: all }, column) =>
        inBatches(column, all, (texts, rows) => {
          for (let k = 0; k < rows.length; k++) out.values[rows[k]] = pattern.test(texts[k]) ? 1 : 0;
        }),
      );
      return deferIfSlow(term);
    },
  },
  {
    signature: 'REGEXREPLACE(text, pattern, replacement)',
    description:
      'The text with every match replaced. In the replacement, `$1` is the first group and `$$` a dollar sign.',
    takes: ['string', 'string', 'string'],
    result: 'string',
    compile(checker, at, [text, source, replacement]) {
      const pattern = patternOf(checker, source, 'g');
      const fixed = replacement.constant ? checker.valueOf(replacement) : undefined;
      const term = checker.strict<TextColumn, [TextColumn, TextColumn]>(
        STRING,
        at,
        [text, replacement],
        ({ out, rows: all }, column, replacements) => {
          const writer = new TextWriter(out);
          inBatches(column, all, (texts, rows) => {
            for (let k = 0; k < rows.length; k++) {
              const row = rows[k];
              const replaced = texts[k].replace(pattern, (fixed ?? replacements.get(row)) as string);
              if (replaced !== texts[k]) writer.write(row, replaced);
              else {
                out.starts[row] = column.starts[row];
                out.ends[row] = column.ends[row];
              }
            }
          });
        },
      );
      return deferIfSlow(term);
    },
  },
];
