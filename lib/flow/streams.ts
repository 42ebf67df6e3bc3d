// The Node streams that stand for a stage's ports. All stream plumbing is here and in ports.ts.

import { errorMonitor } from 'node:events';
import { type DuplexOptions, Readable, Transform, Writable } from 'node:stream';
import type { Inlet, Outlet } from './ports.js';
import type { Stage } from './stage.js';

/** The named ports of a component. */
export interface Ports<Input extends string = string, Output extends string = string> {
  /** The stream to pipe a named input into. */
  input(name: Input): Writable;
  /** The stream of a named output. `error` carries the component's bad rows. */
  output(name: Output | 'error'): Readable;
}

const stages = new WeakMap<object, Stage>();

/** The stage that a stream is a port of. */
export function stageOf(stream: object): Stage | undefined {
  return stages.get(stream);
}

function readingSide(outlet: Outlet): DuplexOptions {
  // One row buffer is thousands of rows, so no more than one waits in a stream.
  const limit = outlet.cargo === 'rows' ? { readableHighWaterMark: 1, highWaterMark: 1 } : {};
  return { readableObjectMode: outlet.cargo !== 'bytes', ...limit, read: () => outlet.demand() };
}

function writingSide(stage: Stage, inlet: Inlet, main: boolean): DuplexOptions {
  return {
    writableObjectMode: inlet.cargo !== 'bytes',
    ...(inlet.cargo === 'rows' ? { writableHighWaterMark: 1, highWaterMark: 1 } : {}),
    write: (chunk, _, done) => inlet.write(chunk, done),
    final(done) {
      inlet.end();
      if (!main) done();
      // A failed stage's stream does not finish, which would end its output as if all were well.
      else void stage.settled.then(() => (stage.failed && !stage.outlets[0].ended ? undefined : done()));
    },
  };
}

/**
 * With `autoDestroy`, an async iterator destroys a Transform as soon as its output ends. That would fail the pipeline
 * of a `limit` that is still draining its input, so this one destroys itself when both sides have ended.
 */
function createTransform(options: DuplexOptions): Transform {
  const stream = new Transform({ ...options, highWaterMark: undefined, autoDestroy: false });
  const destroyIfComplete = () =>
    process.nextTick(() => stream.readableEnded && stream.writableFinished && stream.destroy());
  stream.once('end', destroyIfComplete).once('finish', destroyIfComplete);
  return stream.once(errorMonitor, (error) => stream.destroy(error));
}

/** One stream for the given ports: a Readable, a Writable, or for both a Transform. */
function streamFor(
  stage: Stage,
  inlet: Inlet | undefined,
  outlet: Outlet | undefined,
  main: boolean,
): Readable | Writable {
  const options = {
    ...(inlet && writingSide(stage, inlet, main)),
    ...(outlet && readingSide(outlet)),
    destroy(this: Readable & Writable, error: Error | null, done: (error: Error | null) => void) {
      const complete = (!inlet || this.writableFinished) && (!outlet || this.readableEnded);
      // A pipeline destroys even a complete stream with an error, if its output ended before its input.
      if (!complete) stage.destroy(error ?? undefined);
      done(complete ? null : error);
    },
  };
  let stream: Readable | Writable;
  if (inlet && outlet) stream = createTransform(options);
  else if (inlet) stream = new Writable({ ...options, objectMode: options.writableObjectMode } as object);
  else stream = new Readable({ ...options, objectMode: options.readableObjectMode } as object);
  inlet?.attach(stream as Writable);
  outlet?.attach(stream as Readable);
  stages.set(stream, stage);
  // An error goes to all of a component's streams, and need not be listened for on each.
  if (!main) stream.on('error', () => {});
  return stream;
}

/** The stream that stands for a component: its ports `input` and `output`, with the others to be had by name. */
export function mainStream(stage: Stage): (Readable | Writable) & Ports {
  const inlet = stage.inlets.find((port) => port.name === 'input');
  const outlet = stage.outlets.find((port) => port.name === 'output');
  const ports: Ports = {
    input: (name) => stage.inlet(name).stream ?? (streamFor(stage, stage.inlet(name), undefined, false) as Writable),
    output: (name) => stage.outlet(name).stream ?? (streamFor(stage, undefined, stage.outlet(name), false) as Readable),
  };
  return Object.assign(streamFor(stage, inlet, outlet, true), ports);
}
