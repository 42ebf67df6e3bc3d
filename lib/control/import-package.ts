import { realpathSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { UsageError } from '../errors.js';
import { fileError } from '../flow/files.js';
import { loadModule } from '../flow/load-module.js';

/** The real path of a package's file, and its default export. */
export async function importPackage(path: string): Promise<{ file: string; exported: object }> {
  let file: string;
  try {
    file = realpathSync(path);
  } catch (cause) {
    throw new UsageError(fileError('read', path, cause).message, { cause });
  }
  if (!/\.[cm]?[jt]s$/.test(file)) throw new UsageError(`${path} is not a package, which is a .js or .ts file.`);
  const { default: exported } = await loadModule(pathToFileURL(file).href);
  // It may be of the copy of Millrace that the file's own project has.
  if ('exportedBy' in Object(exported)) return { file, exported: exported as object };
  throw new UsageError(`${path} exports no package. Write: export default definePackage({}, async ({ task }) => …).`);
}
