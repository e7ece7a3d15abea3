import { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common/lib/time';
import pRetry from 'p-retry';
import { SEARCH_ATTRIBUTES } from '../core/search-attributes.js';
import { grpcProxyOptions } from '../proxy.js';
import { LOOPBACK, type Ports } from './state.js';

const NAMESPACE = 'default';
const RETENTION = '30 days';
const START_TIMEOUT_MS = 60_000;
const CALL_TIMEOUT_MS = 3_000;
/** Temporal's `IndexedValueType`. */
const ATTRIBUTE_TYPES = { Keyword: 2, Double: 4 } as const;

interface Starting {
  ports: Ports;
  /** A namespace that only this server has. */
  signature: string;
  exited: AbortSignal;
}

/** Waits until a new server and its UI answer and have proved to be ours, and only then changes anything. */
export async function setUp({ ports, signature, exited }: Starting): Promise<void> {
  const connection = Connection.lazy({
    address: `${LOOPBACK}:${ports.grpc}`,
    interceptors: [],
    channelArgs: {
      ...grpcProxyOptions(LOOPBACK),
      'grpc.enable_http_proxy': 0,
      'grpc.initial_reconnect_backoff_ms': 50,
      'grpc.max_reconnect_backoff_ms': 50,
    },
  });

  async function attempt(): Promise<void> {
    await connection.workflowService.describeNamespace({ namespace: signature });
    const page = await fetch(`http://${LOOPBACK}:${ports.ui}/api/v1/namespaces/${signature}`, {
      signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
      redirect: 'error',
    });
    if (!(await page.text()).includes(signature) || !page.ok) throw new Error('its UI does not answer');
    await ensureAttributes(connection);
    await connection.workflowService.updateNamespace({
      namespace: NAMESPACE,
      config: { workflowExecutionRetentionTtl: msToTs(RETENTION) },
    });
  }

  try {
    await pRetry(() => connection.withDeadline(Date.now() + CALL_TIMEOUT_MS, attempt), {
      retries: Infinity,
      maxRetryTime: START_TIMEOUT_MS,
      factor: 1,
      minTimeout: 50,
      signal: exited,
    });
  } finally {
    await connection.close();
  }
}

/** The server's flags register attributes only in a new database. One from an earlier release may lack some. */
async function ensureAttributes({ operatorService }: Connection): Promise<void> {
  const { customAttributes } = await operatorService.listSearchAttributes({ namespace: NAMESPACE });
  const missing = Object.entries(SEARCH_ATTRIBUTES).filter(([name]) => !(name in customAttributes));
  if (missing.length === 0) return;
  const searchAttributes = Object.fromEntries(missing.map(([name, type]) => [name, ATTRIBUTE_TYPES[type]]));
  await operatorService.addSearchAttributes({ namespace: NAMESPACE, searchAttributes });
}
