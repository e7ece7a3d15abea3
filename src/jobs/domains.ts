import { domainToASCII } from 'node:url';

export const DOMAIN_HINT = 'must be one domain, such as example.com';

/** Whether the API accepts this domain: it has no scheme or port, and wildcards only in the path. */
export function isDomain(text: string): boolean {
  return /^[^\s/:*,;@]+(\/\S*)?$/.test(text);
}

/** A domain as people paste it, such as `https://Example.com/` or `*.example.com`, in the API's form. */
export function plainDomain(written: string): string | undefined {
  const text = written.trim().replace(/^(https?:\/\/)?(\*?\.)?/i, '');
  if (!isDomain(text)) return undefined;
  const [name = '', ...path] = text.split('/');
  const host = domainToASCII(name);
  return host === '' ? undefined : [host, ...path].join('/').replace(/\/$/, '');
}
