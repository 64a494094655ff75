# The GitHub App, on localhost. docs/app.md says how to set it up and let GitHub reach it.
services:
  limina:
    build: .
    ports:
      - "127.0.0.1:7433:7433"
    environment:
      LIMINA_API_TOKEN: ${LIMINA_API_TOKEN:?make one with openssl rand -hex 32}
      LIMINA_ACTION: ${LIMINA_ACTION:?name your copy of Limina on GitHub, as OWNER/REPO@COMMIT}
      LIMINA_PUBLIC_URL:
      GITHUB_SERVER_URL:
    volumes:
      - credentials:/var/lib/limina
      - cache:/var/cache/limina
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 60s

volumes:
  credentials:
  cache:
