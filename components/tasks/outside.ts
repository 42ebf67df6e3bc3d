// Tasks that act outside the process. The calling task's signal stops them.

import type { ChildProcess } from 'node:child_process';
import { addAbortListener } from 'node:events';
import { checkOptions, inCurrentTask, MillraceError, messageOf, UsageError } from 'millrace/kernel';
import { SupervisedProcess } from '../processes/index.js';

/** Options of `runProcess`. */
export interface ProcessOptions {
  cwd?: string;
  /** Its standard input. */
  input?: string;
  /** Any other exit code fails the task. 0 by default, and null for any. */
  successCode?: number | null;
}

const MAX_OUTPUT_BYTES = 256 << 20;
const SHOWN_OUTPUT = 1000;

/** Collects the output of `child`. Resolves with a `code` or a `failure`, at once if `signal` aborts. */
async function waitForExit(child: ChildProcess, input: string | undefined, signal: AbortSignal | undefined) {
  const { promise, resolve } = Promise.withResolvers<{ code?: number; failure?: string }>();
  child.on('error', ({ code }: NodeJS.ErrnoException) => resolve({ failure: `could not be run (${code})` }));
  child.on('close', (code, killedBy) => resolve(code === null ? { failure: `was ended by ${killedBy}` } : { code }));
  using _abortListener = signal && addAbortListener(signal, () => resolve({ failure: 'was cancelled' }));
  const outputs = (['stdout', 'stderr'] as const).map((name) => {
    const chunks: Buffer[] = [];
    let byteCount = 0;
    child[name]?.on('data', (chunk: Buffer) => {
      byteCount += chunk.length;
      if (byteCount <= MAX_OUTPUT_BYTES) chunks.push(chunk);
      else resolve({ failure: `wrote more than ${MAX_OUTPUT_BYTES >> 20} MB to ${name}` });
    });
    return chunks;
  });
  child.stdin?.on('error', () => {}).end(input);
  const exit = await promise;
  const [stdout, stderr] = outputs.map((chunks) => Buffer.concat(chunks).toString());
  return { ...exit, stdout, stderr };
}

/** Runs a program to its end. No shell is used, so each argument reaches it as it is. */
export function runProcess(
  program: string,
  args: readonly string[] = [],
  options: ProcessOptions = {},
): Promise<{ code: number; stdout: string; stderr: string }> {
  checkOptions('runProcess', options, ['cwd', 'input', 'successCode']);
  const { cwd, input, successCode = 0 } = options;
  return inCurrentTask(async (signal) => {
    const { spawn } = await import('node:child_process');
    signal?.throwIfAborted();
    using supervised = new SupervisedProcess((spawnOptions) => spawn(program, args, { ...spawnOptions, cwd }));
    const { child } = supervised;
    try {
      const { code, failure, stdout, stderr } = await waitForExit(child, input, signal);
      signal?.throwIfAborted();
      if (code !== undefined && code === (successCode ?? code)) return { code, stdout, stderr };
      // The message omits `args`, which may hold a password.
      const problem = failure ?? `ended with code ${code}`;
      throw new MillraceError(`${program} ${problem}. ${stderr.trim().slice(-SHOWN_OUTPUT)}`.trim());
    } catch (error) {
      // A descendant that outlived a failure would run beside the retry.
      await supervised.terminate();
      for (const stream of child.stdio ?? []) stream?.destroy();
      throw error;
    }
  });
}

/** A message of plain text. Several addresses have commas between. */
export interface Mail {
  from: string;
  to: string;
  cc?: string;
  bcc?: string;
  subject?: string;
  text?: string;
  /** Paths. */
  attachments?: readonly string[];
  priority?: 'high' | 'normal' | 'low';
}

/** Sends a message through `smtp://user:password@host:port` or `smtps://…`. A password is sent only over TLS. */
export function sendMail(server: string, mail: Mail): Promise<void> {
  checkOptions('sendMail', mail, ['from', 'to', 'cc', 'bcc', 'subject', 'text', 'attachments', 'priority']);
  if (!/^smtps?:\/\//.test(server) || !URL.canParse(server))
    throw new UsageError('A mail server is smtp://host:port or smtps://host:port.');
  const url = new URL(server);
  if (url.password && !url.searchParams.has('requireTLS')) url.searchParams.set('requireTLS', 'true');
  return inCurrentTask(async (signal) => {
    const { createTransport } = await import('nodemailer');
    signal?.throwIfAborted();
    const attachments = mail.attachments?.map((path) => ({ path }));
    const { rejected = [] } = await createTransport(url.href)
      .sendMail({ ...mail, attachments, disableUrlAccess: true })
      .catch((cause: unknown) =>
        Promise.reject(new MillraceError(`The mail was not sent through ${url.host}: ${messageOf(cause)}`)),
      );
    if (rejected.length > 0)
      throw new MillraceError(`${url.host} refused ${rejected.join(', ')}. The others were sent the mail.`);
  });
}
