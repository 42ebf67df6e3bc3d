// How `writeKeys` reads a column. This file is both TypeScript and AssemblyScript.

export const TEXT_KEY = 0;
/** The canonical text of an exact number. */
export const NUMBER_KEY = 1;
export const FLOAT_KEY = 2;
export const TIME_KEY = 3;
