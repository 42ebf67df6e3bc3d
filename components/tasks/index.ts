export { type CopyGroupOptions, copyGroup, type TableLog } from './copy-group.js';
export { type Mail, type ProcessOptions, runProcess, sendMail } from './outside.js';
export { definePackage, files } from './package.js';
