// Decides how the columns of a key are compared, within one input or between several.

import {
  type DataType,
  dataType,
  familyOf,
  isExact,
  isText,
  NUMERIC,
  type Reading,
  typeName,
} from '../buffer/types.js';
import { MillraceError, quoted } from '../errors.js';
import { commonType } from '../expression/promotion.js';

/** How one value of a key is compared, as plain data. */
export interface KeyRule {
  /** The type to read it as first. */
  as?: DataType;
  /** It is instead the text of those that are plainly not of that type. The next part is the value of the others. */
  strangers?: boolean;
  descending?: boolean;
  /** For text, a language tag. Without one, text is in the order of its code points. */
  collation?: string;
  /** For text that looks like numbers but is to stay text: 9 then comes before 10. */
  shortestFirst?: boolean;
  ignoreCase?: boolean;
  ignoreTrailingBlanks?: boolean;
}

/** Holds any date or timestamp; one with no offset is taken as UTC. */
const ANY_MOMENT = dataType('timestamptz');

/** The type in which text is compared under a reading, if not as it is. */
export function typeOfReading(reading: Reading): DataType | undefined {
  return { number: NUMERIC, date: ANY_MOMENT, string: undefined }[reading];
}

/** The types in which columns are compared by value with one another; nothing for one that is compared as it is. */
export function comparedTypes(name: string, types: readonly DataType[]): (DataType | undefined)[] {
  if (types.every(isText) || types.every(isExact)) return types.map(() => undefined);
  const met = types.reduce((a, b) => {
    const type = isExact(a) && isExact(b) ? NUMERIC : commonType({ type: a }, { type: b });
    if (type) return type;
    throw new MillraceError(
      `Column ${quoted(name)} is ${typeName(a)} in one input and ${typeName(b)} in another, which cannot be compared. Convert one of them first.`,
    );
  });
  const read = familyOf(met) === 'temporal' && met.kind !== 'time' ? ANY_MOMENT : met;
  return types.map((type) => (isText(type) || familyOf(met) === 'float' ? read : undefined));
}
