import assert from 'node:assert/strict';
import { connect, runFlow, sort, sqlCommand, sqlDestination, toRows } from 'millrace';
import { test } from 'uvu';
import { csv, lines, sink, withSettings } from '../../support.js';
import { onDatabases } from './databases.js';

const each = onDatabases(test);
const countsOf = ({ components }) => components.at(-1).counts;

each(
  'columns are matched by name, and one that the table lacks is an error, added or ignored',
  async ({ create, load, lines: rowsIn, types }) => {
    const table = await create(`id int NOT NULL, name ${types.text}, kind ${types.text} DEFAULT 'usual'`);
    await load(table.toUpperCase(), 'NAME , Id\nAnn,1\n');
    await assert.rejects(load(table, 'id,nmae\n2,Bo\n'), /has no column "nmae". Did you mean "name"\?.*extraColumns/);
    await assert.rejects(load(table, 'name\nBo\n'), /needs the column "id"/);
    await load(table, 'id,kind,more\n2,,x\n', { extraColumns: 'ignore' });
    const printed = [];
    await load(table, 'id,more\n3,12\n', { extraColumns: 'add', dryRun: (ddl) => printed.push(ddl) });
    assert.match(printed.join(), /^ALTER TABLE .* ADD .more. (?:bigint|INTEGER);$/);
    await load(table, 'id,more\n3,12\n', { extraColumns: 'add' });
    assert.deepEqual(await rowsIn(table), ['1,Ann,usual,null', '2,null,null,null', '3,null,usual,12']);
  },
);

each('identity values are kept, and the next ones follow them', async ({ create, load, lines: rowsIn, types }) => {
  const table = await create(`id ${types.id}, name ${types.text}`);
  await load(table, 'id,name\n41,Ann\n');
  await load(table, 'name\nBo\n');
  await load(table, 'id,name\n7,Cy\n', { keepIdentity: false });
  assert.deepEqual(await rowsIn(table), ['41,Ann', '42,Bo', '43,Cy']);
});

each(
  'replace keeps the table, and will not empty another through a foreign key',
  async ({ create, load, lines: rowsIn }) => {
    const table = await create('id int PRIMARY KEY', '(1), (2)');
    await load(table, 'id\n2\n3\n', { mode: 'replace' });
    await assert.rejects(load(table, 'id\n3\n'), /the database refused/);
    const child = await create(`id int REFERENCES ${table} (id) ON DELETE CASCADE`, '(3)');
    await assert.rejects(load(table, 'id\n3\n', { mode: 'replace' }), /would delete or change those of/);
    assert.deepEqual([await rowsIn(table), await rowsIn(child)], [['2', '3'], ['3']]);
    await load(child, 'id\n', { mode: 'replace' });
    assert.deepEqual(await rowsIn(child), []);
  },
);

each(
  'merge inserts, updates what differs, and deletes what is missing if asked',
  async ({ newName, load, lines: rowsIn }) => {
    const table = newName();
    const merge = (text, more, run) => load(table, `a,b,v\n${text}`, { mode: 'merge', key: ['A', 'b'], ...more }, run);
    assert.deepEqual(countsOf(await merge('1,x,one\n1,y,\n2,x,two\n3,x,same\n')), { inserted: 4 });
    assert.deepEqual(countsOf(await merge('1,x,ONE\n1,y,""\n3,x,same\n4,x,new\n')), { inserted: 1, updated: 2 });
    assert.deepEqual(await rowsIn(table), ['1,x,ONE', '1,y,', '2,x,two', '3,x,same', '4,x,new']);
    await assert.rejects(merge('5,x,a\n6,x,b\n5,x,c\n'), /line 4, column "a, b": a duplicate key/);
    await assert.rejects(merge('5,,a\n'), /line 2, column "b", value NULL/);
    await assert.rejects(
      merge('1,x,ONE\nx,x,two\n', { deleteMissing: true }, { rejects: sink() }),
      /Rows were rejected, so deleteMissing/,
    );
    const rejects = sink();
    const run = await merge('1,x,\n1,x,again\n4,x,new\n', { deleteMissing: true }, { rejects: [toRows(), rejects] });
    assert.deepEqual(countsOf(run), { deleted: 3, updated: 1, rejected: 1 });
    assert.deepEqual(
      [await rowsIn(table), rejects.chunks[0].row],
      [['1,x,null', '4,x,new'], '{"a":"1","b":"x","v":"again"}'],
    );
  },
);

each(
  'scd2 keeps history, corrects in place, and lets members vanish and return',
  async ({ newName, load, lines: rowsIn }) => {
    const table = newName();
    const on = async (day, text) => {
      const options = { mode: 'scd2', key: 'id', overwrite: ['name'], deleteMissing: true, at: `2024-01-0${day}` };
      await load(table, `id,city,name\n${text}`, options);
      assert.deepEqual(countsOf(await load(table, `id,city,name\n${text}`, { ...options, at: undefined })), {});
    };
    await on(1, '1,Oslo,Ann\n2,Rome,Bo\n3,,Cy\n');
    await on(2, '1,Paris,Anne\n3,,Cy\n');
    await on(3, '1,Paris,Anna\n2,Rome,Bo\n3,Bern,Cy\n');
    const history = (await rowsIn(table)).map((line) => line.replaceAll(/2024-01-0(\d) 00:00:00/g, 'day $1'));
    assert.deepEqual(history, [
      '1,1,Oslo,Anna,day 1,day 2,false',
      '2,2,Rome,Bo,day 1,day 2,false',
      '3,3,null,Cy,day 1,day 3,false',
      '4,1,Paris,Anna,day 2,null,true',
      '5,2,Rome,Bo,day 3,null,true',
      '6,3,Bern,Cy,day 3,null,true',
    ]);
    await assert.rejects(
      load(table, 'id,city,name\n2,Kyiv,Bo\n', { mode: 'scd2', key: 'id', at: '2024-01-02' }),
      /versions that began after/,
    );
  },
);

each("scd2 works on a table of the user's own", async ({ create, load, lines: rowsIn, types }) => {
  const table = await create(`sk ${types.id}, id int, city ${types.text}, name ${types.text}, since date, until date`);
  const options = { mode: 'scd2', key: 'id', history: ['city'], validFrom: 'since', validTo: 'until', current: null };
  await load(table, 'id,city,name\n1,Oslo,Ann\n2,Rome,Bo\n', { ...options, at: new Date('2024-01-01T23:00Z') });
  await load(table, 'id,city,name\n1,oslo,Anne\n', { ...options, at: '2024-02-01' });
  assert.deepEqual(await rowsIn(table), [
    '1,1,Oslo,Anne,2024-01-01,2024-02-01',
    '2,2,Rome,Bo,2024-01-01,null',
    '3,1,oslo,Anne,2024-02-01,null',
  ]);
  await assert.rejects(load(table, 'id\n1\n', { mode: 'scd2', key: 'id' }), /has no column "valid_from".*validFrom/);
});

each('a row that the server refuses is named by its line, or rejected', async ({ db, create, lines: rowsIn }) => {
  const parent = await create('id int PRIMARY KEY', '(1)');
  const text = lines('id,parent,amount', 300, (row) => ({ 70: '70,2,1', 171: '171,1,-1' })[row] ?? `${row},1,1`);
  for (const options of [{}, { mode: 'merge', key: 'id' }]) {
    const table = await create(
      `id int PRIMARY KEY, parent int REFERENCES ${parent} (id), amount int CHECK (amount > 0)`,
    );
    const load = (run) =>
      withSettings({ bufferRows: 100 }, () =>
        runFlow([[csv(text), sort('id:desc'), sqlDestination(db, { table, ...options })]], run),
      );
    await assert.rejects(load(), /input, line 172: the database refused the row: .*check/i);
    assert.deepEqual(await rowsIn(table), []);
    const rejects = sink();
    await load({ rejects: [toRows(), rejects] });
    assert.deepEqual(
      rejects.chunks.map(({ line, row }) => [line, JSON.parse(row).id]),
      [
        [172n, '171'],
        [71n, '70'],
      ],
    );
    assert.equal((await rowsIn(table)).length, 298);
  }
});

each('a row may come before the one that it refers to', async ({ db, newName, load, lines: rowsIn }) => {
  const table = newName();
  await db.execute(`CREATE TABLE ${table} (id int PRIMARY KEY, boss int REFERENCES ${table} (id))`);
  await withSettings({ bufferRows: 1 }, async () => {
    await assert.rejects(load(table, 'id,boss\n1,2\n2,4\n3,9\n4,\n'), /line 4: the database refused/);
    await load(table, 'id,boss\n1,2\n2,3\n3,\n');
  });
  assert.deepEqual(await rowsIn(table), ['1,2', '2,3', '3,null']);
});

each('sqlCommand runs a statement for each row, all or nothing', async ({ db, create, lines: rowsIn, types }) => {
  const table = await create(`id int, amount ${types.decimal}, n int CHECK (n > 0)`, '(1, NULL, 1), (2, NULL, 1)');
  const run = (text, command, options) =>
    runFlow([[csv(text, { types: { amount: 'decimal(9,2)' } }), command]], options);
  const byName = () => sqlCommand(db, `UPDATE ${table} SET amount = @amount, n = :N WHERE id = @id`);
  await assert.rejects(run('id,amount,n\n1,19.99,2\n2,5,0\n', byName()), /line 3: the database refused/);
  assert.deepEqual(await rowsIn(table), ['1,null,1', '2,null,1']);
  assert.deepEqual(countsOf(await run('id,amount,n\n1,19.99,2\n2,5,0\n', byName(), { rejects: sink() })), {
    changed: 1,
    rejected: 1,
  });
  await run(
    'amount,key\n0.01,2\n',
    sqlCommand(db, `UPDATE ${table} SET amount = ? WHERE id = ?`, { reads: ['amount', 'key'] }),
  );
  assert.deepEqual(await rowsIn(table), ['1,19.99,2', '2,0.01,1']);
});

test('key and deleteMissing are refused in a mode that would ignore them', () => {
  for (const options of [{ key: 'id' }, { deleteMissing: true }])
    assert.throws(
      () => sqlDestination(connect(':memory:'), { table: 't', ...options }),
      /go with the modes merge and scd2/,
    );
});

test.run();
