/** Sends spans by OTLP over HTTP. OpenTelemetry's own transport knows nothing of proxies, so this one uses `fetch`. */
import { gzipSync } from 'node:zlib';
import { baggageUtils } from '@opentelemetry/core';
import {
  createOtlpNetworkExportDelegate,
  type ExportResponse,
  OTLPExporterBase,
} from '@opentelemetry/otlp-exporter-base';
import { JsonTraceSerializer, ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import type { ReadableSpan, SpanExporter } from '@opentelemetry/sdk-trace-base';
import pRetry, { AbortError } from 'p-retry';
import { type Config, variableIn } from '../../config.js';
import { LonghaulError, messageOf, rootOf } from '../../core/errors.js';
import { FETCHABLE_HINT, isFetchable } from '../../core/secrets.js';
import { fetchWithProxy } from '../../proxy.js';

const PROTOCOLS = new Map([
  ['http/protobuf', { serializer: ProtobufTraceSerializer, type: 'application/x-protobuf' }],
  ['http/json', { serializer: JsonTraceSerializer, type: 'application/json' }],
]);
const WORTH_RETRYING = [429, 502, 503, 504];

export function otlpExporter(url: string, { env, onNotice }: Config): SpanExporter {
  const read = variableIn(env);
  const setting = (name: string): string | undefined =>
    read(`OTEL_EXPORTER_OTLP_TRACES_${name}`) ?? read(`OTEL_EXPORTER_OTLP_${name}`);
  const protocol = PROTOCOLS.get(setting('PROTOCOL') ?? 'http/protobuf');
  if (!protocol) throw new LonghaulError('OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json.');
  if (!isFetchable(url)) throw new LonghaulError(`OTEL_EXPORTER_OTLP_ENDPOINT must be ${FETCHABLE_HINT}.`);
  const compresses = setting('COMPRESSION') === 'gzip';
  const headers = {
    ...baggageUtils.parseKeyPairsIntoRecord(setting('HEADERS')),
    'content-type': protocol.type,
    ...(compresses && { 'content-encoding': 'gzip' }),
  };
  const send = fetchWithProxy(env);
  let hasWarned = false;

  async function post(body: Uint8Array, signal: AbortSignal): Promise<void> {
    const response = await send(url, { method: 'POST', headers, body, signal });
    await response.body?.cancel();
    if (response.ok) return;
    const message = `it answered ${response.status}`;
    throw WORTH_RETRYING.includes(response.status) ? new Error(message) : new AbortError(message);
  }

  const transport = {
    shutdown: () => undefined,
    async send(data: Uint8Array, timeoutMs: number): Promise<ExportResponse> {
      const signal = AbortSignal.timeout(timeoutMs);
      const body = compresses ? gzipSync(data) : data;
      try {
        await pRetry(() => post(body, signal), { retries: 2, minTimeout: 250, signal });
        return { status: 'success' };
      } catch (cause) {
        if (!hasWarned)
          onNotice(
            `Traces are being lost, because the collector did not take them: ${messageOf(rootOf(cause))}`,
          );
        hasWarned = true;
        return { status: 'failure', error: new Error('The export failed.', { cause }) };
      }
    },
  };
  const timeoutMillis = Number(setting('TIMEOUT')) > 0 ? Number(setting('TIMEOUT')) : 10_000;
  const limits = { timeoutMillis, concurrencyLimit: 30, compression: 'none' as const };
  return new OTLPExporterBase<ReadableSpan[]>(
    createOtlpNetworkExportDelegate(limits, protocol.serializer, transport),
  );
}
