const IN_URL = /(:\/\/[^\s:/@]*:)[^\s/]*@/g;
const IN_SETTING = /\b((?:password|pwd)\s*=\s*)(?:"[^"]*"|'[^']*'|\{[^}]*\}|[^;&\s]+)/gi;

/** Keeps secret parameters, and the passwords of URLs and connection strings, out of what a run shows or stores. */
export class Secrets {
  private readonly known = new Set<string>();

  add(secret: string): void {
    if (secret !== '') this.known.add(secret);
  }

  hide(text: string): string {
    let hidden = text;
    for (const secret of this.known) hidden = hidden.replaceAll(secret, '***');
    return hidden.replace(IN_URL, '$1***@').replace(IN_SETTING, '$1***');
  }

  /** Changes the error itself, as whoever catches it is likely to print it. */
  hideIn(error: unknown, seen = new Set<unknown>()): void {
    if (!(error instanceof Error) || seen.has(error)) return;
    seen.add(error);
    for (const part of new Set(['stack', 'message', ...Object.getOwnPropertyNames(error)])) {
      const given = Reflect.get(error, part);
      for (const inner of [given].flat()) this.hideIn(inner, seen);
      const hide = (each: unknown) => (typeof each === 'string' ? this.hide(each) : each);
      if ([given].flat().some((each) => hide(each) !== each && typeof each === 'string'))
        Reflect.defineProperty(error, part, {
          value: Array.isArray(given) ? given.map(hide) : hide(given),
          configurable: true,
          writable: true,
        });
    }
  }
}
