/** Sorts whatever can go wrong with a request into a class, and says whether another try can help. */
import { codeOf, messageOf, rootOf } from '../core/errors.js';
import { safeExcerpt, type SecretValues } from '../core/secrets.js';
import {
  namesUnknownModel,
  type Provider,
  PROVIDERS,
  UNKNOWN_MODEL_ADVICE,
} from '../core/conversation/providers.js';

export interface Fault {
  /** A short code. It becomes the run's `reason` if the fault ends it. */
  errorClass: string;
  /** Short, and without secrets. */
  message: string;
  retry: boolean;
  retryAfterMs?: number;
  requestId?: string;
  /** The API's own `error_code`. */
  code?: string;
  status?: number;
  headers?: Headers;
  /** The blocks that the API says are at fault, such as `messages.2.content.0`. */
  paths?: string[];
  /** The connection was made and then broke, so the request may have arrived. */
  wasCut?: boolean;
  /** The API said no, as opposed to the connection or the stream breaking. */
  answered: boolean;
}

/** The parts of the SDK's `APIError` that matter. A user's own client may come from another copy of the SDK. */
interface ApiErrorLike {
  status?: number;
  type?: string | null;
  errorCode?: string | null;
  apiMessage?: string | null;
  requestID?: string | null;
  headers?: Headers;
  details?: { error_code?: string; paths?: string[] } | null;
}

/** Errors inside a stream or a Message Batch have a type and no status. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  rate_limit_error: 429,
  overloaded_error: 529,
};

const CLASS_OF_STATUS: Record<number, string> = {
  401: 'authentication',
  402: 'billing',
  403: 'permission',
  404: 'not_found',
  408: 'timeout',
  409: 'conflict',
  413: 'request_too_large',
  429: 'rate_limit',
  529: 'overloaded',
};

const RETRIED = new Set(['timeout', 'conflict', 'rate_limit', 'overloaded', 'server_error']);

/** The codes of a connection that broke after it was made. */
const CUT_CONNECTION = /^(UND_ERR_SOCKET|ECONNRESET|ECONNABORTED|HPE_\w+)$/;

export function classify(error: unknown, secrets: SecretValues, streamBegan = false): Fault {
  const api = (error ?? {}) as ApiErrorLike;
  const status = api.status ?? (api.type ? (STATUS_OF_TYPE[api.type] ?? 500) : undefined);
  if (status === undefined) return unanswered(error, secrets, streamBegan);
  const text = safeExcerpt(api.apiMessage ?? messageOf(error), 500, secrets);
  const errorClass = classOf(status, api.errorCode ?? '', text);
  return {
    errorClass,
    message: `${api.status ?? 'Error'} ${api.type ?? errorClass}: ${text}`,
    retry: RETRIED.has(errorClass) || (streamBegan && errorClass !== 'spend_limit'),
    retryAfterMs: retryAfterMs(api.headers),
    requestId: api.requestID ?? undefined,
    code: api.errorCode ?? undefined,
    status: api.status,
    headers: api.headers,
    paths: api.details?.paths,
    answered: true,
  };
}

/** The `error` of a response's body or of a Message Batch's result. */
export interface ErrorBody {
  type?: string;
  message?: string;
  details?: ApiErrorLike['details'];
}

export function faultIn(
  { type, message, details }: ErrorBody,
  requestID: string | null | undefined,
  secrets: SecretValues,
): Fault {
  return classify({ type, apiMessage: message, errorCode: details?.error_code, details, requestID }, secrets);
}

interface SettingNames {
  key: string;
  address: string;
}

/** What to call them in advice. A cloud does not read Anthropic's variables. */
export function settingNamesOf(provider: Provider): SettingNames {
  return provider === PROVIDERS.anthropic
    ? { key: 'ANTHROPIC_API_KEY', address: 'ANTHROPIC_BASE_URL' }
    : { key: `the credentials for ${provider.title}`, address: `the address of ${provider.title}` };
}

function adviceOn({ key, address }: SettingNames): Record<string, string> {
  return {
    authentication: `Check ${key} where the worker runs, then resume the run.`,
    billing: "Check the account's credit, then resume the run.",
    spend_limit:
      "The account's spend limit is reached. Raise it or wait until it resets, then resume the run.",
    permission: 'Check that the key may use this model and these tools, then resume the run.',
    not_found: `Check ${address} where the worker runs, and any file or container that the job names.`,
    unknown_model: UNKNOWN_MODEL_ADVICE,
    request_too_large:
      'The request has outgrown what the API takes. Start a new run with fewer or smaller attachments and tool results, or with "compaction: true".',
    invalid_request:
      'The same request would be refused again. Correct the setting, message or tool that the error names, and run the job again.',
    bad_response: `Check that ${address} leads to a gateway that passes Messages API responses on, then resume the run.`,
    internal:
      "This is a bug, in Longhaul or in the worker's own Anthropic client, and not the network. Once it is fixed, resume the run.",
  };
}

export function withAdvice({ errorClass, message }: Fault, provider: Provider): string {
  const advice = adviceOn(settingNamesOf(provider))[
    namesUnknownModel(message) ? 'unknown_model' : errorClass
  ];
  return `${message.replace(/\.?$/, '.')} ${advice ?? 'Resume the run to try again.'}`;
}

function unanswered(error: unknown, secrets: SecretValues, streamBegan: boolean): Fault {
  const root = rootOf(error);
  if (isBug(root, streamBegan)) {
    const place = /^\s+(at .*)/m.exec(root.stack ?? '')?.[1];
    const message = safeExcerpt(`${root.name}: ${root.message}${place ? ` (${place})` : ''}`, 500, secrets);
    return { errorClass: 'internal', message, retry: false, answered: false };
  }
  const errorClass = streamBegan ? 'broken_stream' : 'connection';
  const wasCut = CUT_CONNECTION.test(String(codeOf(root))) && !/before secure TLS/.test(messageOf(root));
  return {
    errorClass,
    message: safeExcerpt(withCauses(error), 300, secrets),
    retry: true,
    answered: false,
    wasCut,
  };
}

/** `fetch` reports a network error as a `TypeError` too, and a damaged event of a stream is a `SyntaxError`. */
function isBug(root: unknown, streamBegan: boolean): root is Error {
  if (root instanceof TypeError) return !/^(fetch failed|terminated|Failed to fetch)$/.test(root.message);
  return (
    root instanceof ReferenceError ||
    root instanceof RangeError ||
    (root instanceof SyntaxError && !streamBegan)
  );
}

function classOf(status: number, code: string, text: string): string {
  if (code.endsWith('spend_limit_reached')) return 'spend_limit';
  if (code === 'request_body_timeout') return 'timeout';
  if (status === 400) {
    // These have no error code, so their wording is all there is to go by.
    if (/usage limits/i.test(text)) return 'spend_limit';
    if (/credit balance/i.test(text)) return 'billing';
    if (/prompt is too long/i.test(text) || code.endsWith('_limit_exceeded')) return 'request_too_large';
  }
  return CLASS_OF_STATUS[status] ?? (status >= 500 ? 'server_error' : 'invalid_request');
}

function retryAfterMs(headers: Headers | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const readings = [Number(headers?.get('retry-after-ms')), Number(after) * 1000];
  return [...readings, Number.isNaN(Number(after)) ? Date.parse(after) - Date.now() : 0].find((ms) => ms > 0);
}

function withCauses(error: unknown): string {
  const root = rootOf(error);
  const detail = root === error ? '' : messageOf(root);
  return detail ? `${messageOf(error).replace(/\.$/, '')} (${detail})` : messageOf(error);
}
