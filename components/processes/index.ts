export { getInternalEnvironment, registerExitCommand } from './exit-hook.js';
export { SupervisedProcess } from './supervised-process.js';
