// An XML file as a tree whose names have no prefixes.

import { readFileSync, statSync } from 'node:fs';
import { MillraceError, messageOf } from 'millrace/kernel';
import { SaxesParser } from 'saxes';
import { integerIn } from './problems.js';

const MOST_BYTES = 128 << 20;
const MOST_DEPTH = 300;

const localName = (name: string) => name.slice(name.indexOf(':') + 1);

export class Element {
  readonly children: Element[] = [];
  text = '';

  constructor(
    readonly tag: string,
    readonly attributes: Readonly<Record<string, string | undefined>> = {},
  ) {}

  /** Its descendants along a path of tags. */
  all(...path: string[]): Element[] {
    return path.reduce<Element[]>(
      (found, tag) => found.flatMap(({ children }) => children.filter((child) => child.tag === tag)),
      [this],
    );
  }

  first(...path: string[]): Element | undefined {
    return this.all(...path)[0];
  }

  get(attribute: string, otherwise = ''): string {
    return this.attributes[attribute] ?? otherwise;
  }

  integer(attribute: string, otherwise = 0): number {
    return integerIn(this.get(attribute, String(otherwise)), attribute);
  }

  is(attribute: string): boolean {
    return isTrue(this.attributes[attribute]);
  }

  *descendants(): Generator<Element> {
    for (const child of this.children) {
      yield child;
      yield* child.descendants();
    }
  }
}

export const isTrue = (text: unknown): boolean => /^(?:true|-?1)$/i.test(String(text));

/** SSIS writes some characters as `_x000D_`. */
export const unescaped = (text: string): string =>
  text.replace(/_x([\dA-F]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

function parseXml(text: string): Element {
  const parser = new SaxesParser({ xmlns: false });
  const open = [new Element('')];
  parser.on('opentag', ({ name, attributes }) => {
    const own = Object.entries(attributes).map(([key, value]) => [localName(key), value]);
    const element = new Element(localName(name), Object.assign(Object.create(null), Object.fromEntries(own)));
    open[open.length - 1].children.push(element);
    if (open.push(element) > MOST_DEPTH) throw new Error(`it is nested over ${MOST_DEPTH} deep`);
  });
  parser.on('closetag', () => open.pop());
  for (const event of ['text', 'cdata'] as const) {
    parser.on(event, (more: string) => {
      open[open.length - 1].text += more;
    });
  }
  parser.write(text).close();
  return open[0].children[0];
}

export function readXml(path: string): Element {
  try {
    if (statSync(path).size > MOST_BYTES) throw new Error('it is larger than 128 MB');
    const bytes = readFileSync(path);
    return parseXml(new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8', { fatal: true }).decode(bytes));
  } catch (cause) {
    throw new MillraceError(
      `Cannot read ${path}: ${messageOf(cause).replace(/\.$/, '')}. Check the file, or save it again in Visual Studio.`,
      { cause },
    );
  }
}
