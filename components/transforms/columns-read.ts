// Making a row's object costs more than most functions do, so a function that plainly uses few columns gets only those.

const NAME = String.raw`[\p{ID_Continue}$\u200c\u200d]+`;
// These stay text until they are needed, as making such patterns would slow the start of every thread.
/** An arrow function or a plain one, up to its first parameter: a name, or a pattern of nothing but names. */
const HEAD = String.raw`^(?:async\s+|async(?=\())?(?:(${NAME})\s*=>|(?:function(?:\s+${NAME})?\s*)?\(\s*(?:(${NAME})|\{([^{}]*)\})\s*[,)])`;
const PROPERTY = String.raw`^\s*(${NAME})\s*(?::\s*${NAME}\s*)?$`;
const WORD = String.raw`(${NAME})(?=(?:\.(${NAME}))?)`;
/** Each of these can reach a parameter without its name being seen. */
const HIDDEN_USE = /\b(?:eval|arguments)\b|\\u|\[native code\]/;

/**
 * The columns that a function can read of its first parameter. That is all of them, unless its text shows otherwise:
 * the parameter is taken apart at once, or each time that its name appears, a point and a column's name follow.
 */
export function columnsRead(work: (...parameters: never[]) => unknown, names: readonly string[]): readonly string[] {
  const text = Function.prototype.toString.call(work);
  const [head, bare, inParentheses, pattern] = new RegExp(HEAD, 'u').exec(text) ?? [];
  if (head === undefined || HIDDEN_USE.test(text)) return names;
  const used =
    pattern === undefined
      ? [...text.slice(head.length).matchAll(new RegExp(WORD, 'gu'))]
          .filter(([, word]) => word === (bare ?? inParentheses))
          .map(([, , property]) => property)
      : pattern.split(/,(?!\s*$)/).map((part) => new RegExp(PROPERTY, 'u').exec(part.replace(',', ''))?.[1]);
  return used.every((name) => name !== undefined && names.includes(name))
    ? names.filter((name) => used.includes(name))
    : names;
}
