import { LonghaulError } from './errors.js';
import { excerpt } from './text.js';

/** A credential field holds `${NAME}`, never the secret itself. */
export const SECRET_REFERENCE = /^\$\{(\w+)\}$/;

/** The variables that a worker's operator has allowed jobs to name. */
export type Secrets = Readonly<Record<string, string | undefined>>;

export function allowedIn(env: Secrets, names: readonly string[] = []): Secrets {
  return Object.fromEntries(names.map((name) => [name, env[name]]));
}

export type SecretValues = (string | null | undefined)[];

/** Hiding values such as `1` or `true` would garble a message and protect nothing. */
const SHORTEST_SECRET = 5;

/** Servers quote credentials back in their errors, and errors are stored and logged. */
export function redact(text: string, secrets: SecretValues): string {
  return secrets
    .filter((secret): secret is string => (secret?.length ?? 0) >= SHORTEST_SECRET)
    .flatMap((secret) => [
      secret,
      encodeURIComponent(secret.toWellFormed()),
      JSON.stringify(secret).slice(1, -1),
    ])
    .sort((a, b) => b.length - a.length)
    .reduce((cleared, secret) => cleared.replaceAll(secret, '[redacted]'), text);
}

/** The start of a server's message, without secrets. They are removed first, because a cut could leave half of one. */
export function safeExcerpt(text: string, length: number, secrets: SecretValues): string {
  return excerpt(redact(text, secrets), length);
}

/** As `redact`, for every text in content blocks. Base64 is left alone, since a chance match would break the file. */
export function redactBlocks<T>(blocks: T[], secrets: SecretValues): T[] {
  return JSON.parse(JSON.stringify(blocks), function (this: { type?: unknown }, key, value: unknown) {
    const isText =
      typeof value === 'string' && key !== 'type' && this.type !== 'base64' && key !== 'media_type';
    return isText ? redact(value, secrets) : value;
  }) as T[];
}

export const FETCHABLE_HINT = 'an http:// or https:// URL with no user name or password';

/** `fetch` refuses a URL with a password, and quotes it in the error. */
export function isFetchable(url: string): boolean {
  if (!URL.canParse(url)) return false;
  const { protocol, username, password } = new URL(url);
  return /^https?:$/.test(protocol) && !username && !password;
}

export function resolveSecret(text: string, secrets: Secrets): string {
  const name = SECRET_REFERENCE.exec(text)?.[1];
  if (name === undefined) return text;
  const value = Object.hasOwn(secrets, name) ? secrets[name] : undefined;
  if (!value) {
    throw new LonghaulError(
      `The worker may not read the secret ${name}, or it is not set. Set it there and pass --allow-env ${name}.`,
    );
  }
  return value;
}
