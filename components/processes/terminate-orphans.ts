// The entry of the process that terminates a tree whose parent has died. Its argument is a ProcessTree as JSON.

import { terminateTree } from './terminate-tree.js';

await terminateTree(JSON.parse(process.argv[2]));
