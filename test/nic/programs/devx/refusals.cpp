// Each scenario makes one mistake, sees it refused as firmware would, and then does the same thing rightly.
// test/slow/devx/refusals.test.ts says what --check must print for it.
#include <string>

#include "rig.h"

namespace {

using namespace devx;

constexpr uint8_t kBadOpcode = 2, kBadParameter = 3, kBadResource = 5, kBadQpState = 0x10, kBadInputLength = 0x50;
constexpr uint32_t kUnused = 0x777;

void RefuseCreate(const Rig& rig, Command sound, Field field, uint64_t value, uint8_t status, int error = EREMOTEIO) {
  Command bad = Command(sound).Set(field, value);
  CHECK(bad.Create(rig.context) == nullptr);
  CHECK_EQ(errno, error);
  CHECK_EQ(bad.Get(kStatus), status);
  rig.Create(sound);
}

void RefuseModify(Object qp, Command bad, uint8_t status, int error = EREMOTEIO) {
  const uint64_t state = Query(qp).Get(qp::kState);
  CHECK_EQ(bad.Modify(qp.handle), error);
  CHECK_EQ(bad.Get(kStatus), status);
  CHECK_EQ(Query(qp).Get(qp::kState), state);
}

void RefuseQp(Field field, uint64_t value, uint8_t status, int error = EREMOTEIO) {
  Rig rig;
  const Cq cq = rig.MakeCq();
  // The last place where the ring fits.
  const Place place{rig.umem->umem_id, kUmemBytes - (MLX5_SEND_WQE_BB << kLogEntries), kPage - 8};
  RefuseCreate(rig, rig.QpCommand(place, cq.number).Set(kReceiveCq, cq.number), field, value, status, error);
}

void RefuseCq(Field field, uint64_t value, uint8_t status) {
  Rig rig;
  RefuseCreate(rig, rig.CqCommand(rig.Allocate(kPage)), field, value, status);
}

void RefuseRtr(uint8_t port, void (*spoil)(Command&)) {
  Rig rig(port);
  const Qp qp = rig.MakeQp(rig.MakeCq().number);
  CHECK_EQ(ResetToInit(qp.number, port).Modify(qp.handle), 0);
  Command sound = InitToRtr(qp.number, qp.number, rig.route, rig.is_roce());
  Command bad = sound;
  spoil(bad);
  RefuseModify(qp, bad, kBadParameter);
  CHECK_EQ(sound.Modify(qp.handle), 0);
}

void Stall(const std::string& steps) {
  Rig rig;
  const Cq cq = rig.MakeCq();
  Qp qp = rig.MakeLoop(cq.number);
  const uint8_t* wqe = qp.Write(MLX5_OPCODE_NOP, {});
  for (const char step : steps) {
    qp.Announce(step, wqe);
    Step();
  }
  CHECK_EQ(cq.OpcodeAt(0), MLX5_CQE_INVALID);
  CHECK_EQ(mlx5dv_devx_obj_destroy(qp.handle), 0);
}

}  // namespace

SCENARIO(devx_refuses_a_send_ring_past_its_umem) { RefuseQp(qp::kLogSendBlocks, kLogEntries + 1, kBadParameter); }
SCENARIO(devx_refuses_a_receive_ring_that_pushes_the_send_ring_out) { RefuseQp(qp::kReceiveType, 0, kBadParameter); }
SCENARIO(devx_refuses_an_offset_that_wraps) { RefuseQp(qp::kRing, UINT64_MAX - 63, kBadParameter); }
SCENARIO(devx_refuses_a_record_past_its_umem) { RefuseQp(qp::kRecord, kUmemBytes - 4, kBadParameter); }
SCENARIO(devx_refuses_a_cq_past_its_umem) { RefuseCq(cq::kLogSize, 11, kBadParameter); }
SCENARIO(devx_refuses_a_ring_that_is_not_aligned) { RefuseCq(cq::kRing, kPage + 8, kBadParameter); }
SCENARIO(devx_refuses_a_cq_beyond_the_limit) { RefuseCq(cq::kLogSize, 23, kBadParameter); }
SCENARIO(devx_refuses_an_unknown_eq) { RefuseCq(cq::kEq, 0x77, kBadResource); }
SCENARIO(devx_refuses_an_unknown_cq) { RefuseQp(qp::kSendCq, kUnused, kBadResource); }
SCENARIO(devx_refuses_an_unknown_pd) { RefuseQp(qp::kPd, kUnused, kBadResource); }
SCENARIO(devx_refuses_an_unknown_umem) { RefuseQp(qp::kRingUmem, kUnused, kBadResource); }
SCENARIO(devx_refuses_an_unknown_uar) { RefuseQp(qp::kUar, kUnused, kBadResource); }

SCENARIO(devx_refuses_an_rmp_past_its_umem) {
  Rig rig;
  RefuseCreate(rig, CreateRmp(rig.Allocate(kPage), kLogEntries, rig.pdn), rmp::kLogSize, 12, kBadParameter);
}

SCENARIO(devx_refuses_an_unknown_rmp) {
  Rig rig;
  const Object rmp = rig.Create(CreateRmp(rig.Allocate(kPage), kLogEntries, rig.pdn));
  RefuseCreate(rig, CreateDct(rig.pdn, rig.MakeCq().number, rmp.number, 1, false), dct::kRmp, kUnused, kBadResource);
}

SCENARIO(devx_refuses_the_pd_of_another_context) {
  Rig rig;
  const Rig other;
  RefuseCreate(rig, CreateRmp(rig.Allocate(kPage), kLogEntries, rig.pdn), rmp::kPd, other.pdn, kBadResource);
}

SCENARIO(devx_refuses_a_transition_from_the_wrong_state) {
  Rig rig;
  const Qp qp = rig.MakeQp(rig.MakeCq().number);
  RefuseModify(qp, RtrToRts(qp.number), kBadQpState);
  rig.Connect(qp, qp.number, rig.route);
}

SCENARIO(devx_refuses_a_roce_path_with_no_gid) {
  RefuseRtr(kEthernetPort, [](Command& command) { command.SetBytes(qp::kGid, ibv_gid{}.raw); });
}

SCENARIO(devx_refuses_an_empty_gid_index) {
  RefuseRtr(kEthernetPort, [](Command& command) { command.Set(qp::kGidIndex, 3); });
}

SCENARIO(devx_refuses_a_missing_mtu) {
  RefuseRtr(kInfiniBandPort, [](Command& command) { command.Set(qp::kMtu, 0); });
}

SCENARIO(devx_refuses_the_number_of_another_qp) {
  Rig rig;
  const Cq cq = rig.MakeCq();
  const Qp qp = rig.MakeQp(cq.number);
  RefuseModify(qp, ResetToInit(rig.MakeQp(cq.number).number, 1), 0, EINVAL);
}

SCENARIO(devx_refuses_an_opcode_through_the_wrong_call) { RefuseQp(kOpcode, 0x502, 0, EINVAL); }

SCENARIO(devx_refuses_a_short_command) {
  Rig rig;
  Command command = rig.CqCommand(rig.Allocate(kPage));
  command.in.resize(0x50);
  CHECK(command.Create(rig.context) == nullptr);
  CHECK_EQ(errno, EREMOTEIO);
  CHECK_EQ(command.Get(kStatus), kBadInputLength);
}

SCENARIO(devx_refuses_to_destroy_a_cq_in_use) {
  Rig rig;
  const Cq cq = rig.MakeCq();
  Qp qp = rig.MakeLoop(cq.number);
  CHECK_EQ(mlx5dv_devx_obj_destroy(cq.handle), EREMOTEIO);
  qp.Post(MLX5_OPCODE_NOP);
  CHECK_EQ(cq.OpcodeAt(0), MLX5_CQE_REQ);
  CHECK_EQ(mlx5dv_devx_obj_destroy(qp.handle), 0);
  CHECK_EQ(mlx5dv_devx_obj_destroy(cq.handle), 0);
}

SCENARIO(devx_refuses_to_deregister_a_umem_in_use) {
  Rig rig;
  const Cq cq = rig.MakeCq();
  CHECK_EQ(mlx5dv_devx_umem_dereg(rig.umem), EREMOTEIO);
  CHECK_EQ(mlx5dv_devx_obj_destroy(cq.handle), 0);
  CHECK_EQ(mlx5dv_devx_umem_dereg(rig.umem), 0);
}

SCENARIO(devx_refuses_to_free_a_pd_in_use) {
  Rig rig;
  const Object rmp = rig.Create(CreateRmp(rig.Allocate(kPage), kLogEntries, rig.pdn));
  CHECK_EQ(ibv_dereg_mr(rig.region), 0);
  CHECK_EQ(ibv_dealloc_pd(rig.pd), EBUSY);
  CHECK_EQ(mlx5dv_devx_obj_destroy(rmp.handle), 0);
  CHECK_EQ(ibv_dealloc_pd(rig.pd), 0);
}

SCENARIO(devx_refuses_to_free_the_pd_of_a_key) {
  Rig rig;
  const Object key = rig.Create(CreateKsmKey(rig, 0));
  CHECK_EQ(ibv_dereg_mr(rig.region), 0);
  CHECK_EQ(ibv_dealloc_pd(rig.pd), EBUSY);
  CHECK_EQ(mlx5dv_devx_obj_destroy(key.handle), 0);
  CHECK_EQ(ibv_dealloc_pd(rig.pd), 0);
}

SCENARIO(devx_refuses_to_destroy_an_rmp_in_use) {
  Rig rig;
  const Object rmp = rig.Create(CreateRmp(rig.Allocate(kPage), kLogEntries, rig.pdn));
  const Object dct = rig.Create(CreateDct(rig.pdn, rig.MakeCq().number, rmp.number, 1, false));
  CHECK_EQ(mlx5dv_devx_obj_destroy(rmp.handle), EREMOTEIO);
  CHECK_EQ(mlx5dv_devx_obj_destroy(dct.handle), 0);
  CHECK_EQ(mlx5dv_devx_obj_destroy(rmp.handle), 0);
}

SCENARIO(devx_refuses_a_doorbell_through_another_page) {
  Rig rig;
  const Cq cq = rig.MakeCq();
  Qp qp = rig.MakeLoop(cq.number);
  qp.doorbell = mlx5dv_devx_alloc_uar(rig.context, MLX5DV_UAR_ALLOC_TYPE_NC)->reg_addr;
  qp.Post(MLX5_OPCODE_NOP);
  CHECK_EQ(cq.OpcodeAt(0), MLX5_CQE_INVALID);
  CHECK_EQ(mlx5dv_devx_obj_destroy(qp.handle), 0);
}

SCENARIO(devx_refuses_a_doorbell_only_before_its_record) { Stall("FR"); }
SCENARIO(devx_refuses_the_next_index_only_before_its_record) { Stall("NR"); }
SCENARIO(devx_refuses_the_next_index_with_no_record) { Stall("N"); }
SCENARIO(devx_refuses_a_record_with_no_doorbell) { Stall("R"); }

// CREATE_SQ.
SCENARIO(devx_refuses_a_command_that_is_not_modelled) { RefuseQp(kOpcode, 0x904, kBadOpcode, EOPNOTSUPP); }
SCENARIO(devx_refuses_a_field_that_is_not_modelled) { RefuseQp({qp::kContext + 0x80, 2}, 1, kBadOpcode, EOPNOTSUPP); }
