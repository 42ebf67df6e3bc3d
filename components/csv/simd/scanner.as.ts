// AssemblyScript. Arrays are passed by address. There is no static data: the memory is the kernel's scratch
// memory, whose first 64 bytes any kernel may use while it runs.

export { extract, unquote } from './fields.as';
export { swapMarks, swappedEnd, widest } from './marks.as';
export { enquote, needNoQuotes } from './quoting.as';
export { afterBadClose, fieldTotal, irregular, lastEnd, lastLine, recordsLeft, scan, strays } from './scan.as';
export { splitWidths, widthsEnd } from './widths.as';
