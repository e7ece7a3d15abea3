const TYPES: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  409: 'conflict_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

/** A request that the API would not accept. */
export class Rejection extends Error {
  readonly status: number;
  readonly code: string | undefined;
  readonly details: object | undefined;

  constructor(
    message: string,
    { status = 400, code, details }: { status?: number; code?: string; details?: object } = {},
  ) {
    super(message);
    this.status = status;
    this.code = code;
    this.details = details;
  }
}

export function rejectIf(broken: unknown, rule: string, code?: string): void {
  if (broken) throw new Rejection(rule, { code });
}

/** Anything else that was thrown is a 400 too, so that a client stops instead of retrying a bug. */
export function asRejection(error: unknown): Rejection {
  return error instanceof Rejection
    ? error
    : new Rejection(`The request could not be handled: ${String(error)}`);
}

export function errorBody(
  {
    status,
    type,
    message,
    code,
    details: more,
  }: { status: number; type?: string; message?: string; code?: string; details?: object },
  requestId: string | null = null,
): { type: 'error'; error: object; request_id: string | null } {
  const errorType = type ?? TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error');
  const details = code ? { error_code: code, ...more } : more;
  return {
    type: 'error',
    error: { type: errorType, message: message ?? `Simulated ${errorType}`, details },
    request_id: requestId,
  };
}
