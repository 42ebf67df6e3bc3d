// What a package's function is given.

import { UsageError } from '../errors.js';
import { type Items, type LoopOptions, type LoopWork, startLoop } from './loop.js';
import { callingScope, type Scope, type Shared } from './scope.js';
import { checkTask, parentFor, startTask, type TaskOptions, type TaskWork } from './task.js';

/** Runs a function as a named task, when a slot is free. */
export interface TaskFunction {
  <T>(name: string, work: TaskWork<T>): Promise<T>;
  <T>(name: string, options: TaskOptions & { disabled?: false }, work: TaskWork<T>): Promise<T>;
  <T>(name: string, options: TaskOptions, work: TaskWork<T>): Promise<T | undefined>;
}

/** Runs a function as a task for each item, and gives the results in the order of the items. */
export interface ForEachFunction {
  <Item, T>(name: string, items: Items<Item>, work: LoopWork<Item, T>): Promise<T[]>;
  <Item, T>(name: string, items: Items<Item>, options: LoopOptions<Item>, work: LoopWork<Item, T>): Promise<T[]>;
}

/** The function and the options, in either order. */
function workAndOptions<Work, Options>(user: string, rest: unknown[]): [Work, Options] {
  const [work, options = {}] = typeof rest[0] === 'function' ? rest : rest.toReversed();
  if (typeof work === 'function') return [work as Work, options as Options];
  throw new UsageError(`${user} takes a function, which it calls when it has a slot: () => runFlow(…).`);
}

/** `task` and `forEach`, which start children of whichever task calls them. */
export function controlsOf(root: Scope): { task: TaskFunction; forEach: ForEachFunction } {
  return {
    task(name: string, ...rest: unknown[]) {
      const [work, options] = workAndOptions<TaskWork<never>, TaskOptions>('task', rest);
      checkTask('task', name, options);
      return startTask(parentFor(root, options), { name, kind: 'task', options }, work);
    },
    forEach<Item, T>(name: string, items: Items<Item>, ...rest: unknown[]) {
      const [work, options] = workAndOptions<LoopWork<Item, T>, LoopOptions<Item>>('forEach', rest);
      return startLoop(parentFor(root, options), name, items, options, work).then((results) => results ?? []);
    },
  };
}

/** Those of the package that the calling code is part of, for a helper that starts tasks of its own. */
export function currentControls(): (ReturnType<typeof controlsOf> & Pick<Shared, 'send'>) | undefined {
  const scope = callingScope()?.nearest();
  return scope && { ...controlsOf(scope), send: scope.setting.shared.send };
}
