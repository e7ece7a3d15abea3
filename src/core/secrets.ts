import { LonghaulError } from './errors.js';

/** A credential field holds `${NAME}`, never the secret itself. */
export const SECRET_REFERENCE = /^\$\{(\w+)\}$/;

/** The variables that a worker's operator has allowed jobs to name. */
export type Secrets = Readonly<Record<string, string | undefined>>;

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

/** Servers quote credentials back in their errors, and errors are stored and logged. */
export function redact(text: string, secrets: (string | null | undefined)[]): string {
  return secrets.reduce<string>(
    (result, secret) => (secret && secret.length >= 8 ? result.replaceAll(secret, '[redacted]') : result),
    text,
  );
}
