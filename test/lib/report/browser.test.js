import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { test } from 'uvu';
import { needing } from '../../programs.js';
import { folder, millrace, projectPath } from '../../support.js';

const { path: executablePath, each } = needing(test, 'chromium');
const MARKUP = '<img src=x onerror=alert(1)></title></svg><b id=made>&amp;"\'';

let browser;
test.after(() => browser?.close());

/** Runs a command that writes report.html, and opens that. */
async function opened(path, args, status = 0) {
  const run = millrace([...args, '--report', 'report.html'], { cwd: path() });
  assert.equal(run.status, status, run.stderr);
  browser ??= await chromium.launch({ executablePath });
  const page = await browser.newPage();
  const requests = [];
  page.on('request', (request) => requests.push(request.url()));
  const url = pathToFileURL(path('report.html')).href;
  await page.goto(url);
  assert.deepEqual(requests, [url]);
  return Object.assign(page, { texts: (selector) => page.locator(selector).allTextContents() });
}

const boxesOf = (page, selector) =>
  page.locator(selector).evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON()));
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

each('a chain is drawn with its rows, and a colour for each segment', async () => {
  const page = await opened(folder(), [
    'load',
    projectPath('fixtures/orders.csv'),
    'out.csv',
    '--where',
    'status != "cancelled"',
    '--sort',
    'sku',
  ]);
  assert.deepEqual(await page.texts('.node .name'), ['csvSource', 'filter', 'sort', 'csvDestination']);
  assert.deepEqual(await page.texts('.edge .rows'), ['5', '4', '4']);
  assert.deepEqual((await page.texts('.tiles b')).slice(0, 4), ['5', '4', '1', '0']);
  const [source, filter, sort, end] = await page
    .locator('.node rect')
    .evaluateAll((all) => all.map((each) => getComputedStyle(each).fill));
  assert.deepEqual([source === filter, filter === sort, sort === end], [true, false, true]);
  assert.match(await page.textContent('.bottleneck'), /Held back most by \w+/);
});

each('a parallel loop and a branching flow are drawn, with workers and rejected rows', async () => {
  const path = folder();
  const page = await opened(path, [
    'run',
    projectPath('fixtures/examples/nightly.js'),
    '--set',
    'folder=.',
    '--set',
    'rows=150000',
    '--threads',
    '2',
  ]);
  assert.deepEqual((await page.texts('.edge text.soft')).sort(), ['default', 'large']);
  const boxes = await boxesOf(page, '.flow rect');
  assert.ok(boxes.length === 13 && boxes.every((a, index) => boxes.slice(0, index).every((b) => !overlap(a, b))));
  const lanes = await page.texts('.lane > text:first-child title');
  assert.deepEqual(lanes.slice(0, 5), ['nightly', 'make folder', 'fetch', '6 iterations', '']);
  assert.ok(lanes.includes('worker 1'));
  assert.deepEqual(await page.texts('.rejects code'), Array(12).fill('two'));
});

each('a failed run has its report, in which markup stays text', async () => {
  const cell = `"${MARKUP.replaceAll('"', '""')}"`;
  const path = folder({
    'in.csv': `${cell},password\n${cell},1\n1,hunter2\n${cell},2\n`,
    'p.js': `import { csvDestination, csvSource, definePackage, discard, runFlow } from 'millrace';
      const name = ${JSON.stringify(MARKUP)};
      export default definePackage({ name }, ({ forEach }) => forEach(name, [name], (_, { warn }) => (warn(name),
        runFlow([[csvSource('in.csv', { name, types: { [name]: 'int32', password: 'int32' } }), discard()]], { rejects: csvDestination('bad.csv'), maxRejects: 2 }))));`,
  });
  const page = await opened(path, ['run', 'p.js'], 1);
  assert.equal(await page.textContent('h1'), `${MARKUP} failed`);
  assert.match(await page.textContent('.error'), /in.csv, line 4.*one more bad row/);
  assert.deepEqual(await page.texts('.rejects code'), [MARKUP, '***', MARKUP]);
  assert.equal(await page.locator('.node rect[stroke="var(--bad)"]').count(), 1);
  assert.equal(await page.locator('img, #made').count(), 0);
  assert.doesNotMatch(readFileSync(path('report.html'), 'utf8'), /hunter2/);
});

each('a profile has histograms, and its markup stays text too', async () => {
  const cell = `"${MARKUP.replaceAll('"', '""')}"`;
  const page = await opened(folder({ 'in.csv': `${cell},n\n${cell},1\n${cell},2\nx,5\n` }), ['profile', 'in.csv']);
  assert.deepEqual(await page.texts('.columns h2'), [`${MARKUP} string`, 'n int64']);
  assert.deepEqual((await page.texts('.histogram rect title')).slice(-5), [
    'from 1: 1',
    'from 2: 1',
    'from 3: 0',
    'from 4: 0',
    'from 5: 1',
  ]);
  assert.equal(await page.locator('img, #made').count(), 0);
});

test.run();
