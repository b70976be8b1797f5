#!/bin/sh
# Writes random passwords for the compose file to .env, beside it, unless that is there already.
set -eu
file="$(dirname "$0")/.env"
umask 077
if [ ! -e "$file" ]; then
  # Twenty characters are the most that a platform login holds.
  for name in REDIS PLATFORM SHOPS FLEET GRAFANA; do
    echo "${name}_PASSWORD=$(od -An -N10 -tx1 /dev/urandom | tr -d ' \n')"
  done > "$file"
fi
echo "The passwords are in $file."
