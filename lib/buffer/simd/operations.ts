// What `lanewise` can do. This file is both TypeScript and AssemblyScript.

export const ADD = 0;
export const MULTIPLY = 1;
export const REMAINDER = 2;
export const ABSOLUTE = 3;
export const AND = 4;
export const OR = 5;
export const XOR = 6;
// Divisions to a whole number.
export const TRUNCATE = 7;
export const FLOOR = 8;
export const CEILING = 9;
export const HALF_UP = 10;
export const HALF_EVEN = 11;
/** Plus bits 0, 1 and 2 for whether less, equal and greater give 1. */
export const COMPARE = 16;
