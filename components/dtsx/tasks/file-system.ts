import { existsSync, statSync } from 'node:fs';
import { cp, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { MillraceError } from 'millrace/kernel';
import { Connection } from '../connections.js';
import { needed, unsupported } from '../problems.js';
import type { Site } from '../site.js';
import { type Element, isTrue } from '../xml.js';
import type { Action } from './action.js';

const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

export function fileSystem(site: Site, data: Element): Action {
  const { properties } = site;
  const pathOf = (side: 'Source' | 'Destination') => {
    const name = needed(properties.get(side, data.get(`Task${side}Path`)), `Its ${side.toLowerCase()}`);
    return data.is(`TaskIs${side}Variable`)
      ? site.localPath(() => site.variableText(name))
      : Connection.find(site, name).file();
  };
  const operation = data.get('TaskOperationType', 'CopyFile');
  const overwrites = isTrue(properties.get('OverwriteDestinationFile', data.get('TaskOverwriteDestFile')));
  const from = pathOf('Source');
  const remove = (path: string) => rm(path, { recursive: true, force: true });

  if (operation === 'DeleteFile') return { run: () => rm(from, { force: true }) };
  if (operation === 'DeleteDirectory') return { run: () => remove(from) };
  if (operation === 'DeleteDirectoryContent')
    return { run: async () => Promise.all((await readdir(from)).map((name) => remove(join(from, name)))) };
  const checkFree = (path: string) => {
    if (!overwrites && existsSync(path))
      throw new MillraceError(`${path} is there already, and the task may not overwrite it.`);
  };
  if (operation === 'CreateDirectory') {
    return {
      async run() {
        checkFree(from);
        await mkdir(from, { recursive: true });
      },
    };
  }
  if (!/^(?:(?:Copy|Move)(?:File|Directory)|RenameFile)$/.test(operation)) unsupported(`The operation ${operation}`);
  const given = pathOf('Destination');
  return {
    async run() {
      const isInto = operation === 'MoveFile' || (operation === 'CopyFile' && isFolder(given));
      const to = isInto ? join(given, basename(from)) : given;
      const copy = () =>
        cp(from, to, {
          recursive: operation.endsWith('Directory'),
          force: overwrites,
          errorOnExist: true,
          preserveTimestamps: true,
        });
      if (operation !== 'CopyDirectory') checkFree(to);
      if (operation.startsWith('Copy')) return copy();
      // A rename cannot cross disks, or go into a folder that has files.
      await rename(from, to).catch((error) =>
        /EXDEV|ENOTEMPTY/.test(error.code) ? copy().then(() => remove(from)) : Promise.reject(error),
      );
    },
  };
}
