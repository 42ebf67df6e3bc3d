// Writes packages as the designer does, with only the parts that matter.

const escaped = (text) => String(text).replace(/[&<>"\n\r]/g, (mark) => `&#${mark.charCodeAt(0)};`);

export function xml(tag, attributes = {}, ...children) {
  const own = Object.entries(attributes).filter(([, value]) => value !== undefined);
  return `<${tag}${own.map(([name, value]) => ` ${name}="${escaped(value)}"`).join('')}>${children.flat(9).join('')}</${tag}>`;
}

const prefixed = (attributes = {}, prefix = 'DTS') =>
  Object.fromEntries(Object.entries(attributes).map(([name, value]) => [`${prefix}:${name}`, value]));
export const dts = (tag, attributes, ...children) => xml(`DTS:${tag}`, prefixed(attributes), ...children);
const expressionsOf = (expressions = {}) =>
  Object.entries(expressions).map(([Name, text]) => dts('PropertyExpression', { Name }, escaped(text)));

const VARIANTS = { number: 3, string: 8, boolean: 11, object: 13 };

/** A value is plain, or `{ type, value }`, or `{ expression }`. Null is an Object. */
const variablesOf = (variables = {}) =>
  dts(
    'Variables',
    {},
    Object.entries(variables).map(([name, given]) => {
      const {
        value = '',
        expression,
        type = VARIANTS[typeof value],
      } = given?.constructor === Object ? given : { value: given };
      const [Namespace, ObjectName] = name.includes('::') ? name.split('::') : ['User', name];
      const attributes = {
        Namespace,
        ObjectName,
        DTSID: `{${name}}`,
        EvaluateAsExpression: expression && 'True',
        Expression: expression,
      };
      return dts('Variable', attributes, dts('VariableValue', { DataType: type }, escaped(value ?? '')));
    }),
  );

/** `after` lists constraints as `[from, to, attributes]`. With `inOrder`, each task follows the one before. */
function partsOf({ variables, expressions, tasks = [], after = [], inOrder, on = {} }) {
  const names = tasks.map((task) => /DTS:refId="([^"]*)"/.exec(task)[1]);
  const constraints = [...after, ...(inOrder ? names.slice(1).map((name, index) => [names[index], name]) : [])];
  return [
    expressionsOf(expressions),
    variablesOf(variables),
    dts('Executables', {}, tasks),
    dts(
      'PrecedenceConstraints',
      {},
      constraints.map(([From, To, more]) => dts('PrecedenceConstraint', { From, To, LogicalAnd: 'True', ...more })),
    ),
    dts(
      'EventHandlers',
      {},
      Object.entries(on).map(([EventName, handler]) => dts('EventHandler', { EventName }, partsOf(handler))),
    ),
  ];
}

export const executable = (type, name, options = {}, ...more) =>
  dts('Executable', { refId: name, ObjectName: name, ExecutableType: type, ...options.with }, partsOf(options), more);

export const task = (name, data, options) => executable('Microsoft.Task', name, options, dts('ObjectData', {}, data));

export const dtsx = ({ connections = [], parameters = {}, format = 8, ...options }, ...more) =>
  executable(
    'Microsoft.Package',
    'Package',
    { ...options, with: { LocaleID: 1033, ...options.with } },
    dts('Property', { Name: 'PackageFormatVersion' }, format),
    dts('ConnectionManagers', {}, connections),
    dts(
      'PackageParameters',
      {},
      Object.entries(parameters).map(([ObjectName, value]) =>
        dts(
          'PackageParameter',
          { ObjectName, DataType: VARIANTS[typeof value] },
          dts('Property', { Name: 'ParameterValue' }, escaped(value)),
        ),
      ),
    ),
    more,
  );

export const connection = (name, kind, attributes, expressions, ...children) =>
  dts(
    'ConnectionManager',
    { ObjectName: name, DTSID: `{${name}}`, CreationName: kind },
    expressionsOf(expressions),
    dts('ObjectData', {}, dts('ConnectionManager', attributes, children)),
  );

export const database = (name = 'dw', kind = 'OLEDB') =>
  connection(name, kind, {
    ConnectionString: 'Data Source=.;Initial Catalog=dw;Provider=SQLNCLI11.1;Integrated Security=SSPI;',
  });

/** `columns` has spaces between. Each may end in `=WIDTH`. */
export function flatFile(
  name,
  path,
  columns,
  { delimiter = '_x002C_', lineEnd = '_x000A_', expressions, ...attributes } = {},
) {
  const own = columns.split(' ').map((each, index, all) => {
    const [ObjectName, ColumnWidth] = each.split('=');
    return dts('FlatFileColumn', {
      ObjectName,
      ColumnWidth,
      ColumnDelimiter: index === all.length - 1 ? lineEnd : ColumnWidth ? '' : delimiter,
      TextQualified: 'True',
    });
  });
  const usual = {
    Format: 'Delimited',
    CodePage: 1252,
    ColumnNamesInFirstDataRow: 'True',
    TextQualifier: '_x003C_none_x003E_',
  };
  return connection(
    name,
    'FLATFILE',
    { ...usual, ConnectionString: path, ...attributes },
    expressions,
    dts('FlatFileColumns', {}, own),
  );
}

/** `params` lists variables, and `results` gives the variable of each column. */
export function sql(name, statement, { params = [], results = {}, result, connection = 'dw', ...options } = {}) {
  const own = (tag, attributes, ...children) => xml(`SQLTask:${tag}`, prefixed(attributes, 'SQLTask'), ...children);
  return task(
    name,
    own(
      'SqlTaskData',
      { Connection: `{${connection}}`, SqlStatementSource: statement, ResultType: result && `ResultSetType_${result}` },
      params.map((each, index) =>
        own('ParameterBinding', {
          ParameterName: index,
          ...(typeof each === 'string' ? { DtsVariableName: each } : each),
        }),
      ),
      Object.entries(results).map(([ResultName, DtsVariableName]) =>
        own('ResultBinding', { ResultName, DtsVariableName }),
      ),
    ),
    options,
  );
}

export const assign = (name, Expression, options) => task(name, xml('ExpressionTask', { Expression }), options);

const propertiesOf = (properties = {}) =>
  xml(
    'properties',
    {},
    Object.entries(properties).map(([name, value]) => xml('property', { name }, escaped(value))),
  );

/** A column is `name:type` or `name:type(numbers)`, or that with its properties and attributes in an array. */
function outputColumn(owner, given) {
  const [text, properties, attributes] = [given].flat();
  const [, name, dataType = 'wstr', first, scale] = /^([^:]+)(?::(\w+)(?:\((\d+)(?:,(\d+))?\))?)?$/.exec(text);
  const size = scale ? { precision: first, scale } : { length: first ?? (dataType === 'wstr' ? 50 : undefined) };
  const id = `${owner}.${name}`;
  return xml(
    'outputColumn',
    { refId: id, lineageId: id, name, dataType, ...size, ...attributes },
    propertiesOf(properties),
  );
}

const listed = (columns = []) => (typeof columns === 'string' ? columns.split(' ') : columns);

/**
 * A component of a data flow. An input takes `from` a component or `component/output`, and names its columns as
 * `component.column`, with `>name` for what one is mapped to. `errors` lists what its error output has beside the usual two.
 */
export function component(
  kind,
  name,
  { properties, connection, input, inputs = input ? [input] : [], output, outputs = output ? [output] : [], errors },
) {
  const paths = [];
  const ins = inputs.map(({ from, columns, with: attributes }, place) => {
    const refId = `${name}<${place}`;
    paths.push(xml('path', { startId: from.includes('/') ? from : `${from}/0`, endId: refId }));
    const all = listed(columns)
      .map((each) => [each].flat())
      .map(([text, ...rest]) => [...text.split('>').concat(undefined).slice(0, 2), ...rest]);
    return xml(
      'input',
      { refId, name: `Input ${place}`, ...attributes },
      xml(
        'inputColumns',
        {},
        all.map(([lineageId, mapped, own, more]) =>
          xml(
            'inputColumn',
            { refId: `${refId}.${lineageId}`, lineageId, externalMetadataColumnId: mapped, ...more },
            propertiesOf(own),
          ),
        ),
      ),
      xml(
        'externalMetadataColumns',
        {},
        all
          .filter(([, mapped]) => mapped)
          .map(([, mapped]) => xml('externalMetadataColumn', { refId: mapped, name: mapped })),
      ),
    );
  });
  const port = (key, owner, { columns, keeps, properties: own, with: attributes, name: title = `Output ${key}` }) =>
    xml(
      'output',
      { refId: `${name}/${key}`, name: title, synchronousInputId: keeps ? `${name}<0` : undefined, ...attributes },
      propertiesOf(own),
      xml(
        'outputColumns',
        {},
        listed(columns).map((each) => outputColumn(owner, each)),
      ),
    );
  const outs = outputs.map((each, place) => port(place, name, each));
  if (errors)
    outs.push(
      port('error', `${name}/error`, {
        columns: [...errors, 'ErrorCode:i4', 'ErrorColumn:i4'],
        keeps: inputs.length > 0,
        with: { isErrorOut: true },
      }),
    );
  const link = xml('connections', {}, connection ? xml('connection', { connectionManagerID: `{${connection}}` }) : []);
  const text = xml(
    'component',
    { refId: name, name, componentClassID: `Microsoft.${kind}` },
    propertiesOf(properties),
    link,
    xml('inputs', {}, ins),
    xml('outputs', {}, outs),
  );
  return { text, paths };
}

export const flow = (name, components, options) =>
  task(
    name,
    xml(
      'pipeline',
      {},
      xml(
        'components',
        {},
        components.map(({ text }) => text),
      ),
      xml(
        'paths',
        {},
        components.map(({ paths }) => paths),
      ),
    ),
    options,
  );

export const readFile = (name, connection, columns, more) =>
  component('FlatFileSource', name, { connection, output: { columns }, ...more });

/** Maps each column to that of its own name. */
export const mapped = (columns) =>
  listed(columns).map((each) => (each.includes('>') ? each : `${each}>${each.replace(/.*\./, '')}`));

export const writeFile = (name, connection, from, columns, properties) =>
  component('FlatFileDestination', name, { connection, properties, input: { from, columns: mapped(columns) } });

export const derive = (name, from, expressions, attributes, more) =>
  component('DerivedColumn', name, {
    input: { from },
    output: {
      keeps: true,
      columns: Object.entries(expressions).map(([column, Expression]) => [column, { Expression }, attributes]),
    },
    ...more,
  });
