// Turns a request into libmlx5's calls: ibv_post_send, or the ibv_wr_* and mlx5dv_wr_* builders.
#include <endian.h>

#include "poster.h"

namespace {

ibv_wr_opcode OpcodeOf(const Request& request) {
  const std::string op = request.Text("op");
  if (op == "send" && request.Has("invalidateRkey")) return IBV_WR_SEND_WITH_INV;
  if (op == "send") return request.Has("imm") ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
  if (op == "write") return request.Has("imm") ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
  static const std::map<std::string, ibv_wr_opcode> others = {{"read", IBV_WR_RDMA_READ},
                                                              {"compareSwap", IBV_WR_ATOMIC_CMP_AND_SWP},
                                                              {"fetchAdd", IBV_WR_ATOMIC_FETCH_AND_ADD},
                                                              {"bindWindow", IBV_WR_BIND_MW},
                                                              {"localInvalidate", IBV_WR_LOCAL_INV},
                                                              {"tso", IBV_WR_TSO}};
  return others.count(op) != 0 ? others.at(op) : IBV_WR_DRIVER1;
}

unsigned AccessOf(const Request& request) {
  static const std::map<std::string, unsigned> rights = {{"localWrite", IBV_ACCESS_LOCAL_WRITE},
                                                         {"remoteWrite", IBV_ACCESS_REMOTE_WRITE},
                                                         {"remoteRead", IBV_ACCESS_REMOTE_READ},
                                                         {"remoteAtomic", IBV_ACCESS_REMOTE_ATOMIC}};
  unsigned access = request.Number("zeroBased") != 0 ? IBV_ACCESS_ZERO_BASED : 0;
  for (int at = 0; request.Has("access." + std::to_string(at)); at++)
    access |= rights.at(request.Text("access." + std::to_string(at)));
  return access;
}

// A work request and everything that it points to.
struct WorkRequest {
  ibv_send_wr wr = {};
  std::vector<ibv_sge> sges;
  std::vector<uint8_t> payload;
  std::vector<uint8_t> header;
  // libmlx5 reads only the keys and the type of these, so any values can be tried.
  ibv_mw window = {};
  ibv_mr region = {};

  WorkRequest(const Request& request, ibv_ah* ah)
      : sges(request.Has("result.lkey") ? std::vector<ibv_sge>{request.Sge("result")} : request.Sges("data")),
        payload(request.Bytes("inline")),
        header(request.Bytes("route.header")) {
    wr.opcode = OpcodeOf(request);
    if (request.Number("signaled") != 0) wr.send_flags |= IBV_SEND_SIGNALED;
    if (request.Number("solicited") != 0) wr.send_flags |= IBV_SEND_SOLICITED;
    if (request.Number("fence") != 0) wr.send_flags |= IBV_SEND_FENCE;
    if (request.Has("route.checksum.0")) wr.send_flags |= IBV_SEND_IP_CSUM;
    if (request.Has("imm"))
      wr.imm_data = htobe32(request.Number("imm"));
    else
      wr.invalidate_rkey = request.Number(request.Has("key") ? "key" : "invalidateRkey");
    if (wr.opcode == IBV_WR_SEND && !header.empty()) RejoinFrame(request.Has("inline"));
    if (request.Has("inline")) {
      wr.send_flags |= IBV_SEND_INLINE;
      sges = {{reinterpret_cast<uintptr_t>(payload.data()), static_cast<uint32_t>(payload.size()), 0}};
    }
    wr.sg_list = sges.data();
    wr.num_sge = sges.size();
    wr.qp_type.xrc.remote_srqn = request.Number("route.srqn");
    SetOperands(request, ah);
  }

  // Verbs takes a whole frame, and it is libmlx5 that splits the header off.
  void RejoinFrame(bool is_inline) {
    if (is_inline)
      payload.insert(payload.begin(), header.begin(), header.end());
    else {
      std::memcpy(frame_buffer, header.data(), header.size());
      sges[0].addr = reinterpret_cast<uintptr_t>(frame_buffer);
      sges[0].length += header.size();
    }
  }

  void SetOperands(const Request& request, ibv_ah* ah) {
    const uint64_t address = request.Number("remote.address");
    const uint32_t rkey = request.Number("remote.rkey");
    if (request.Has("route.qkey")) {
      wr.wr.ud = {ah, static_cast<uint32_t>(request.Number("route.remoteQpn")),
                  static_cast<uint32_t>(request.Number("route.qkey"))};
    } else if (request.Has("result.lkey")) {
      wr.wr.atomic = {address, request.Number(request.Has("add") ? "add" : "compare"), request.Number("swap"), rkey};
    } else
      wr.wr.rdma = {address, rkey};
    if (wr.opcode == IBV_WR_TSO) {
      wr.tso = {header.data(), static_cast<uint16_t>(header.size()), static_cast<uint16_t>(request.Number("mss"))};
    }
    if (wr.opcode == IBV_WR_BIND_MW) {
      const ibv_sge memory = request.Sge("memory");
      window.rkey = request.Number("rkey");
      window.type = static_cast<ibv_mw_type>(request.Number("type"));
      region.lkey = memory.lkey;
      wr.bind_mw = {&window,
                    static_cast<uint32_t>(request.Number("newRkey")),
                    {&region, memory.addr, memory.length, AccessOf(request)}};
    }
  }
};

void BuildStandard(ibv_qp_ex* qp, const ibv_send_wr& wr) {
  const auto& rdma = wr.wr.rdma;
  const auto& atomic = wr.wr.atomic;
  switch (wr.opcode) {
    case IBV_WR_SEND:
      return ibv_wr_send(qp);
    case IBV_WR_SEND_WITH_IMM:
      return ibv_wr_send_imm(qp, wr.imm_data);
    case IBV_WR_SEND_WITH_INV:
      return ibv_wr_send_inv(qp, wr.invalidate_rkey);
    case IBV_WR_RDMA_WRITE:
      return ibv_wr_rdma_write(qp, rdma.rkey, rdma.remote_addr);
    case IBV_WR_RDMA_WRITE_WITH_IMM:
      return ibv_wr_rdma_write_imm(qp, rdma.rkey, rdma.remote_addr, wr.imm_data);
    case IBV_WR_RDMA_READ:
      return ibv_wr_rdma_read(qp, rdma.rkey, rdma.remote_addr);
    case IBV_WR_ATOMIC_CMP_AND_SWP:
      return ibv_wr_atomic_cmp_swp(qp, atomic.rkey, atomic.remote_addr, atomic.compare_add, atomic.swap);
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
      return ibv_wr_atomic_fetch_add(qp, atomic.rkey, atomic.remote_addr, atomic.compare_add);
    case IBV_WR_LOCAL_INV:
      return ibv_wr_local_inv(qp, wr.invalidate_rkey);
    case IBV_WR_BIND_MW:
      return ibv_wr_bind_mw(qp, wr.bind_mw.mw, wr.bind_mw.rkey, &wr.bind_mw.bind_info);
    case IBV_WR_TSO:
      return ibv_wr_send_tso(qp, wr.tso.hdr, wr.tso.hdr_sz, wr.tso.mss);
    default:
      MUST(false);
  }
}

void BuildDirect(const Queue& queue, ibv_qp_ex* qp, const Request& request) {
  mlx5dv_qp_ex* direct = mlx5dv_qp_ex_from_ibv_qp_ex(qp);
  if (request.Text("op") == "memcpy") {
    const ibv_sge from = request.Sge("source");
    const ibv_sge to = request.Sge("destination");
    return mlx5dv_wr_memcpy(direct, to.lkey, to.addr, from.lkey, from.addr, request.Number("length"));
  }
  qp->wr_flags |= IBV_SEND_INLINE;
  std::vector<ibv_sge> entries = request.Sges("entries");
  if (request.Text("op") == "keyList") {
    return mlx5dv_wr_mr_list(direct, queue.indirect_key, AccessOf(request), entries.size(), entries.data());
  }
  std::vector<mlx5dv_mr_interleaved> layout;
  for (const ibv_sge& entry : entries) {
    const uint32_t skip = request.Number("entries." + std::to_string(layout.size()) + ".skip");
    layout.push_back({entry.addr, entry.length, skip, entry.lkey});
  }
  mlx5dv_wr_mr_interleaved(direct, queue.indirect_key, AccessOf(request), request.Number("repeat"), layout.size(),
                           layout.data());
}

void SetRouteAndData(const Queue& queue, ibv_qp_ex* qp, const Request& request, WorkRequest& work, ibv_ah* ah) {
  if (queue.transport == "ud") ibv_wr_set_ud_addr(qp, ah, work.wr.wr.ud.remote_qpn, work.wr.wr.ud.remote_qkey);
  if (queue.transport == "xrc") ibv_wr_set_xrc_srqn(qp, work.wr.qp_type.xrc.remote_srqn);
  if (queue.transport == "dci") {
    mlx5dv_wr_set_dc_addr_stream(mlx5dv_qp_ex_from_ibv_qp_ex(qp), ah, request.Number("route.dctn"),
                                 request.Number("route.dcKey"), request.Number("route.streamId"));
  }
  if (request.Has("inline"))
    ibv_wr_set_inline_data(qp, work.payload.data(), work.payload.size());
  else
    ibv_wr_set_sge_list(qp, work.sges.size(), work.sges.data());
}

}  // namespace

void Post(const Queue& queue, const Request& request, ibv_ah* ah) {
  WorkRequest work(request, ah);
  if (request.Text("api") == "ibv_post_send") {
    ibv_send_wr* refused = nullptr;
    MUST((errno = ibv_post_send(queue.qp, &work.wr, &refused)) == 0);
    return;
  }
  ibv_qp_ex* qp = ibv_qp_to_qp_ex(queue.qp);
  ibv_wr_start(qp);
  qp->wr_flags = work.wr.send_flags;
  if (work.wr.opcode == IBV_WR_DRIVER1)
    BuildDirect(queue, qp, request);
  else
    BuildStandard(qp, work.wr);
  if (request.Has("route.transport")) SetRouteAndData(queue, qp, request, work, ah);
  MUST((errno = ibv_wr_complete(qp)) == 0);
}
