/* A library that uses the card before main. */
#include <infiniband/verbs.h>
#include <stdio.h>

__attribute__((constructor)) static void use_the_card(void) {
  struct ibv_device* device = ibv_get_device_list(NULL)[0];
  struct ibv_context* context = ibv_open_device(device);
  struct ibv_cq* cq = ibv_create_cq(context, 16, NULL, NULL, 0);
  struct ibv_qp_init_attr wanted = {.send_cq = cq, .recv_cq = cq, .cap = {4, 4, 1, 1, 0}, .qp_type = IBV_QPT_RC};
  if (ibv_create_qp(ibv_alloc_pd(context), &wanted)) printf("%s has a queue pair\n", ibv_get_device_name(device));
}
