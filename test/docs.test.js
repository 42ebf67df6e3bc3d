import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import * as values from 'millrace';
import { test } from 'uvu';
import { millrace, projectPath } from './support.js';

const read = (path) => readFileSync(path, 'utf8');
const REFERENCE = projectPath('docs/reference.md');
const PAGES = ['README.md', ...readdirSync(projectPath('docs')).map((name) => `docs/${name}`)]
  .filter((name) => name.endsWith('.md'))
  .map(projectPath);

const proseOf = (page) => read(page).replace(/^```.*?^```/gms, '');
const captured = (text, pattern) => Array.from(text.matchAll(pattern), ([, part]) => part);

function linksOf(page) {
  return Array.from(
    proseOf(page).matchAll(/\[([^\]]*)\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g),
    ([, text, file, anchor]) => ({
      text,
      target: file ? join(dirname(page), file) : page,
      anchor,
    }),
  );
}

/** As GitHub makes them. */
const anchorsOf = (page) =>
  captured(proseOf(page), /^#+ (.*)/gm).map((title) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );

/** Read from the source, as types leave no trace at run time. */
function exportsOf(path) {
  const text = read(path);
  return [
    ...captured(text, /^export (?:type )?\{([^}]*)\}/gm).flatMap((list) => captured(list, /(\w+)\s*(?:,|$)/g)),
    ...captured(text, /^export (?:async )?(?:function|class|const|interface|type) (\w+)/gm),
    ...captured(text, /^export \* from '(.*)\.js'/gm).flatMap((file) => exportsOf(join(dirname(path), `${file}.ts`))),
  ];
}

test('the index names every export, and nothing else', () => {
  const named = captured(read(REFERENCE), /`(\w+)`/g).filter((name) => !['millrace', 'timeout'].includes(name));
  assert.deepEqual(new Set(named), new Set(exportsOf(projectPath('components/index.ts'))));
});

test('the index links each function and class to a page that speaks of it', () => {
  const links = linksOf(REFERENCE);
  const isDescribed = (name) =>
    links.some(({ text, target }) => text === `\`${name}\`` && new RegExp(`\\b${name}s?[\`(]`).test(read(target)));
  assert.deepEqual(
    Object.keys(values).filter((name) => !isDescribed(name)),
    [],
  );
});

test('every flag in the help is on some page', () => {
  const help = millrace(['--help']).stdout;
  const commands = captured(help, /^ {2}([a-z-]+) (?:\[options\]|<)/gm);
  assert.ok(commands.includes('load') && commands.includes('worker'));
  const flagsIn = (texts) => new Set(texts.join('\n').match(/--[a-z][a-z-]*/g));
  const described = flagsIn(PAGES.map(read));
  const flags = flagsIn([help, ...commands.map((command) => millrace([command, '--help']).stdout)]);
  assert.deepEqual(
    [...flags].filter((flag) => !described.has(flag)),
    [],
  );
});

test('no link or anchor is broken', () => {
  const short = (path) => relative(projectPath(''), path);
  const broken = PAGES.flatMap((page) =>
    linksOf(page)
      .filter(({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor)))
      .map(({ target, anchor }) => `${short(page)} to ${short(target)}${anchor ? `#${anchor}` : ''}`),
  );
  assert.deepEqual(broken, []);
});

test.run();
