#!/usr/bin/env node
// The executable. It is a separate file, because the compile cache applies only to modules that load after it is enabled.

const { env } = process;
// The default directory is under TMPDIR, which other users can write to.
const cacheDirectory = env.XDG_CACHE_HOME || env.LOCALAPPDATA || (env.HOME && `${env.HOME}/.cache`);
// It does nothing if the directory cannot be written.
if (cacheDirectory) process.getBuiltinModule('node:module').enableCompileCache(`${cacheDirectory}/millrace`);

await import('./millrace.js');
