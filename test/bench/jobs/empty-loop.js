import { definePackage } from 'millrace';

const items = Array.from({ length: 10_000 }, (_, index) => index);
await definePackage({}, ({ forEach }) => forEach('empty', items, () => {})).run({ checkpoint: process.argv[2] });
