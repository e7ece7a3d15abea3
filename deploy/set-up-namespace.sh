#!/bin/sh
# Prepares $TEMPORAL_NAMESPACE on $TEMPORAL_ADDRESS for Longhaul. It is safe to run again.
set -eu

operator() {
  temporal operator "$@" --address "$TEMPORAL_ADDRESS" --namespace "$TEMPORAL_NAMESPACE"
}

# A new server, and then a new namespace, take some seconds to become usable.
patiently() {
  for _ in $(seq 60); do
    "$@" && return
    sleep 2
  done
  return 1
}

ensure_namespace() {
  operator namespace describe >/dev/null 2>&1 || operator namespace create --retention 720h
}

patiently ensure_namespace
# The same list as in src/core/search-attributes.ts.
patiently operator search-attribute create \
  --name LonghaulStatus --type Keyword \
  --name LonghaulStopReason --type Keyword \
  --name LonghaulCostUsd --type Double \
  --name LonghaulTag --type Keyword \
  --name LonghaulAttention --type Keyword
