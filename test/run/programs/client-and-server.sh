#!/usr/bin/env bash
# Runs a command as a server, and then its client: CLIENT, or else the same command with 127.0.0.1. It needs a network
# namespace of its own.
"$@" &
server=$!
until grep -qs ' 0A ' /proc/net/tcp /proc/net/tcp6; do
  kill -0 "$server" || exit
  if grep -qs '@wqekit/cm/' /proc/net/unix; then
    # An rdma_cm port shows once it is bound. By the time that its owner has slept for a while, it listens too.
    if grep -qs '^State:.S' "/proc/$server/status"; then asleep=$((asleep + 1)); else asleep=0; fi
    polls=$((polls + 1))
    ((asleep == 5 || polls == 100)) && break
  fi
  sleep 0.01
done
if [ -n "${CLIENT:-}" ]; then read -ra client <<<"$CLIENT"; else client=("$@" 127.0.0.1); fi
"${client[@]}" || {
  status=$?
  kill "$server"
  exit "$status"
}
wait "$server"
