// AssemblyScript, on the kernel's scratch memory.

export { countFeeds, findClose, lastComma } from './borders.as';
export { writeObjects } from './objects.as';
export { convert, cursor, linesPassed, newEnd, newParent, rowsWritten, setTables } from './records.as';
export { fault, faultAt } from './values.as';
