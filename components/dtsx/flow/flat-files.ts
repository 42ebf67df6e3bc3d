import { familyOf, isText, parseType } from 'millrace/kernel';
import { csvSource, fixedWidthDestination, fixedWidthSource } from '../../csv/index.js';
import { dataConversion, derivedColumn } from '../../transforms/index.js';
import { bracketed, literal } from '../expressions.js';
import { integerIn, invalid, needed, unsupported } from '../problems.js';
import { tagOf } from '../site.js';
import { isTrue, unescaped } from '../xml.js';
import { only, type Pick } from './columns.js';
import { conversionsOf } from './conversions.js';
import { externalName, mappedColumns } from './databases.js';
import { delimitedDestination } from './flat-writer.js';
import { byDispositions, type Codes, type Part, propertyOf } from './graph.js';

const FLAT_FILE: Codes = [-1071607676, -1071607675];
/** For a file of one column. */
const NO_DELIMITER = '\x1f';

function layoutOf(part: Part) {
  const connection = part.connection().expect('FLATFILE');
  const { data, properties } = connection;
  const get = (name: string, otherwise?: string) => properties.get(name, unescaped(data.get(name, otherwise)));
  const columns = data.all('FlatFileColumns', 'FlatFileColumn').map((each) => ({
    name: each.get('ObjectName'),
    after: unescaped(each.get('ColumnDelimiter')),
    width: each.integer('ColumnWidth'),
    qualified: each.is('TextQualified'),
  }));
  const format = get('Format', 'Delimited');
  const delimiters = new Set(columns.slice(0, -1).map(({ after }) => after));
  if (format === 'Delimited' && delimiters.size > 1) unsupported('A file whose columns have different delimiters');
  const [page, qualifier] = [get('CodePage', '1252'), get('TextQualifier')];
  const layout = {
    path: connection.file(),
    columns,
    widths:
      format === 'Delimited'
        ? undefined
        : columns.map(({ name, width, after }): [string, number | null] => [name, after ? null : width]),
    delimiter: [...delimiters][0] || NO_DELIMITER,
    lineEnd: needed(columns.at(-1), 'A column of its file').after,
    quote: qualifier === '' || qualifier === '<none>' ? null : qualifier,
    encoding:
      isTrue(get('Unicode')) || page === '1200'
        ? 'utf-16le'
        : page === '65001'
          ? 'utf-8'
          : /^2859\d$/.test(page)
            ? `iso-8859-${page[4]}`
            : `cp${page}`,
    hasHeader: isTrue(get('ColumnNamesInFirstDataRow')),
    skip:
      integerIn(get('HeaderRowsToSkip', '0'), 'HeaderRowsToSkip') +
      integerIn(get('DataRowsToSkip', '0'), 'DataRowsToSkip'),
    locale: tagOf(get('LocaleID')) ?? part.locale,
  };
  properties.finish(['RowDelimiter']);
  return layout;
}

/** What an empty field gives, unless NULLs are retained. */
function zeroOf(type: string): string {
  const parsed = parseType(type);
  if (familyOf(parsed) === 'temporal')
    return parsed.kind === 'time' ? '00:00:00' : type === 'DT_DATE' ? '1899-12-30' : '1753-01-01';
  return parsed.kind === 'guid'
    ? '00000000-0000-0000-0000-000000000000'
    : isText(parsed) || parsed.kind === 'binary'
      ? ''
      : '0';
}

export function flatSource(part: Part): void {
  const { graph, output, errorOutput, name } = part;
  const { path, columns, widths, delimiter, lineEnd, quote, encoding, hasHeader, skip, locale } = layoutOf(part);
  const fileColumn = part.property('FileNameColumnName');
  const isFileName = (each: (typeof all)[number]) =>
    isTrue(propertyOf(each, 'FileNameColumn')) || (fileColumn !== '' && each.get('name') === fileColumn);
  const all = part.columnsOf(output);
  const elements = all.filter((each) => !isFileName(each));
  const placeOf = (each: (typeof all)[number]) =>
    columns.findIndex((column) => column.name === externalName(part, output, each));
  if (elements.some((each) => placeOf(each) < 0)) invalid('It has a column that its connection lacks');
  const names = columns.map(
    (column, place) =>
      elements.filter((each) => placeOf(each) === place).map((each) => graph.column(each).name)[0] ??
      graph.unique(column.name, name),
  );

  const [[first = [], dispositions = {}] = []] = byDispositions(elements);
  const used = elements.map((each) => graph.column(each));
  const retainsNulls = isTrue(part.property('RetainNulls'));
  const options = {
    name,
    encoding,
    locale,
    skip: skip + +hasHeader,
    header: false,
    trim: false,
    types: Object.fromEntries(first.map((each) => graph.column(each)).map((column) => [column.name, column.type])),
    defaults: Object.fromEntries(used.map((column) => [column.name, retainsNulls ? null : zeroOf(column.type)])),
    fileColumn: all.filter(isFileName).map((each) => graph.column(each).name)[0],
    ...dispositions,
  };
  const source = widths
    ? fixedWidthSource(path, {
        ...options,
        widths: widths.map(([, width], place) => [names[place], width]),
        lineEnd: lineEnd ? '\n' : '',
      })
    : csvSource(path, { ...options, columns: names, delimiter, quote, lineEnd: lineEnd || '\n', ragged: 'fit' });

  const errorColumns = () => {
    const whole = (errorOutput ? part.columnsOf(errorOutput) : []).find(
      (each) => !each.get('specialFlags') && !/^Error(?:Code|Column)$/.test(each.get('name')),
    );
    const text = names
      .map((each) => `REPLACENULL((string)${bracketed(each)}, "")`)
      .join(` + ${literal(widths ? '' : delimiter)} + `);
    return whole ? [derivedColumn({ [graph.column(whole).name]: text }, { name: `${name}: error row` })] : [];
  };
  const rest = conversionsOf(
    part,
    elements.filter((each) => !first.includes(each)),
    (column) => column.name,
    FLAT_FILE,
    errorColumns,
  );
  part.give([part.catching(source, dispositions, FLAT_FILE, ...errorColumns()), ...rest]);
}

export function flatDestination(part: Part): void {
  const { name } = part;
  const layout = layoutOf(part);
  const { path, columns, widths, encoding, hasHeader, lineEnd } = layout;
  const picks = mappedColumns(part);
  const [appends, header] = [!isTrue(part.property('Overwrite') || 'true'), part.property('Header')];
  const blank = part.graph.unique('blank', name);
  const blanks =
    picks.length < columns.length ? [derivedColumn({ [blank]: 'NULL(DT_WSTR,1)' }, { name: `${name}: unmapped` })] : [];
  const chain = [
    ...part.from(),
    ...blanks,
    only(
      name,
      columns.map((column): Pick => picks.find(([own]) => own === column.name) ?? [column.name, blank]),
    ),
  ];
  const escapes = isTrue(part.property('EscapeQualifier'));
  if (appends) part.graph.extended.add(path);
  if (!widths) {
    part.end(...chain, delimitedDestination(name, { ...layout, appends, header, escapes }));
    return;
  }
  if (appends || header) unsupported('A fixed-width file that is appended to, or that has header text,');
  const asText = dataConversion(Object.fromEntries(columns.map((column) => [column.name, 'string'])), {
    name: `${name}: text`,
  });
  part.end(
    ...chain,
    asText,
    fixedWidthDestination(path, {
      name,
      widths,
      encoding,
      header: hasHeader,
      lineEnd: lineEnd as '\n',
      onTruncation: 'ignore',
    }),
  );
}
