/** About 20 µs of arithmetic on the machine in docs/benchmarks.md. */
export function heavy(amount) {
  let value = 0.5;
  for (let round = 0; round < 3000; round++) value = Math.sqrt(value + round) + amount;
  return value;
}

export default () => (row) => ({ score: heavy(row.unit_price) });
