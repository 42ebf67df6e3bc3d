import { UsageError } from 'millrace/kernel';

export const hasLinesName = (file: string): boolean => /\.(?:jsonl|ndjson)(?:\.gz)?$/i.test(file);

/** A path as keys and indexes with dots between. JSONPath's `$.a[0].b[*]` means the same as `a.0.b`. */
export function checkPath({ path, lines }: { path?: string; lines?: boolean }): string | undefined {
  if (path === undefined) return undefined;
  if (typeof path !== 'string') throw new UsageError("path is keys with dots between: path: 'data.items'.");
  if (lines) throw new UsageError('JSON Lines has a record on each line, so it takes no path.');
  return path.replace(/\[(\d+)\]/g, '.$1').replace(/^\$?\.|^\$$|\[\*?\]$/g, '');
}
