/** Finds the Temporal server that the configuration names, and says what kind of server it is. */
import type { ConnectionLike } from '@temporalio/client';
import type { ClientConnectConfig } from '@temporalio/envconfig';
import type { Config } from '../../config.js';
import { LonghaulError, messageOf } from '../../core/errors.js';
import { excerpt } from '../../core/text.js';
import { hasOtherUsers } from '../../local/accounts.js';
import { ensureServer, findServer, lastAddress } from '../../local/server.js';
import { grpcProxyOptions } from '../../proxy.js';

export interface Server {
  connection: ClientConnectConfig['connectionOptions'] & { channelArgs?: Record<string, number> };
  namespace: string;
  /** The namespace is known to exist, so a connection need not ask. */
  isSetUp?: true;
  workflowsUrl: string | undefined;
}

/** Starts the embedded server, if that is the one to use and it is not running. */
export async function locateServer(config: Config): Promise<Server> {
  if (config.usesEmbeddedServer) {
    const { home, temporalCliPath: cliPath, onNotice } = config;
    const { address, uiUrl } = await ensureServer({ home, cliPath, onNotice });
    return {
      connection: { address, channelArgs: grpcProxyOptions(address) },
      namespace: 'default',
      isSetUp: true,
      workflowsUrl: workflowsUrl(uiUrl, 'default'),
    };
  }
  const { connectionOptions: connection, namespace = 'default' } = await readTemporalVariables(config);
  const uiUrl = config.uiUrl ?? ((await isTemporalCloud(config)) ? 'https://cloud.temporal.io' : undefined);
  const channelArgs = grpcProxyOptions(connection.address ?? 'localhost');
  return {
    connection: { ...connection, channelArgs },
    namespace,
    workflowsUrl: uiUrl && workflowsUrl(uiUrl, namespace),
  };
}

export async function isTemporalCloud(config: Config): Promise<boolean> {
  if (config.usesEmbeddedServer) return false;
  const { address = '' } = (await readTemporalVariables(config)).connectionOptions;
  return /\.(tmprl\.cloud|api\.temporal\.io)(:\d+)?$/i.test(address);
}

/** Whether the server is the home's own, which any account on the machine can use. The variables may name it too. */
export async function isEmbedded(config: Config): Promise<boolean> {
  if (config.usesEmbeddedServer) return true;
  const embedded = await findServer(config.home);
  if (!embedded) return false;
  const { address = 'localhost:7233' } = (await readTemporalVariables(config)).connectionOptions;
  return address.replace('localhost', '127.0.0.1') === embedded.address;
}

/** Whether the server may be sent text of prompts and answers. */
export async function allowsPreviews(config: Config): Promise<boolean> {
  return config.preview ?? !((await isEmbedded(config)) && hasOtherUsers());
}

/** Whether the embedded server has come back at another address than this one. */
export async function hasMoved(config: Config, { connection }: Server): Promise<boolean> {
  const address = config.usesEmbeddedServer ? await lastAddress(config.home) : undefined;
  return address !== undefined && address !== connection.address;
}

/** A client's or a worker's connection, once it is known to reach the namespace. */
export async function connectTo<C extends ConnectionLike>(
  { connection: options, namespace, isSetUp }: Server,
  open: (options: Server['connection']) => C | Promise<C>,
): Promise<C> {
  let connection: C | undefined;
  try {
    connection = await open(options);
    await connection.ensureConnected();
    if (!isSetUp) await connection.workflowService.describeNamespace({ namespace });
    return connection;
  } catch (cause) {
    await connection?.close();
    throw new LonghaulError(
      `Cannot reach the namespace "${namespace}" on the Temporal server at ${options.address ?? 'localhost:7233'} (${excerpt(messageOf(cause), 160)}). ` +
        'Start it, correct the TEMPORAL_ variables, or unset TEMPORAL_ADDRESS to use the embedded server.',
      { cause },
    );
  }
}

async function readTemporalVariables({ env }: Config): Promise<ClientConnectConfig> {
  const { loadClientConnectConfig } = await import('@temporalio/envconfig');
  const variables = Object.entries(env).filter((entry): entry is [string, string] => Boolean(entry[1]));
  try {
    return loadClientConnectConfig({ overrideEnvVars: Object.fromEntries(variables) });
  } catch (cause) {
    throw new LonghaulError(`The TEMPORAL_ variables cannot be used: ${messageOf(cause)}`, { cause });
  }
}

function workflowsUrl(uiUrl: string, namespace: string): string {
  return `${uiUrl}/namespaces/${encodeURIComponent(namespace)}/workflows`;
}
