// One step can feed several combiners. It delivers a page for each, in the form that each wishes for.

import { hashedPage, type Parcel, type RowBuffer, type StepContext, sortedPage } from 'millrace/kernel';
import { type Bundle, bundle } from '../keyed/index.js';
import type { Combiner, PartialLayout } from './combiner.js';

export type PartialPages = Bundle<PartialLayout>;

const [SORTED, NOTHING] = [1, 2];

/** In the step: the pages that are wished for, of the combined rows that each function gives. */
export function wishedPages({ shared }: StepContext, makers: readonly (() => RowBuffer)[]): Parcel<PartialPages> {
  const wishes = new Uint8Array(shared as SharedArrayBuffer).slice();
  return bundle(
    makers.map((make, index) =>
      wishes[index] === NOTHING ? undefined : (wishes[index] === SORTED ? sortedPage : hashedPage)(make()),
    ),
  );
}

/** How each of so many combiners wants its pages. The step is given `shared`, and follows it as soon as it can. */
export class Wishes {
  readonly shared: SharedArrayBuffer;
  private readonly flags: Uint8Array;

  constructor(count: number) {
    this.shared = new SharedArrayBuffer(count);
    this.flags = new Uint8Array(this.shared);
  }

  /** Gives each combiner its page. One that is absent wants no more. */
  async hand(pages: readonly (Parcel<PartialLayout> | undefined)[], combiners: readonly (Combiner | undefined)[]) {
    for (const [index, combiner] of combiners.entries()) {
      const page = pages[index];
      if (page) await combiner?.add(page);
      this.flags[index] = combiner ? +combiner.sorts * SORTED : NOTHING;
    }
  }
}
