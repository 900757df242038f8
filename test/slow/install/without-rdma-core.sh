#!/usr/bin/env bash
# without-rdma-core.sh HOME COMMAND...: runs COMMAND as "nobody" on this system less its rdma-core. Needs root.
# The files are removed from an overlay in a private mount namespace, so the real system keeps them.
set -euo pipefail
if [ -z "${IN_MOUNT_NAMESPACE:-}" ]; then IN_MOUNT_NAMESPACE=1 exec unshare --mount "$0" "$@"; fi
home=$1
shift

layers=$home.layers
mkdir -p "$layers"
mount -t tmpfs layers "$layers"
for folder in usr etc; do
  mkdir "$layers/$folder" "$layers/$folder-work"
  mount -t overlay -o "lowerdir=/$folder,upperdir=$layers/$folder,workdir=$layers/$folder-work" overlay "/$folder"
done
rm -rf /usr/include/infiniband /etc/libibverbs.d /usr/lib/*/lib{ibverbs,mlx5,efa,nl-3,nl-route-3}*

chown -R nobody "$home"
exec setpriv --reuid=nobody --regid=nogroup --clear-groups \
  env -u XDG_CACHE_HOME -u npm_config_cache -u npm_config_userconfig HOME="$home" "$@"
