// The Data Flow task: each of its components becomes a few of Millrace's, in one `runFlow`.

import { runFlow } from 'millrace/kernel';
import { invalid, unsupported } from '../problems.js';
import type { Site } from '../site.js';
import type { Element } from '../xml.js';
import { audit, characterMap, convert, copyColumn, derived } from './conversions.js';
import { command, databaseDestination, databaseSource, recordset } from './databases.js';
import { excelIn, excelOut } from './excel.js';
import { flatDestination, flatSource } from './flat-files.js';
import { FlowGraph, Part, propertyOf } from './graph.js';
import { aggregating, joining, merging, pivoting, sorting, unpivoting } from './keyed.js';
import { cache, lookingUp, slowlyChanging } from './lookups.js';
import { broadcast, count, scripted, split, united } from './routing.js';

type Translator = (part: Part) => void;

/** An OLE DB component may be on a workbook. */
const orExcel = (database: Translator, excel: Translator) => (part: Part) =>
  (part.connection().kind === 'EXCEL' ? excel : database)(part);
const [source, destination] = [orExcel(databaseSource, excelIn), orExcel(databaseDestination, excelOut)];

/** Each with its class and, where format 6 gives just an id for that, its title. */
const COMPONENTS: [Translator, ...names: string[]][] = [
  [source, 'OLEDBSource', 'DataReaderSourceAdapter', 'SSISODBCSrc', 'ODBCSource', 'ExcelSource'],
  [
    destination,
    'OLEDBDestination',
    'ADONETDestination',
    'SSISODBCDst',
    'ODBCDestination',
    'SQLServerDestination',
    'ExcelDestination',
  ],
  [flatSource, 'FlatFileSource'],
  [flatDestination, 'FlatFileDestination'],
  [recordset, 'RecordsetDestination'],
  [command, 'OLEDBCommand'],
  [derived, 'DerivedColumn'],
  [convert, 'DataConvert', 'DataConversion'],
  [copyColumn, 'CopyMap', 'CopyColumn'],
  [characterMap, 'CharacterMap'],
  [audit, 'Lineage', 'Audit'],
  [lookingUp, 'Lookup'],
  [cache, 'Cache', 'CacheTransform'],
  [slowlyChanging, 'SCD', 'SlowlyChangingDimension'],
  [split, 'ConditionalSplit'],
  [broadcast, 'Multicast'],
  [(part) => part.give(united(part)), 'UnionAll'],
  [count, 'RowCount'],
  [sorting, 'Sort'],
  [merging, 'Merge'],
  [joining, 'MergeJoin'],
  [aggregating, 'Aggregate'],
  [pivoting, 'Pivot'],
  [unpivoting, 'UnPivot'],
  [scripted, 'ScriptComponentHost', 'ScriptComponent'],
];

function translatorOf(component: Element): Translator {
  const id = (propertyOf(component, 'UserComponentTypeName') || component.get('componentClassID')).replace(/,.*/s, '');
  const own = /^(?:Microsoft|DTS\w*|Attunity)\.(?:.*\.)?([A-Z]\w*)(?:\.\d+)?$/i.exec(id)?.[1];
  const kind = id.startsWith('{') ? component.get('contactInfo').replace(/;.*/s, '') : (own ?? id);
  const found = COMPONENTS.find(([, ...names]) =>
    names.some((name) => name.toLowerCase() === kind.replaceAll(' ', '').toLowerCase()),
  );
  return (
    found?.[0] ?? unsupported(`The component ${kind || id}`, 'Replace it with a script component, or disable its task.')
  );
}

/** By each file, the last flow that has asked to add to it. */
const turns = new Map<string, Promise<unknown>>();

/** A file is added to by replacing it with a longer copy, so of two flows at once the rows of one would be lost. */
async function inTurn(paths: readonly string[], work: () => Promise<unknown>): Promise<void> {
  const turn = Promise.allSettled(paths.map((path) => turns.get(path))).then(work);
  for (const path of paths) turns.set(path, turn);
  await turn.finally(() => {
    for (const path of paths) if (turns.get(path) === turn) turns.delete(path);
  });
}

export function dataFlow(site: Site, pipeline: Element) {
  const graph = new FlowGraph(site, pipeline);
  const state = new Map<Element, 'begun' | 'done'>();
  const translate = (component: Element) => {
    if (state.get(component) === 'begun') invalid('Its paths make a loop');
    if (state.has(component)) return;
    state.set(component, 'begun');
    const part = new Part(graph, component);
    for (const input of part.inputs)
      translate(graph.owners.get(graph.feeds.get(input.get('refId')) as Element) as Element);
    const work = () => {
      translatorOf(component)(part);
      part.finish();
      return true;
    };
    if (!site.noting(work, false, `${site.where} > ${part.name}`)) site.properties.passAll(`[${part.name}].`);
    state.set(component, 'done');
  };
  for (const component of pipeline.all('components', 'component')) translate(component);
  return {
    async run(signal: AbortSignal) {
      for (const step of graph.before) await step(signal);
      await inTurn([...graph.extended], () => runFlow(graph.chains));
      for (const step of graph.after) step();
    },
  };
}
