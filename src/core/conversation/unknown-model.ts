/**
 * Whether an error says that the job's model does not exist. The API has no code for that, and its 404 shares the
 * reason `not_found` with that of a wrong base URL, so the wording decides.
 */
export function namesUnknownModel(error: string): boolean {
  return /not_found_error: (model:|.*\bmodel\b.*(not found|not exist))/i.test(error);
}

export const UNKNOWN_MODEL_ADVICE =
  'The API does not know this model. Correct "model" or --model, and run the job again.';
