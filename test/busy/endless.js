// Inputs whose processing does not end in any practical time.

export const ENDLESS_QUERY =
  'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) AS n FROM n';
export const BACKTRACKING_TEXT = `${'a'.repeat(60)}!`;
export const BACKTRACKING_CONDITION = 'REGEXMATCH(a, "^(a+)+$")';
