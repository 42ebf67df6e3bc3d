// Execute Process and Send Mail.

import { readFile } from 'node:fs/promises';
import { runProcess, sendMail } from '../../tasks/index.js';
import { Connection, settingsIn } from '../connections.js';
import { integerIn, needed } from '../problems.js';
import type { Site } from '../site.js';
import { type Element, isTrue } from '../xml.js';
import type { Action } from './action.js';

/** As a program of Windows splits its command line. No shell sees it. */
function argumentsIn(line: string): string[] {
  return (line.match(/(?:\\"|"(?:\\"|[^"])*"?|[^\s"])+/g) ?? []).map((each) =>
    each.replace(/\\"|"/g, (mark) => mark.slice(1)),
  );
}

export function executeProcess(site: Site, data: Element): Action {
  const { variables, session } = site;
  const get = (name: string, otherwise?: string) => site.properties.get(name, data.get(name, otherwise));
  const named = needed(get('Executable'), 'Its program');
  const program = /[\\/]/.test(named)
    ? site.localPath(() => get('Executable'))
    : (session.paths.mapped(named) ?? named);
  const args = argumentsIn(get('Arguments')).map((each) => session.paths.mapped(each) ?? each);
  const cwd = get('WorkingDirectory') ? site.localPath(() => get('WorkingDirectory')) : undefined;
  const [input, output, errors] = ['Input', 'Output', 'Error'].map((stream) => get(`Standard${stream}Variable`));
  for (const name of [input, output, errors].filter(Boolean)) variables.declared(name);
  const successCode = isTrue(get('FailTaskIfReturnCodeIsNotSuccessValue', 'True'))
    ? integerIn(get('SuccessValue', '0'), 'SuccessValue')
    : null;
  return {
    seconds: integerIn(get('TimeOut', '0'), 'TimeOut'),
    async run() {
      const { stdout, stderr } = await runProcess(program, args, {
        cwd,
        successCode,
        input: input ? variables.text(input) : undefined,
      });
      if (output) variables.set(output, stdout);
      if (errors) variables.set(errors, stderr);
    },
  };
}

function mailServer(connection: Connection): string {
  const { given, name } = connection.expect('SMTP');
  if (given !== undefined) return String(given);
  const settings = settingsIn(connection.text());
  const host = connection.properties.get('SmtpServer', settings.get('smtpserver'));
  connection.properties.finish();
  if (!host || isTrue(settings.get('usewindowsauthentication')))
    throw connection.lack(`It has no server, or logs in through Windows. Give --connection '${name}=smtp://HOST'.`);
  return `smtp://${host}${host.includes(':') ? '' : ':25'}${isTrue(settings.get('enablessl')) ? '?requireTLS=true' : ''}`;
}

export function mail(site: Site, data: Element): Action {
  const get = (property: string, attribute = property) => site.properties.get(property, data.get(attribute));
  const connection = Connection.find(site, get('SmtpConnection', 'SMTPServer'));
  const server = site.noting(() => mailServer(connection), '');
  const [from, to, cc, bcc] = ['From', 'To', 'CC', 'BCC'].map((line) => get(`${line}Line`, line).replaceAll(';', ','));
  const [source, kind, subject] = [get('MessageSource'), data.get('MessageSourceType'), get('Subject')];
  const file = kind === 'FileConnection' ? Connection.find(site, source).file() : undefined;
  const text = kind === 'Variable' ? site.variableText(source) : source;
  const attached = get('FileAttachments').split('|').filter(Boolean);
  const attachments = attached.map((_, index) =>
    site.localPath(() => get('FileAttachments').split('|').filter(Boolean)[index]),
  );
  const priority = ({ 1: 'low', 2: 'high', low: 'low', high: 'high' } as const)[get('Priority').toLowerCase() as 'low'];
  return {
    run: async () =>
      sendMail(server, {
        from,
        to,
        cc,
        bcc,
        subject,
        priority,
        attachments,
        text: file ? await readFile(file, 'utf8') : text,
      }),
  };
}
