// Translates every part of a package, and runs none.

import { passesOf } from './loops.js';
import { Lack, unsupported } from './problems.js';
import { Site } from './site.js';
import {
  childPackageOf,
  childrenOf,
  constraintsOf,
  EVENTS,
  handlerSite,
  handlersOf,
  isContainer,
  isDisabled,
  runsPackage,
} from './structure.js';
import { actionOf } from './tasks/index.js';

function checkPackage(site: Site): void {
  const { element, session } = site;
  if (element.first('LogProviders', 'LogProvider'))
    site.note('Log providers are not written to. Use --log json or --report.');
  if (element.is('SaveCheckpoints')) site.note("The package's own checkpoint file is not used. Use --checkpoint.");
  const names = element.all('Configurations', 'Configuration').map((each) => each.get('ObjectName'));
  if (element.is('EnableConfig') && names.length > 0 && !session.options.ignoreConfigurations)
    throw new Lack(
      'unsupported',
      `Its configurations (${names.join(', ')}) are not read. Give their values with --set and --connection, and add --ignore-configurations.`,
    );
}

export function checkSite(site: Site): void {
  const step = (work: () => unknown) => site.noting(work, undefined);
  if (site.element === site.file.root) step(() => checkPackage(site));
  else if (step(() => isDisabled(site)) && !site.properties.has('Disable')) return;

  for (const handler of site.element.is('DisableEventHandlers') ? [] : handlersOf(site)) {
    const event = handler.get('EventName');
    step(() =>
      EVENTS.includes(event)
        ? checkSite(handlerSite(site, handler, site))
        : unsupported(`A handler of ${event}`, 'Remove it.'),
    );
  }
  if (!isContainer(site)) {
    const child = step(() => (runsPackage(site) ? childPackageOf(site) : void actionOf(site)));
    if (child) checkSite(child as Site);
    return;
  }
  step(() => {
    passesOf(site);
    site.properties.finish(['MaxConcurrentExecutables', 'CheckpointFileName']);
  });
  step(() => {
    for (const { expression } of constraintsOf(site)) if (expression) site.variables.check(`!(${expression})`);
  });
  for (const child of childrenOf(site)) step(() => checkSite(new Site(site.session, site.file, child, site)));
}
