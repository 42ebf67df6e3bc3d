import { job } from '../contenders.js';
import { orders } from '../inputs.js';
import { DERIVE } from './core.js';
import { needs } from './databases.js';

const on = (label, workers, count, params = {}) =>
  job(
    label,
    'queued',
    [workers, count, params].map((each) => JSON.stringify(each)),
  );

export default {
  'queue-overhead': needs('REDIS_URL', () => ({
    baseline: on('100 empty children here', 0, 100),
    contenders: [on('on one worker', 1, 100)],
  })),
  'queue-workers': needs('REDIS_URL', () => {
    const params = { input: orders(), steps: JSON.stringify(DERIVE) };
    return { baseline: on('one worker', 1, 8, params), contenders: [on('two workers', 2, 8, params)] };
  }),
};
