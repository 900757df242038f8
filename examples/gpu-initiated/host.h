// The part that runs on the host: it opens the card, and makes every queue in one UMEM.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "commands.h"

namespace devx {

template <typename T>
T Must(T result, const char* what) {
  if (result) return result;
  std::perror(what);
  _exit(2);
}

struct Object {
  mlx5dv_devx_obj* handle;
  uint32_t number;
};

class Host {
 public:
  static constexpr size_t kPageBytes = 4096;

  Host(uint8_t port_number, size_t umem_bytes) : port(port_number) {
    ibv_device** devices = Must(ibv_get_device_list(nullptr), "ibv_get_device_list");
    mlx5dv_context_attr attributes{MLX5DV_CONTEXT_FLAGS_DEVX, 0};
    context = Must(mlx5dv_open_device(Must(devices[0], "no device"), &attributes), "mlx5dv_open_device");
    ibv_free_device_list(devices);
    Must(ibv_query_port(context, port, &link_) == 0, "ibv_query_port");
    pd = Must(ibv_alloc_pd(context), "ibv_alloc_pd");
    mlx5dv_pd domain{};
    mlx5dv_obj object{};
    object.pd = {pd, &domain};
    Must(mlx5dv_init_obj(&object, MLX5DV_OBJ_PD) == 0, "mlx5dv_init_obj");
    pdn = domain.pdn;
    Must(mlx5dv_devx_query_eqn(context, 0, &eqn) == 0, "mlx5dv_devx_query_eqn");
    uar = Must(mlx5dv_devx_alloc_uar(context, MLX5DV_UAR_ALLOC_TYPE_BF), "mlx5dv_devx_alloc_uar");
    void* pages = mmap(nullptr, umem_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory = static_cast<uint8_t*>(Must(pages == MAP_FAILED ? nullptr : pages, "mmap"));
    umem = Must(mlx5dv_devx_umem_reg(context, memory, umem_bytes, IBV_ACCESS_LOCAL_WRITE), "mlx5dv_devx_umem_reg");
  }

  bool is_roce() const { return link_.link_layer == IBV_LINK_LAYER_ETHERNET; }

  // The first page holds the doorbell records, a cache line each. Each ring starts a page.
  Place Allocate(size_t ring_bytes) {
    const Place place{umem->umem_id, next_ring_, next_record_};
    next_ring_ += (ring_bytes + kPageBytes - 1) / kPageBytes * kPageBytes;
    next_record_ += 64;
    return place;
  }

  Object Create(Command command) const {
    mlx5dv_devx_obj* handle = Must(command.Create(context), "mlx5dv_devx_obj_create");
    return {handle, static_cast<uint32_t>(command.Get(kNumber))};
  }

  void Connect(Object qp, uint32_t peer_qpn, const mlx5_wqe_av& route) const {
    for (Command command :
         {ResetToInit(qp.number, port), InitToRtr(qp.number, peer_qpn, route, is_roce()), RtrToRts(qp.number)}) {
      Must(command.Modify(qp.handle) == 0, "mlx5dv_devx_obj_modify");
    }
  }

  // How others reach this port.
  ibv_ah_attr Address() const {
    ibv_ah_attr address{};
    address.port_num = port;
    address.dlid = link_.lid;
    address.is_global = is_roce();
    address.grh.hop_limit = 64;
    address.grh.sgid_index = is_roce() ? kRoceGidIndex : 0;
    Must(ibv_query_gid(context, port, address.grh.sgid_index, &address.grh.dgid) == 0, "ibv_query_gid");
    return address;
  }

  // An address handle is the only way to have the kernel find a RoCE peer's MAC.
  mlx5_wqe_av RouteTo(ibv_ah_attr address) const {
    mlx5dv_ah inside{};
    mlx5dv_obj object{};
    object.ah = {Must(ibv_create_ah(pd, &address), "ibv_create_ah"), &inside};
    Must(mlx5dv_init_obj(&object, MLX5DV_OBJ_AH) == 0, "mlx5dv_init_obj");
    const mlx5_wqe_av route = *inside.av;
    ibv_destroy_ah(object.ah.in);
    return route;
  }

  const uint8_t port;
  ibv_context* context;
  ibv_pd* pd;
  uint32_t pdn;
  uint32_t eqn;
  mlx5dv_devx_uar* uar;
  uint8_t* memory;
  mlx5dv_devx_umem* umem;

 private:
  ibv_port_attr link_{};
  uint64_t next_ring_ = kPageBytes;
  uint64_t next_record_ = 0;
};

}  // namespace devx
