import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The path of a program, and what defines a test that needs it. Without it the test is skipped, by name. */
export function needing(test, program) {
  const path = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);
  const each = (name, work) => {
    if (!path) console.log(`Skipped, as ${program} is not installed: ${name}`);
    (path ? test : test.skip)(name, work);
  };
  return { path, each };
}
