import { UsageError } from 'millrace/kernel';

/** Refuses a URL in which a part of the password would be taken for something else, and then be shown. */
export function checkUrl(url: string): void {
  const afterHost = url.replace(/^[^/]*\/\/[^/?#]*/, '');
  if (/^[^?]*@|#/.test(afterHost) || /^\?[^=]*@/.test(afterHost)) throw badUrl();
}

export function badUrl(): UsageError {
  return new UsageError(
    'The URL of the database is malformed. In a password, write # as %23, / as %2F, ? as %3F and % as %25.',
  );
}

export const isLoopback = (host: string): boolean => /^(?:localhost|127(?:\.\d+){3}|\[?::1\]?|\/.*)$/i.test(host);

/** How a server's database is named in messages, and told from others. */
export function namesOf(scheme: string, host: string, port: number | string, database = '') {
  return {
    name: `${scheme}://${host}:${port}/${database}`,
    identity: `${scheme}://${isLoopback(host) ? '' : host.toLowerCase()}:${port}/${database}`,
  };
}

const TRUST = /self[- ]signed|certificate|cert's|altnames/i;

/** The words of a system's error, and what to do about one that came of connecting. */
export function explainConnection(error: unknown, tlsRemedy: string): { problem: string; remedy?: string } {
  const { message, errors = [] } = error as AggregateError;
  const problem = message || errors.map((each) => each.message).join('; ');
  if (TRUST.test(problem) || /\bSSL\b|TLS|encrypt/i.test(problem)) return { problem, remedy: tlsRemedy };
  if (/ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|EHOSTUNREACH|Failed to connect|timeout/i.test(problem))
    return { problem, remedy: 'Check the host and port, and that the server is running.' };
  if (/ECONNRESET|EPIPE|socket hang up|connection (?:terminated|lost|error)|terminating connection/i.test(problem))
    return { problem, remedy: 'The connection was lost. Check the server and the network.' };
  return {
    problem,
    remedy: /password|login/i.test(problem) ? 'Check the user, the password and the database.' : undefined,
  };
}
