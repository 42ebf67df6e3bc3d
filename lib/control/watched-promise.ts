/** A promise that tells when something waits for it, which `await` does too. */
export class WatchedPromise<T> extends Promise<T> {
  /** Is given each promise that `then` makes, and returns what stands for it. */
  private onThen: (<U>(next: Promise<U>) => Promise<U>) | undefined;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  /** Its rejection is never reported as unhandled: whoever watches it must see to that. */
  static of<T>(work: Promise<T>, onThen: <U>(next: Promise<U>) => Promise<U>): Promise<T> {
    const watched = new WatchedPromise<T>((resolve, reject) => work.then(resolve, reject));
    watched.catch(() => {});
    watched.onThen = onThen;
    return watched;
  }

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<A = T, B = never>(
    fulfilled?: ((value: T) => A | PromiseLike<A>) | null,
    rejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    const next = super.then(fulfilled, rejected);
    return this.onThen?.(next) ?? next;
  }
}
