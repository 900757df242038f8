#!/usr/bin/env bash
# Runs a command as a server, and then its client: CLIENT, or else the same command with 127.0.0.1. It needs a network
# namespace of its own.
"$@" &
server=$!
until grep -qs ' 0A ' /proc/net/tcp /proc/net/tcp6 || grep -qs '@wqekit/cm/' /proc/net/unix; do
  kill -0 "$server" || exit
  sleep 0.01
done
if [ -n "${CLIENT:-}" ]; then read -ra client <<<"$CLIENT"; else client=("$@" 127.0.0.1); fi
"${client[@]}" || {
  status=$?
  kill "$server"
  exit "$status"
}
wait "$server"
