/** The environment of Millrace's own Node processes, which must not load the program's preloads or take its debug port. */
export const getInternalEnvironment = (): NodeJS.ProcessEnv => ({ ...process.env, NODE_OPTIONS: undefined });

/**
 * Runs `command` if this process ends in any way, SIGKILL included. Returns the function that cancels it.
 * A shell waits for the end of a pipe that the kernel closes at exit. Without /bin/sh this does nothing: on Windows,
 * Node already puts its children in a job object that ends with it.
 */
export function registerExitCommand(command: readonly string[]): () => void {
  if (process.platform === 'win32') return () => {};
  const shell = process
    .getBuiltinModule('node:child_process')
    .spawn('/bin/sh', ['-c', 'trap "" HUP INT TERM; read -r line || "$@"', 'millrace', ...command], {
      detached: true,
      env: getInternalEnvironment(),
      stdio: ['pipe', 'ignore', 'ignore'],
    });
  shell.on('error', () => {}).unref();
  return () => void shell.kill('SIGKILL');
}
