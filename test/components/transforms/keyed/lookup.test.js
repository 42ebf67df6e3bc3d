import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { csvSource, fromRows, lookup, multicast, runFlow, select, toRows } from 'millrace';
import { test } from 'uvu';
import { csv, delay, folder, lines, sink, textOf, withSettings } from '../../../support.js';

const path = folder({
  'people.csv': 'id,name,city\n1,Ann,Oslo\n2,"Bo, Jr",\n',
  'twice.csv': 'id,name\n1,Ann\n2,Bo\n1,Cy\n',
});
const people = (options) => csvSource(path('people.csv'), options);
const ORDERS = 'order,id\na,2\nb,9\nc,1\n';

/** Runs a test with the reference in memory, and then spilled. */
const bothWays = (work) => async () => {
  for (const changes of [{}, { memory: 0, bufferRows: 2 }]) await withSettings(changes, work);
};

test(
  'it adds every other column by default, in a plain pipeline',
  bothWays(async () => {
    const found = lookup(people(), { on: 'id', onMiss: 'null' });
    await delay(5);
    assert.equal(await textOf(csv(ORDERS), found), 'order,id,name,city\na,2,"Bo, Jr",\nb,9,,\nc,1,Ann,Oslo\n');
  }),
);

test(
  'a miss is a bad row, unless noMatch is connected',
  bothWays(async () => {
    await assert.rejects(
      textOf(csv(ORDERS), lookup(people(), { on: 'id' })),
      /line 3, column "id", value "9": the reference has no row with this key/,
    );
    for (const port of ['noMatch', 'error']) {
      const [found, matched, missed] = [lookup(people(), { on: 'id', take: { who: 'name' } }), sink(), sink()];
      const run = await runFlow([
        [csv(ORDERS), found, toRows(), matched],
        [found.output(port), select(['order', 'id']), toRows(), missed],
      ]);
      assert.deepEqual(
        matched.chunks.map(({ who }) => who),
        ['Bo, Jr', 'Ann'],
      );
      assert.deepEqual(missed.chunks, [{ order: 'b', id: '9' }]);
      assert.deepEqual(run.components.find(({ kind }) => kind === 'lookup').inputs, { input: 3, reference: 2 });
    }
    await assert.rejects(
      runFlow([[csv(ORDERS), lookup(people(), { on: 'id', onMiss: 'noMatch' }), sink()]]),
      /"noMatch" of lookup is not connected/,
    );
  }),
);

test(
  'a repeated key in the reference fails the run, rejects or not, unless first is asked for',
  bothWays(async () => {
    const twice = (options) => lookup(csvSource(path('twice.csv')), { on: 'id', ...options });
    await assert.rejects(
      runFlow([[csv('id\n2\n'), twice(), sink()]], { rejects: sink() }),
      /twice.csv, line 4, column "id", value "1": the reference has this key already, on line 2/,
    );
    assert.equal(await textOf(csv('id\n1\n'), twice({ first: true })), 'id,name\n1,Ann\n');
  }),
);

test(
  'undeclared keys match as text, and by value beside a typed key',
  bothWays(async () => {
    const options = { on: 'id', take: ['name'], onMiss: 'null' };
    const typed = () => lookup(people({ types: { id: 'decimal(5,2)' } }), options);
    assert.equal(await textOf(csv('id\n01\n1\n'), lookup(people(), options)), 'id,name\n01,\n1,Ann\n');
    assert.equal(await textOf(csv('id\n01\n1.0\n'), typed()), 'id,name\n01,Ann\n1.0,Ann\n');
    await assert.rejects(textOf(csv('id\n1\nx\n'), typed()), /line 3, column "id", value "x": not a number/);
    await assert.rejects(
      textOf(csv('id\n1\n', { types: { id: 'string' } }), typed()),
      /"id" is string in one input and decimal\(5,2\) in another/,
    );
    const byName = (types) =>
      lookup(people(), { on: { who: 'name' }, take: ['id'], ignoreCase: true, ignoreTrailingBlanks: true, ...types });
    assert.equal(await textOf(csv('who\nANN  \n'), byName()), 'who,id\nANN  ,1\n');
    await assert.rejects(
      textOf(csv('who\n1\n', { types: { who: 'int32' } }), byName()),
      /people.csv, line 2, column "name", value "Ann": not a number/,
    );
  }),
);

test('a column of the input is replaced only if it is named', async () => {
  await assert.rejects(
    textOf(csv('id,city\n1,x\n'), lookup(people(), { on: 'id' })),
    /column "city" is in the input too/,
  );
  assert.equal(
    await textOf(csv('id,City,z\n1,x,y\n'), lookup(people(), { on: 'id', take: ['city', 'name'] })),
    'id,City,z,name\n1,Oslo,y,Ann\n',
  );
});

test('the reference may be a chain, and its errors fail the flow', async () => {
  const rates = [Readable.from([{ id: 1n, rate: 0.5 }]), fromRows()];
  assert.equal(await textOf(csv('id\n1\n'), lookup(rates, { on: 'id' })), 'id,rate\n1,0.5\n');
  await assert.rejects(
    textOf(csv(ORDERS), lookup(csvSource(path('none.csv')), { on: 'id' })),
    /Cannot read .*none.csv/,
  );
  await assert.rejects(
    runFlow([[csv(ORDERS), lookup(people({ types: { city: 'int32' } }), { on: 'id' }), sink()]]),
    /people.csv, line 2, column "city"/,
  );
  assert.throws(() => lookup([{ id: 1 }], { on: 'id' }), /The reference of lookup is a source or a chain/);
});

test('the reference may be a branch of the same source, and is shared by the workers', async () => {
  const [copies, found, end] = [
    multicast(['a', 'b']),
    lookup({ on: { boss: 'id' }, take: { grandboss: 'boss' } }),
    sink(),
  ];
  const staff = csv(lines('id,boss', 5000, (id) => `${id},${Math.ceil(id / 2)}`));
  await withSettings({ bufferRows: 100 }, () =>
    runFlow([
      [staff, copies],
      [copies.output('a'), found, toRows(), end],
      [copies.output('b'), found.input('reference')],
    ]),
  );
  assert.deepEqual(
    end.chunks.map(({ grandboss }) => Number(grandboss)),
    Array.from({ length: 5000 }, (_, index) => Math.ceil((index + 1) / 4)),
  );
});

test.run();
