#!/bin/sh
# Sends a JSON or Avro file as one batch, and prints its receipt. Needs curl 7.71.
# Exits with 0 if it was accepted, 2 if it was but has dead letters, and 1 otherwise.
set -eu
[ $# -eq 3 ] || { echo "usage: $0 STREAM KEY FILE" >&2; exit 1; }
urls=${GATEWAY_URL:-http://127.0.0.1:8080}
receipt=$(mktemp)
trap 'rm -f "$receipt"' EXIT

# With --fail, --retry-all-errors would also repeat a 4xx, which cannot succeed.
status=$(curl --silent --show-error --max-time 60 \
  --retry 100 --retry-all-errors --retry-max-time 300 \
  --header "Idempotency-Key: $2" --header "Authorization: Bearer ${GATEWAY_TOKEN:-}" \
  --data-binary "@$3" --output "$receipt" --write-out '%{http_code}' \
  "${urls%%,*}/v1/streams/$1/records") || exit 1

cat "$receipt"
echo
case $status in
200 | 202) exit 0 ;;
207) exit 2 ;;
*) exit 1 ;;
esac
