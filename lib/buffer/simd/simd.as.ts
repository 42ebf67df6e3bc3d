// AssemblyScript: the loops over scratch memory that JavaScript would run several times slower. Arrays are
// passed by address, and `rows` lists the `count` rows to work on. There is no static data, as the memory
// belongs to scratch.ts; a kernel may use its first 64 bytes while it runs.

export { lanewise } from './arithmetic.as';
export { narrow, widen } from './code-pages.as';
export { readLongs } from './digits.as';
export { readFloats, writeFloats } from './floats.as';
export { groupSpans, hashSpans, leastSpans, sumGroups } from './groups.as';
export { readGuids } from './guids.as';
export { writeKeys } from './keys.as';
export { checkNumbers, readNumbers, writeNumbers } from './numbers.as';
export { beginRecords, findRecords, lesserKeys, placeRecords, readCells, replaceTexts, writeCells } from './records.as';
export { countUp, fill, gather, keepByFlag, keepByValue, move, shift } from './selections.as';
export { compareNeighbours, mergeTwo, sortKeys } from './sort.as';
export {
  changeCase,
  compareSpans,
  copy,
  countCharacters,
  find,
  join,
  keepByBytes,
  rearrange,
  skipCharacters,
} from './spans.as';
export { checkTimes, readTimes, splitDates, writeTimes } from './times.as';
