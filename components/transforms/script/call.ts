import { Channel, type Fault, MillraceError, type Place, quoted, type Row, thrownFault } from 'millrace/kernel';
import { snapshot } from '../object-rows.js';
import { estimateRowBytes } from '../row-size.js';

/**
 * Emits a row, on the first output unless another is named. Await it in a call that emits very many rows,
 * so that it waits for the flow to take them.
 */
export type Emit<Output extends string = string> = (row: Row, output?: Output) => Promise<void>;

/** A call's rows are held until it returns, so that one that throws emits none. Past this many they are sent on. */
const HELD_ROWS = 1024;
const ROOM = Promise.resolve();

/** A row that a call emitted, or the fault of a call that threw, which keeps its place among the rows. */
export interface Emission {
  output: string;
  /** The call's own row, which is the bad row if anything is wrong. */
  input: Row;
  place: Place;
  row?: unknown;
  /** The estimated size of `row`. */
  byteCount?: number;
  fault?: Fault;
}

/** What the calls of one script share. */
export interface Caller {
  /** The declared columns of each output. */
  outputs: ReadonlyMap<string, readonly string[] | undefined>;
  firstOutput: string;
  onMistake(error: Error): void;
}

/** One call of a script's function, and what it emits. One that returns at once makes no promise and no channel. */
export class Call {
  /** Unless it was over at once, resolves when the function has returned or thrown. */
  readonly done: Promise<void> | undefined;
  thrown: { error: unknown } | undefined;
  /** Set with `thrown`. */
  fault: Fault | undefined;
  /** What it has emitted and not sent on. */
  held: Emission[] = [];
  /** What it sends on before it is over. */
  early: Channel<Emission[]> | undefined;
  over = false;
  /** The estimated size of all that it has emitted. */
  emittedBytes = 0;
  private change: PromiseWithResolvers<void> | undefined;
  private hasEmitted = false;
  private room: PromiseWithResolvers<void> | undefined;

  constructor(
    readonly input: Row,
    readonly place: Place,
    private readonly caller: Caller,
    work: (emit: Emit) => unknown,
  ) {
    try {
      const returned = work((row, output) => this.emit(row, output)) as PromiseLike<unknown> | undefined;
      if (typeof returned?.then !== 'function' || returned === ROOM) this.end(returned);
      else
        this.done = Promise.resolve(returned).then(
          (value) => this.end(value),
          (error) => this.end(undefined, { error }),
        );
    } catch (error) {
      this.end(undefined, { error });
    }
  }

  /** Resolves when it is over, or has sent rows on. */
  get news(): Promise<void> | undefined {
    if (!this.over && !this.early) this.change ??= Promise.withResolvers<void>();
    return this.change?.promise;
  }

  /** Drops what it emits, and fails whatever waits for that. */
  cancel(reason: unknown): void {
    this.early ??= new Channel();
    this.early.cancel(reason);
    this.change?.resolve();
  }

  private end(returned: unknown, thrown?: Call['thrown']): void {
    if ((returned as AsyncGenerator)?.next && (returned as AsyncGenerator).return)
      this.mistake('is a generator. Call emit(row) in place of yield.');
    if (!this.hasEmitted && (returned as Row)?.constructor === Object)
      this.mistake('returned a row, and emitted none. Call emit(row).');
    if (thrown) this.held = [];
    this.thrown = thrown;
    this.fault = thrown && thrownFault(thrown.error);
    this.over = true;
    this.early?.end();
    this.change?.resolve();
  }

  private emit(row: Row, output = this.caller.firstOutput): Promise<void> {
    const { outputs } = this.caller;
    if (this.over)
      return this.mistake('emitted a row after its call had returned. Await all the work that a call starts.');
    if (!outputs.has(output))
      return this.mistake(`has no output ${quoted(String(output))}. Name it in the option outputs.`);
    const copy = snapshot(row, outputs.get(output));
    const emission = { output, input: this.input, place: this.place, row: copy, byteCount: estimateRowBytes(copy) };
    this.emittedBytes += emission.byteCount;
    // Most calls emit one row, and an array that is pushed to makes room for many.
    if (this.held.length === 0) this.held = [emission];
    else this.held.push(emission);
    this.hasEmitted = true;
    if (this.held.length === HELD_ROWS) this.release();
    return this.room?.promise ?? ROOM;
  }

  private release(): void {
    this.room ??= Promise.withResolvers<void>();
    this.early ??= new Channel();
    this.early.put(this.held, 1, () => {
      this.room?.resolve();
      this.room = undefined;
    });
    this.held = [];
    this.change?.resolve();
  }

  private mistake(problem: string): Promise<void> {
    this.caller.onMistake(
      new MillraceError(`${this.place.source}, ${this.place.unit} ${this.place.line}: the script ${problem}`),
    );
    return ROOM;
  }
}
