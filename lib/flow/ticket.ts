import { type Block, QueuedBlock } from './blocks.js';
import type { SegmentNode, StepResult } from './segment.js';

/**
 * Stands for a buffer between the components of one segment. The segment's task has already run every
 * step, so each component only takes its own counts, errors and bytes from the ticket, in buffer order.
 */
export class Ticket {
  /** The bytes that the task's steps delivered. */
  readonly output: QueuedBlock;

  /** Takes over one hold on `block`, until it is claimed or the consumer's `signal` aborts. */
  constructor(
    readonly node: SegmentNode,
    readonly results: readonly StepResult[],
    block: Block,
    signal: AbortSignal,
  ) {
    this.output = new QueuedBlock(block, signal);
  }

  get result(): StepResult {
    return this.results[this.node.index];
  }

  release(): void {
    this.output.discard();
  }
}
