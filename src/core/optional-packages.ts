import { codeOf, LonghaulError, messageOf } from './errors.js';

/** For the `catch` of an import that needs an optional package. `what` begins the sentence, as in "An S3 store". */
export function explainMissing(what: string): (cause: unknown) => never {
  return (cause) => {
    const name = /^Cannot find package '([^']+)'/.exec(messageOf(cause))?.[1];
    if (codeOf(cause) !== 'ERR_MODULE_NOT_FOUND' || name === undefined) throw cause;
    // The others have to match the versions that package.json names.
    const command = name.startsWith('@anthropic-ai/')
      ? `npm install ${name}`
      : 'npm install --include=optional';
    throw new LonghaulError(`${what} needs the package ${name}. Install it beside Longhaul: ${command}`, {
      cause,
    });
  };
}
