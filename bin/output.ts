import { fstatSync, writeFileSync } from 'node:fs';
import { fileError } from 'millrace/kernel';

/** Ends a command quietly: the reader of its data, such as head, has all that it wants. */
export class ReaderLeft extends Error {}

/** Keeps a failed print from ending the process in mid-run, and from passing unseen. `onLoss` is called at exit. */
export function watchOutput(onLoss: (error: Error) => void): void {
  const { stdout, stderr } = process;
  let loss: Error | undefined;
  // A log that cannot be written is no reason to stop a load.
  stderr.on('error', () => {});
  stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') loss ??= fileError('write', '-', error);
  });
  process.once('exit', () => loss && onLoss(loss));
  // Node's own takes a short write, which a full disk gives, for a whole one.
  if (fstatSync(stdout.fd).isFile())
    stdout._write = (chunk, _, done) => {
      try {
        writeFileSync(stdout.fd, chunk);
      } catch (error) {
        return done(error as Error);
      }
      done();
    };
}
