/** Asks the API about the key and a model, by calls that cost nothing. A gateway or a cloud may have neither call. */
import type Anthropic from '@anthropic-ai/sdk';
import { namesUnknownModel } from '../core/conversation/providers.js';
import type { Finding } from '../core/finding.js';
import type { ClaudeAccess } from './access.js';
import { classify, type Fault, settingNamesOf } from './errors.js';
import { requestFor } from './provider-request.js';

const OPTIONS = { timeout: 10_000, maxRetries: 0 };
const NOT_OFFERED = [404, 405, 501];

/** `ifUnknown` is the advice for a model that the provider does not have. */
export async function probe(access: ClaudeAccess, name: string, ifUnknown: string): Promise<Finding[]> {
  const { title } = access.provider;
  const client = await access.client();
  const messages = [{ role: 'user' as const, content: 'Hello' }];
  const { model } = requestFor(access.provider, { model: name, messages, max_tokens: 1 });
  const { models } = client as Partial<Anthropic>;
  let info: Anthropic.ModelInfo | undefined;
  const describe = async (): Promise<void> => {
    info = await models?.retrieve(model, {}, OPTIONS);
  };
  const count = (): Promise<unknown> => client.beta.messages.countTokens({ model, messages }, OPTIONS);

  // A gateway may refuse to describe a model to a key that can use it, so if that fails, we try counting tokens.
  const first = models && (await faultOf(describe, access));
  const needsCount = !models || first?.answered === true;
  const fault = needsCount ? await faultOf(count, access) : first;
  const key = (status: Finding['status'], message: string): Finding => ({ check: 'key', status, message });
  const settings = settingNamesOf(access.provider);
  const accepted = key('ok', `${title} accepts it.`);
  if (!fault) return [accepted, available(model, info)];

  const faults = first ? [first, fault] : [fault];
  if (faults.some(({ message }) => namesUnknownModel(message))) {
    const message = `${title} does not know ${model}. ${ifUnknown}`;
    return [accepted, { check: 'model', status: 'fail', message }];
  }
  const unknown: Finding = { check: 'model', status: 'warn', message: `${model} could not be checked.` };
  const refusal = faults.find(({ errorClass }) => errorClass === 'authentication') ?? fault;
  if (!fault.answered)
    return [
      key('fail', `No answer (${fault.message}). Check the network, the proxy and ${settings.address}.`),
      unknown,
    ];
  if (['authentication', 'permission', 'billing', 'spend_limit'].includes(refusal.errorClass))
    return [
      key('fail', `${refusal.message}. Check ${settings.key}, and the account's rights and credit.`),
      unknown,
    ];
  const why = NOT_OFFERED.includes(fault.status ?? 0)
    ? 'this address has no free call to try it with'
    : fault.message;
  return [key('warn', `It is set, but could not be checked: ${why}. A first run will tell.`), unknown];
}

function available(model: string, info: Anthropic.ModelInfo | undefined): Finding {
  const retires = info?.retires_at ? `, and retires on ${info.retires_at.slice(0, 10)}` : '';
  // A gateway may leave any of this out.
  const { server_tools: tools, structured_outputs: formats }: Partial<Anthropic.ModelCapabilities> =
    info?.capabilities ?? {};
  const lacks = [
    tools?.web_search.supported === false && 'It has no web search, which the default job needs.',
    formats?.supported === false && 'It has no structured outputs, so JSON is asked for in the prompt.',
  ].filter(Boolean);
  const message = [`${model} is available${retires}.`, ...lacks].join(' ');
  return { check: 'model', status: lacks.length > 0 ? 'warn' : 'ok', message };
}

function faultOf(call: () => Promise<unknown>, { credentials }: ClaudeAccess): Promise<Fault | undefined> {
  return call().then(
    () => undefined,
    (error: unknown) => classify(error, credentials),
  );
}
