import {
  defineStep,
  type Field,
  type Flow,
  finishedBuffer,
  type Layout,
  ownCopy,
  pack,
  type RowBuffer,
  type Schema,
  SpillQueue,
} from 'millrace/kernel';
import { type Findings, NO_FINDINGS, survey, together } from '../../transforms/index.js';

/** The whole of an input, and what it showed of some columns. */
export interface Held {
  buffers(): AsyncIterable<RowBuffer>;
  findings: Map<string, Findings>;
}

interface Options {
  surveyed: string[];
  timeScale: number;
}

const step = defineStep<Options>(import.meta.url, 'holdRows', ({ surveyed, timeScale }) => ({
  badRows: false,
  run(buffer, { deliver }) {
    const findings = surveyed.map((name) => survey(buffer.column(name), buffer.rows, timeScale));
    const { bytes, meta } = pack(buffer);
    deliver({ bytes, meta: { layout: meta, findings } });
  },
}));

/** Reads a component's input to its end. If it is to be `kept`, it goes into a spill queue. */
export async function holdRows(
  flow: Flow,
  schema: Schema,
  fields: readonly Field[] = [],
  timeScale = 0,
  kept = true,
): Promise<Held> {
  flow.blocks();
  const queue = new SpillQueue<Layout>();
  flow.afterwards(() => queue.close());
  const surveyed = fields.map(({ name }) => name);
  const findings = new Map<string, Findings>();
  for await (const { bytes, meta } of flow.deliveries<Options, { layout: Layout; findings: Findings[] }>(step, {
    surveyed,
    timeScale,
  })) {
    for (const [index, name] of surveyed.entries())
      findings.set(name, together(findings.get(name) ?? NO_FINDINGS, meta.findings[index]));
    if (kept) await queue.push({ bytes, meta: meta.layout }, true);
  }
  flow.count('spilledBytes', queue.spilled);
  async function* buffers() {
    for await (const { bytes, meta } of queue.drain()) yield finishedBuffer(schema, ownCopy(bytes), meta);
  }
  return { buffers, findings };
}
