#!/usr/bin/env bash
# Runs a command as a server, and then with 127.0.0.1 as its client. It needs a network namespace of its own.
"$@" &
server=$!
until grep -qs ' 0A ' /proc/net/tcp /proc/net/tcp6; do
  kill -0 "$server" || exit
  sleep 0.01
done
"$@" 127.0.0.1 || {
  status=$?
  kill "$server"
  exit "$status"
}
wait "$server"
