import { LonghaulError } from '../core/errors.js';
import { SECRET_REFERENCE, type Secrets } from '../core/secrets.js';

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
