// Runs the control flow: each executable is a task, and its constraints are promises that it awaits.

import { MillraceError, messageOf, quoted, warnInTask } from 'millrace/kernel';
import type { Database } from '../sql/index.js';
import { definePackage } from '../tasks/index.js';
import { checkSite } from './check.js';
import { passesOf } from './loops.js';
import { Site } from './site.js';
import {
  type Constraint,
  childPackageOf,
  childrenOf,
  constraintsOf,
  handlerSite,
  handlersOf,
  isContainer,
  isDisabled,
  runsPackage,
} from './structure.js';
import { actionOf } from './tasks/index.js';
import type { Element } from './xml.js';

type Outcome = 'succeeded' | 'failed' | 'skipped';

/** A container's failure, whose cause has had its own event. */
class Failed extends MillraceError {}

/** Those that a FailParentOnFailure or FailPackageOnFailure has failed. */
const failedByChild = new WeakSet<Site>();

function hasFailed(site: Site): boolean {
  return failedByChild.has(site) || (site.mostErrors > 0 && site.errors.length >= site.mostErrors);
}

export const maxConcurrentOf = (root: Element): number => root.integer('MaxConcurrentExecutables', -1) || -1;

/** Runs the handlers of an event from its source outwards, as far as they let it go. An error counts at each level. */
async function raise(source: Site, event: string, signal: AbortSignal, message = '', error?: unknown): Promise<void> {
  for (let site: Site | undefined = source; site; site = site.parent) {
    if (event === 'OnError') site.errors.push(error);
    const listens = source.raises && !site.element.is('DisableEventHandlers');
    const element = site.element
      .all('EventHandlers', 'EventHandler')
      .find((each) => listens && each.get('EventName') === event);
    if (!element) continue;
    const handler = handlerSite(site, element, source, message);
    if (handlersOf(site).includes(element))
      await site.controls
        .task(event, { checkpoint: false }, () => runContainer(handler, signal))
        .catch(() => signal.throwIfAborted());
    if (handler.variables.find('System::Propagate')?.variable.value === false) return;
  }
}

function holds({ outcome, expression, either }: Constraint, result: Outcome, site: Site): boolean {
  if (result === 'skipped') return false;
  const byOutcome = outcome === undefined || outcome === 2 || (outcome === 1) === (result === 'failed');
  const byExpression = () => expression === undefined || site.variables.evaluate(expression) === true;
  return either ? byOutcome || byExpression() : byOutcome && byExpression();
}

async function runChildren(site: Site, signal: AbortSignal): Promise<void> {
  const constraints = constraintsOf(site);
  const outcomes = new Map(childrenOf(site).map((child) => [child, Promise.withResolvers<Outcome>()]));
  const mayRun = (child: Element) => {
    const own = constraints.filter(({ to }) => to === child);
    const tests = own.map(async (each) =>
      holds(each, await (outcomes.get(each.from)?.promise as Promise<Outcome>), site),
    );
    const every = Promise.all(tests);
    if (own.every(({ all }) => all)) return every.then((results) => results.every(Boolean));
    // With OR, the first that holds lets it go.
    return Promise.race([
      every.then((results) => results.some(Boolean)),
      ...tests.map((test) => test.then((held) => held || every.then((results) => results.some(Boolean)))),
    ]);
  };
  const runs = [...outcomes].map(async ([child, outcome]) => {
    try {
      outcome.resolve(
        (await mayRun(child)) ? await runExecutable(new Site(site.session, site.file, child, site), signal) : 'skipped',
      );
    } finally {
      outcome.resolve('skipped');
    }
  });
  for (const result of await Promise.allSettled(runs)) if (result.status === 'rejected') throw result.reason;
}

async function runContainer(site: Site, signal: AbortSignal): Promise<void> {
  const passes = passesOf(site);
  const runPass = async () => {
    await runChildren(site, signal);
    const [first] = site.errors;
    if (hasFailed(site))
      throw new Failed(first instanceof Error ? first.message : `${site.name} failed.`, { cause: first });
  };
  const warn = async (message: string) => {
    warnInTask(message);
    await raise(site, 'OnWarning', signal, message);
  };
  // As in SSIS, a restart begins a loop again.
  await (passes ? site.controls.forEach('passes', passes(warn), { checkpoint: false }, runPass) : runPass());
}

async function runTask(site: Site, signal: AbortSignal): Promise<unknown> {
  if (runsPackage(site)) {
    const child = childPackageOf(site) as Site;
    const own = definePackage({ name: child.name, maxConcurrent: maxConcurrentOf(child.element) }, (controls) => {
      child.controls = controls;
      return runSite(child, signal);
    });
    return site.controls.runPackage(own);
  }
  const { run, seconds = 0 } = actionOf(site);
  if (!(seconds > 0)) return run(signal);
  return site.controls.task(site.name, { timeout: Math.min(1000 * seconds, 2 ** 31 - 1), checkpoint: false }, (own) =>
    run(own.signal),
  );
}

/** One transaction for each database that it uses. They commit one after another. */
function inTransactions(site: Site, work: () => Promise<unknown>): Promise<unknown> {
  const findings = { problems: [], notes: [], matched: new Set<string>(), databases: new Set<Database>() };
  checkSite(new Site({ ...site.session, findings }, site.file, site.element, site.parent));
  const known = new Set(site.session.databases.values());
  const open = ([database, ...rest]: Database[]): Promise<unknown> =>
    database
      ? database.transaction((transaction) => {
          site.transactions = new Map(site.transactions).set(database, transaction);
          return open(rest);
        })
      : work();
  return open([...findings.databases].filter((database) => known.has(database) && !site.transactions.has(database)));
}

/** Runs a package, container or task between its events. It throws if it fails. */
export async function runSite(site: Site, signal: AbortSignal): Promise<void> {
  const { element } = site;
  const work = () => (isContainer(site) ? runContainer(site, signal) : runTask(site, signal));
  const forced = element.get('ForceExecutionResult', '-1');
  let failure: unknown;
  await raise(site, 'OnPreExecute', signal);
  try {
    await (element.get('TransactionOption') === '2' ? inTransactions(site, work) : work());
    if (forced === '1') throw new MillraceError('Its ForceExecutionResult is Failure.');
  } catch (error) {
    signal.throwIfAborted();
    failure = error;
    const named = new MillraceError(
      site.where ? `${quoted(site.where)} failed: ${messageOf(error)}` : messageOf(error),
      { cause: error },
    );
    if (!(error instanceof Failed)) await raise(site, 'OnError', signal, messageOf(error), named);
    if (!isContainer(site)) await raise(site, 'OnTaskFailed', signal);
  }
  await raise(site, 'OnPostExecute', signal);
  if (failure !== undefined && forced !== '0' && forced !== '2') throw failure;
}

async function runExecutable(site: Site, signal: AbortSignal): Promise<Outcome> {
  const { element, variables } = site;
  const disabled = isDisabled(site);
  // A cache lives in memory, so what fills it must run again on a restart.
  const fillsCache =
    site.file.connections.some((each) => each.get('CreationName') === 'CACHE') &&
    [...element.descendants()].some((each) => each.get('name') === 'CacheColumnName');
  let hasRun = false;
  try {
    const written = await site.controls.task(site.name, { disabled, checkpoint: !fillsCache }, async () => {
      hasRun = true;
      await runSite(site, signal);
      return variables.written;
    });
    if (!hasRun) for (const [name, value] of written ?? []) variables.set(name, value);
    return 'succeeded';
  } catch (error) {
    signal.throwIfAborted();
    if (!hasRun) throw error;
    if (element.is('FailParentOnFailure') && site.parent) failedByChild.add(site.parent);
    for (
      let each = site.parent;
      each && element.is('FailPackageOnFailure');
      each = each.element === site.file.root ? undefined : each.parent
    )
      failedByChild.add(each);
    return 'failed';
  }
}
