# Overrides docker-compose.yml to restore a backup into a staging Postgres 18 cluster. See "Compose: Postgres 17 to 18"
# in docs/operating.md.
#
# The site cannot start on an empty database: with this file it only runs `restore`, and without it Postgres does not
# start until the staging directory has been renamed to the default PGDATA.

services:
  site:
    command: [restore, /data/upgrade.backup]
    restart: "no"

  postgres:
    command: [postgres]
    environment:
      PGDATA: /var/lib/postgresql/18/staging
    restart: "no"
