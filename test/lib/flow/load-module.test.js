import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'uvu';
import { folder, lines, millrace, projectPath } from '../../support.js';

const PACKAGE_JSONS = [{}, { 'package.json': '{ "type": "commonjs" }' }, { 'package.json': '{ "type": "module" }' }];

/** Runs the package `main` of `files` in a directory with no installation, and returns its lines of output. */
function runPackageFile(main, files, ...args) {
  const path = folder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
  }
  const { status, stdout, stderr } = millrace(['run', main, '--quiet', ...args], { cwd: path() });
  assert.equal(status, 0, stderr);
  return stdout.trimEnd().split('\n');
}

const createPackage = (imports, body) => `import * as m from 'millrace';
  ${imports}
  export default m.definePackage({}, async ({ runPackage }) => { ${body} });`;

test('TypeScript that Node cannot strip runs, under any package type', () => {
  const files = {
    'main.ts': createPackage(
      `import { CsvOptions } from 'millrace';
      import { Color, Point, Shape } from './shapes.js';
      import { unit } from './units';
      import { Size, origin } from './geometry';
      import { vendor } from 'typescript-only';
      import { computed } from './dynamic.cjs';
      import settings from './settings.json';
      const [shape, options, size]: [Shape, CsvOptions, Size] = await Promise.resolve([{ color: Color.Blue }, {}, 1]);`,
      `console.log(shape.color, new Point(3).x, unit, origin, vendor, computed, settings.name, require('node:path').basename(__filename));`,
    ),
    'shapes.ts': `export enum Color { Red, Blue }
      export class Point { constructor(readonly x: number) {} }
      export interface Shape { color: Color }`,
    'units.ts': `export const unit: string = 'cm'; export type Size = number;`,
    'geometry/index.ts': `export { Size } from '../units'; export const origin = 0;`,
    'node_modules/typescript-only/package.json': '{ "main": "index.ts" }',
    'node_modules/typescript-only/index.ts': `export const vendor: string = 'vendor';`,
    'dynamic.cjs': `Object.assign(exports, { computed: 'computed' });`,
    'settings.json': '{ "name": "json" }',
  };
  for (const packageJson of PACKAGE_JSONS)
    assert.deepEqual(runPackageFile('main.ts', { ...files, ...packageJson }), [
      '1 3 cm 0 vendor computed json main.ts',
    ]);
});

test('a module is evaluated once, when packages load it concurrently and JavaScript imports it too', () => {
  const child = createPackage(`import { state } from './state.ts';`, 'state.count++;');
  const files = {
    'state.ts': `console.log('state'); export const state: { count: number } = { count: 0 };`,
    'slow.ts': `console.log('slow'); await new Promise((resolve) => setImmediate(resolve));`,
    'helper.js': `import { state } from './state.ts'; console.log('helper'); state.count++;`,
    'a.ts': `import './slow.ts'; ${child}`,
    'b.ts': `import './slow.ts'; ${child}`,
    'main.ts': createPackage(
      `import './helper.js'; import { state } from './state.ts';`,
      `await Promise.all(['a.ts', 'b.ts', 'a.ts'].map((file, index) => runPackage(file, {}, { name: 'child' + index })));
      console.log(state.count);`,
    ),
  };
  for (const packageJson of PACKAGE_JSONS)
    assert.deepEqual(runPackageFile('main.ts', { ...files, ...packageJson }), ['state', 'helper', 'slow', '4']);
});

test('a TypeScript module can load a package at its top level', () => {
  const files = {
    'child.ts': createPackage('', `console.log('child');`),
    'main.ts': createPackage(`const child = await m.loadPackage('child.ts');`, 'await child.run();'),
  };
  assert.deepEqual(runPackageFile('main.ts', files), ['child']);
  const throughJavaScript = {
    ...files,
    'loader.mjs': `import { loadPackage } from 'millrace'; export const child = await loadPackage('child.ts');`,
    'main.ts': createPackage(`import { child } from './loader.mjs';`, 'await child.run();'),
  };
  assert.deepEqual(runPackageFile('main.ts', throughJavaScript), ['child']);
});

for (const extension of ['js', 'ts'])
  test(`a worker thread and a fanOut worker load a .${extension} module that imports Millrace`, () => {
    const files = {
      'input.csv': lines('id', 200, String),
      [`step.${extension}`]: readFileSync(projectPath('fixtures/examples/thread-tag.js')),
      [`tag.${extension}`]: `import { schema } from 'millrace';
        export default () => () => ({ tag: schema({ a: 'int32' }).fields[0].name });`,
      [`main.${extension}`]: createPackage(
        `import { threadTag } from './step.${extension}';`,
        `m.configure({ useMainThread: false });
        const rows = await m.csvSource('input.csv', { bufferRows: 10 })
          .pipe(threadTag())
          .pipe(m.fanOut(new URL('./tag.${extension}', import.meta.url), { adds: { tag: 'string' } }))
          .pipe(m.toRows())
          .toArray();
        console.log(rows.length, rows.at(-1).tag, rows.some((row) => row.thread > 0));`,
      ),
    };
    assert.deepEqual(runPackageFile(`main.${extension}`, files, '--threads', '2'), ['200 a true']);
  });

test.run();
