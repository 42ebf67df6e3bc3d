import type { RunRecord } from './run-record.js';

/** The components of a flow as lines of text: their segments, whether they block, and the columns that they give. */
export function planOf({ components, edges }: RunRecord): string[] {
  const columnsOf = (name: string, output: string) =>
    components.find((each) => each.name === name)?.columns[output]?.map((column) => `${column.name} ${column.type}`) ??
    [];
  return components.flatMap(({ name, segment, blocking, columns }, index) => {
    const feeds = edges.filter(({ to }) => to === name);
    const from = feeds.map((edge) => (edge.output === 'output' ? edge.from : `${edge.from}.${edge.output}`));
    const before = feeds.length === 1 ? columnsOf(feeds[0].from, feeds[0].output) : [];
    const gives = Object.keys(columns).flatMap((output) => {
      const own = columnsOf(name, output);
      const isAdded = before.length > 0 && before.every((column, place) => column === own[place]);
      const shown = isAdded ? own.slice(before.length) : own;
      const label = output === 'output' ? '' : `.${output} `;
      return shown.length > 0 ? [`      ${label}${isAdded ? 'adds' : 'gives'} ${shown.join(', ')}`] : [];
    });
    return [
      ...(segment === components[index - 1]?.segment ? [] : [`Segment ${segment}`]),
      `  ${name} (${blocking})${from.length > 0 ? `, from ${from.join(' and ')}` : ''}`,
      ...gives,
    ];
  });
}
