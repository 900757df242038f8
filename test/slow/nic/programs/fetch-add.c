/* Adds 1 to a word that holds 5, through UCX's rc_mlx5 transport, and prints the value that UCX fetched. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uct/api/uct.h>

static void must(ucs_status_t status) {
  if (!UCS_STATUS_IS_ERR(status)) return;
  fprintf(stderr, "%s\n", ucs_status_string(status));
  exit(1);
}

static uct_component_h infiniband(void) {
  uct_component_h* components;
  unsigned count;
  must(uct_query_components(&components, &count));
  for (unsigned index = 0; index < count; ++index) {
    uct_component_attr_t found = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};
    must(uct_component_query(components[index], &found));
    if (strcmp(found.name, "ib") == 0) return components[index];
  }
  exit(1);
}

static uct_ep_h connect_to_itself(uct_md_h domain, uct_worker_h worker) {
  const uct_iface_params_t port = {.field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE,
                                   .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
                                   .mode.device = {"rc_mlx5", "mlx5_soft0:1"}};
  uct_iface_config_t* settings;
  uct_iface_h interface;
  uct_ep_h endpoint;
  uint64_t port_address[32], endpoint_address[32];
  must(uct_md_iface_config_read(domain, "rc_mlx5", NULL, NULL, &settings));
  must(uct_iface_open(domain, worker, &port, settings, &interface));
  uct_iface_progress_enable(interface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
  must(uct_ep_create(&(uct_ep_params_t){.field_mask = UCT_EP_PARAM_FIELD_IFACE, .iface = interface}, &endpoint));
  must(uct_iface_get_device_address(interface, (uct_device_addr_t*)port_address));
  must(uct_ep_get_address(endpoint, (uct_ep_addr_t*)endpoint_address));
  must(uct_ep_connect_to_ep(endpoint, (uct_device_addr_t*)port_address, (uct_ep_addr_t*)endpoint_address));
  return endpoint;
}

static void ignore(uct_completion_t* completion) { (void)completion; }

int main(void) {
  static uint64_t word = 5, fetched, packed_key[32];
  const uct_component_h component = infiniband();
  uct_md_config_t* settings;
  uct_md_h domain;
  ucs_async_context_t* context;
  uct_worker_h worker;
  must(uct_md_config_read(component, NULL, NULL, &settings));
  must(uct_md_open(component, "mlx5_soft0", settings, &domain));
  must(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &context));
  must(uct_worker_create(context, UCS_THREAD_MODE_SINGLE, &worker));
  const uct_ep_h endpoint = connect_to_itself(domain, worker);

  uct_mem_h region;
  uct_rkey_bundle_t key;
  must(uct_md_mem_reg(domain, &word, sizeof word, UCT_MD_MEM_ACCESS_ALL, &region));
  must(uct_md_mkey_pack(domain, region, packed_key));
  must(uct_rkey_unpack(component, packed_key, &key));
  uct_completion_t done = {ignore, 1, UCS_OK};
  must(uct_ep_atomic64_fetch(endpoint, UCT_ATOMIC_OP_ADD, 1, &fetched, (uintptr_t)&word, key.rkey, &done));
  while (done.count != 0) uct_worker_progress(worker);
  printf("fetched %" PRIu64 ", left %" PRIu64 "\n", fetched, word);
  fflush(stdout);
  _Exit(0);
}
