// Writes functions.md from the functions' own definitions: npm run docs. A test holds the page to this.

import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { FUNCTION_GROUPS } from 'millrace/kernel';

const row = ({ signature, result, description }) => `| \`${signature}\` | ${result} | ${description} |\n`;
const table = ([title, functions]) =>
  `\n## ${title}\n\n| Function | Result | Meaning |\n|---|---|---|\n${functions.map(row).join('')}`;

export const page = `# Functions

<!-- Made by "npm run docs" from the definitions in lib/expression/functions/. -->

Names may be in any case. Unless its row says otherwise, a function gives NULL if any argument is NULL. Positions count
from 1, in Unicode code points. A result may be 64 MB long at most. [Expressions](expressions.md) has the rest of the
language.
${Object.entries(FUNCTION_GROUPS).map(table).join('')}`;

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(new URL('./functions.md', import.meta.url), page);
