// Short uses of libibverbs that between them send every kind of command. A step that a card refuses is just not
// recorded.
#pragma once

#include <vector>

#include "verbs.h"

namespace fuzz {

struct Session {
  bool is_efa;
  std::function<void(ibv_pd*)> run;
};

inline void UseMemory(ibv_pd* pd) {
  static uint8_t memory[8192];
  ibv_mr* region = Must(ibv_reg_mr(pd, memory, sizeof memory, IBV_ACCESS_LOCAL_WRITE), "ibv_reg_mr");
  ibv_rereg_mr(region, IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_ACCESS, pd, memory, 64, kAllRights);
  if (ibv_mr* imported = ibv_import_mr(pd, region->handle)) ibv_unimport_mr(imported);
  if (ibv_mw* window = ibv_alloc_mw(pd, IBV_MW_TYPE_2)) ibv_dealloc_mw(window);
  ibv_dereg_mr(region);
  ibv_dealloc_pd(pd);
}

inline void UseDeviceMemory(ibv_pd* pd) {
  ibv_alloc_dm_attr size{256, 6, 0};
  ibv_dm* memory = Must(ibv_alloc_dm(pd->context, &size), "ibv_alloc_dm");
  ibv_dereg_mr(Must(ibv_reg_dm_mr(pd, memory, 64, 128, kAllRights | IBV_ACCESS_ZERO_BASED), "ibv_reg_dm_mr"));
  if (ibv_dm* imported = ibv_import_dm(pd->context, memory->handle)) ibv_unimport_dm(imported);
  ibv_free_dm(memory);
  mlx5dv_mkey_init_attr key{pd, MLX5DV_MKEY_INIT_ATTR_FLAGS_INDIRECT, 4};
  mlx5dv_destroy_mkey(Must(mlx5dv_create_mkey(&key), "mlx5dv_create_mkey"));
}

inline void UseAddresses(ibv_pd* pd) {
  ibv_gid_entry entries[4];
  ibv_query_gid_table(pd->context, entries, 4, 0);
  ibv_query_gid_ex(pd->context, 1, 0, entries, 0);
  for (uint8_t port = 1; port <= 2; ++port) {
    ibv_ah_attr path{};
    path.is_global = path.grh.hop_limit = path.dlid = 1;
    path.port_num = port;
    ibv_query_gid(pd->context, port, 0, &path.grh.dgid);
    if (ibv_ah* handle = ibv_create_ah(pd, &path)) ibv_destroy_ah(handle);
  }
}

inline void UseDatagrams(ibv_pd* pd) {
  ibv_comp_channel* channel = ibv_create_comp_channel(pd->context);
  ibv_cq* cq = ibv_create_cq(pd->context, 16, nullptr, channel, 0);
  if (cq == nullptr) cq = Must(ibv_create_cq(pd->context, 16, nullptr, nullptr, 0), "ibv_create_cq");
  ibv_resize_cq(cq, 64);
  ibv_qp_init_attr attributes{nullptr, cq, cq, nullptr, {4, 4, 1, 1, 0}, IBV_QPT_UD, 0};
  ibv_qp* qp = Must(ibv_create_qp(pd, &attributes), "ibv_create_qp");
  ibv_qp_attr change{};
  change.qp_state = IBV_QPS_INIT;
  change.port_num = 1;
  ibv_modify_qp(qp, &change, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
  ibv_destroy_qp(qp);
  ibv_destroy_cq(cq);
}

inline void UsePair(ibv_pd* pd, Transport transport) {
  const Pair pair(pd, transport);
  if (transport != Transport::kEthernet) pair.Connect();
  ibv_qp_attr attributes{};
  ibv_qp_init_attr initial;
  ibv_query_qp(pair.sender, &attributes, IBV_QP_STATE, &initial);
  attributes.qp_state = IBV_QPS_ERR;
  ibv_modify_qp(pair.sender, &attributes, IBV_QP_STATE);
  ibv_destroy_qp(pair.sender);
  if (pair.srq == nullptr) return;
  ibv_srq_attr limit{0, 0, 1};
  ibv_modify_srq(pair.srq, &limit, IBV_SRQ_LIMIT);
  ibv_query_srq(pair.srq, &limit);
  ibv_destroy_qp(pair.receiver);
  ibv_destroy_srq(pair.srq);
}

inline std::vector<Session> Sessions() {
  std::vector<Session> sessions{{false, UseDeviceMemory}};
  for (const bool is_efa : {false, true}) {
    for (const auto use : {UseMemory, UseAddresses, UseDatagrams}) sessions.push_back({is_efa, use});
  }
  for (int kind = 0; kind < static_cast<int>(Transport::kCount); ++kind) {
    sessions.push_back({false, [kind](ibv_pd* pd) { UsePair(pd, Transport(kind)); }});
  }
  return sessions;
}

}  // namespace fuzz
