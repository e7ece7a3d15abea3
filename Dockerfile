# Temporal's native worker needs glibc, so the base is Debian and not Alpine.
FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
COPY scripts scripts
COPY src src
# `npm ci` also builds.
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
# Temporal's worker checks TLS servers, such as Temporal Cloud, against the system's certificates.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
# A new named volume takes its owner and mode from the folder that it is mounted on.
RUN install --directory --owner=node --group=node --mode=700 /var/lib/longhaul /var/lib/longhaul/store /app/jobs
ENV NODE_ENV=production LONGHAUL_HOME=/var/lib/longhaul
USER node
# Under /app, a mounted tools module finds the Anthropic SDK and zod.
WORKDIR /app/jobs
EXPOSE 8080 9464
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["worker", "--health", "0.0.0.0:8080", "--metrics", "0.0.0.0:9464"]
