// A package's file, with the connections and parameters of the project in its folder.

import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { Lack } from './problems.js';
import { parameterType, variableType } from './types.js';
import { storedValue, type Variable } from './variables.js';
import { type Element, readXml } from './xml.js';

export interface PackageFile {
  path: string;
  name: string;
  root: Element;
  /** Its own, and then the project's. */
  connections: Element[];
  parameters: (Variable & { sensitive: boolean })[];
}

function parameter(name: string, id: string, type: string, sensitive: boolean, stored: Element | undefined) {
  const isLost =
    sensitive &&
    (!stored?.text.trim() ||
      stored.is('Encrypted') ||
      stored.children.length > 0 ||
      stored.attributes.Salt !== undefined);
  const lacking = isLost ? `Its value is encrypted, or was not saved. Give --set '${name}=VALUE'.` : undefined;
  return {
    name,
    id,
    type,
    sensitive,
    lacking,
    value: isLost ? undefined : storedValue(type, stored?.text ?? '', name),
  };
}

function projectParameters(folder: string): PackageFile['parameters'] {
  const path = join(folder, 'Project.params');
  return (existsSync(path) ? readXml(path).all('Parameter') : []).map((each) => {
    const property = (name: string) => each.all('Properties', 'Property').find((own) => own.get('Name') === name);
    const [type, sensitive] = [parameterType(property('DataType')?.text ?? '18'), property('Sensitive')?.text === '1'];
    return parameter(`$Project::${each.get('Name')}`, property('ID')?.text ?? '', type, sensitive, property('Value'));
  });
}

export function readPackage(path: string): PackageFile {
  const root = readXml(path);
  if (root.tag === 'EncryptedData')
    throw new Lack(
      'unsupported',
      'The whole package is encrypted. Save it with the ProtectionLevel DontSaveSensitive.',
    );
  if (root.tag !== 'Executable') throw new Lack('invalid', 'The file is not a package. Name a .dtsx that SSIS saved.');
  const version =
    root
      .all('Property')
      .find((each) => each.get('Name') === 'PackageFormatVersion')
      ?.text.trim() ?? '8';
  if (version !== '6' && version !== '8')
    throw new Lack(
      'unsupported',
      `Its format is ${version}, and only 6 and 8 are read. Open it in Visual Studio for SQL Server 2012 or later, and save it.`,
    );

  const folder = dirname(path);
  const shared = readdirSync(folder).filter((name) => /\.conmgr$/i.test(name));
  const own = root
    .all('PackageParameters', 'PackageParameter')
    .map((each) =>
      parameter(
        `$Package::${each.get('ObjectName')}`,
        each.get('DTSID'),
        variableType(each.get('DataType', '8')),
        each.is('Sensitive'),
        each.first('Property'),
      ),
    );
  return {
    path,
    name: basename(path, extname(path)),
    root,
    connections: [
      ...root.all('ConnectionManagers', 'ConnectionManager'),
      ...shared.map((name) => readXml(join(folder, name))),
    ],
    parameters: [...projectParameters(folder), ...own],
  };
}
