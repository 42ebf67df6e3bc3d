// Numbers from the TDS specification.

export const COLUMN_METADATA = 0x81;
export const ROW = 0xd1;
/** A row that begins with a bit for each NULL, and leaves those out. */
export const SPARSE_ROW = 0xd2;
export const DONE = 0xfd;
export const BULK_LOAD_PACKET = 0x07;
/** As a column's length, that it is `(max)` and its values come in chunks. As a value's, that it is NULL. */
export const NO_LENGTH = 0xffff;
