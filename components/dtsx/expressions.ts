// The text of an expression in a package differs a little from what its designer shows.

const TOKENS =
  /"(?:[^"\\]|\\.)*"|#\{(?:[^\n]*?\]|[^}]*)\}|@\[[^\]]*\]|@[\p{L}_][\p{L}\p{N}_]*|\[\w+\](?=\s*\()|\[[^\]]*\]/gu;

export const bracketed = (name: string): string => `[${name.replaceAll(']', ']]')}]`;

export const literal = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`;

/** Without the brackets around functions, and with a name for each `#{lineage}`. Also gives the variables that it reads. */
export function translated(
  stored: string,
  columnFor?: (lineage: string) => string,
): { text: string; variables: string[] } {
  const variables: string[] = [];
  const text = stored.replace(TOKENS, (token, at: number) => {
    if (token[0] === '@') variables.push(token.slice(1).replace(/^\[|\]$/g, ''));
    if (token[0] === '#' && columnFor) return bracketed(columnFor(token.slice(2, -1)));
    return token[0] === '[' && /^\s*\(/.test(stored.slice(at + token.length, at + token.length + 20))
      ? token.slice(1, -1)
      : token;
  });
  return { text, variables };
}
