import { job, output } from '../contenders.js';
import { orders } from '../inputs.js';
import { DERIVE, deriveInLibrary } from './core.js';

const HEAVY_ROWS = 433_735;
const heavily = (way) =>
  job(way, 'parallel', [way, orders(HEAVY_ROWS), output('heavy'), HEAVY_ROWS], [output('heavy')]);

export default {
  branch() {
    const files = ['large', 'medium', 'small'].map(output);
    return {
      must: { timeRatio: 1.4 },
      anyOrder: true,
      baseline: { ...deriveInLibrary(orders()), label: 'derive' },
      contenders: [job('derive, then a split', 'branch', [orders(), JSON.stringify(DERIVE), ...files], files)],
    };
  },
  'fan-out': () => ({
    must: { ratio: 1.8 },
    baseline: heavily('one thread'),
    contenders: [heavily('fanOut')],
  }),
  'width-parallel': () => ({
    anyOrder: true,
    baseline: heavily('one thread'),
    contenders: [
      'modulo, js()',
      'id range, a thread each',
      'modulo, a thread each',
      'fanOut',
      'fanOut by customer',
    ].map(heavily),
  }),
  'width-slow-destination': () => ({
    sameOutput: false,
    baseline: job('5 million rows', 'slow-destination', [orders()]),
    contenders: [job('50 million rows', 'slow-destination', [orders(50_000_000)])],
  }),
};
