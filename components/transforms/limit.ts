import { asynchronous, type ComponentOptions, type TransformComponent, wholeNumber } from 'millrace/kernel';

/** Passes the first `count` rows, then asks its source to stop. Bad rows after those do not fail the run. */
export function limit(count: number, options: ComponentOptions = {}): TransformComponent {
  wholeNumber('The limit', count, 0);
  return asynchronous({ kind: 'limit', options }, async (flow) => {
    let left = count;
    for await (const buffer of flow.buffers()) {
      const rows = buffer.rows.subarray(0, left);
      left -= rows.length;
      if (left === 0) flow.stopReading(rows.length > 0 ? buffer.placeOf(rows[rows.length - 1]) : 'none');
      await flow.send(buffer.narrow(rows));
      if (left === 0) return;
    }
  });
}
