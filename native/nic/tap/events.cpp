#include "nic/tap/events.h"

#include <cerrno>

#include "nic/core/report.h"
#include "nic/mlx5/queue_pair.h"

namespace wqekit::nic::tap {
namespace {

JsonObject Event(const char* kind) { return JsonObject().Text("kind", kind); }
JsonObject Event(const char* kind, const Adapter& adapter) { return Event(kind).Number("card", adapter.slot); }
JsonObject Event(const char* kind, const QueuePair& qp) { return Event(kind, qp.adapter).Number("qpn", qp.number); }

std::string RightsOf(uint32_t flags) {
  static constexpr std::pair<uint32_t, const char*> kRights[] = {{IBV_ACCESS_LOCAL_WRITE, "\"localWrite\""},
                                                                 {IBV_ACCESS_REMOTE_WRITE, "\"remoteWrite\""},
                                                                 {IBV_ACCESS_REMOTE_READ, "\"remoteRead\""},
                                                                 {IBV_ACCESS_REMOTE_ATOMIC, "\"remoteAtomic\""}};
  std::string names;
  for (const auto& [flag, name] : kRights) {
    if (flags & flag) names += (names.empty() ? "" : ",") + std::string(name);
  }
  return '[' + names + ']';
}

// Each in the order of its enum.
constexpr const char* kServiceNames[] = {"rc", "uc", "ud", "xrc", "xrc-target", "dci", "dct", "srd", "eth"};
constexpr const char* kStateNames[] = {"reset", "init", "rtr", "rts", "sqd", "sqe", "err"};
constexpr const char* kKeyKindNames[] = {"region", "window", "indirect", "region"};

const char* NameOf(Fault fault) {
  switch (fault) {
    case Fault::kRecordWithoutDoorbell:
      return "record-without-doorbell";
    case Fault::kDoorbellWithoutRecord:
      return "doorbell-without-record";
    case Fault::kSendRingOverrun:
      return "send-ring-overrun";
    case Fault::kReceiveRingOverrun:
      return "receive-ring-overrun";
    case Fault::kCompletionQueueOverrun:
      return "cq-overrun";
    case Fault::kNotModelled:
      break;
  }
  return "not-modelled";
}

// What routes to a port: its LID on InfiniBand, and otherwise its GID.
std::string NameOf(const Address& address) {
  if (address.network == Network::kInfiniBand) return "lid " + std::to_string(address.lid);
  constexpr char kDigits[] = "0123456789abcdef";
  std::string name = "gid ";
  for (const uint8_t byte : address.gid) name += {kDigits[byte >> 4], kDigits[byte & 0xf]};
  return name;
}

const mlx5::QueuePair::Rings* RingsOf(const QueuePair& qp) {
  const auto* own = dynamic_cast<const mlx5::QueuePair*>(&qp);
  return own == nullptr ? nullptr : &own->rings();
}

void DescribeConnection(const QueuePair& qp, JsonObject& event) {
  constexpr uint32_t kPsnMask = 0xffffff;
  const Attributes& attributes = qp.attributes;
  event.Text("peerPort", NameOf(qp.peer)).Number("peerQpn", attributes.dest_qp_num);
  event.Number("rqPsn", attributes.rq_psn & kPsnMask).Number("maxDestRdAtomic", attributes.max_dest_rd_atomic);
  if (qp.state() == IBV_QPS_RTR) return;
  event.Number("sqPsn", attributes.sq_psn & kPsnMask).Number("maxRdAtomic", attributes.max_rd_atomic);
}

}  // namespace

bool IsMlx5(const QueuePair& qp) { return RingsOf(qp) != nullptr; }

std::string ProcessEvent() {
  return Event("process")
      .Number("pid", static_cast<uint64_t>(getpid()))
      .Text("name", program_invocation_short_name)
      .Flag("watched", true)
      .End();
}

std::string QueueEvent(const QueuePair& qp, Change change) {
  if (change == Change::kDestroyed) return Event("queue-gone", qp).End();
  JsonObject event = Event("queue", qp);
  event.Text("device", qp.adapter.name).Text("provider", IsMlx5(qp) ? "mlx5" : "efa");
  event.Text("transport", kServiceNames[static_cast<size_t>(qp.service())]).Text("state", kStateNames[qp.state()]);
  event.Raw("access", RightsOf(qp.attributes.qp_access_flags));
  if (qp.setup.pd) event.Number("pd", qp.setup.pd->number);
  if (const auto* rings = RingsOf(qp)) {
    event.Number("blocks", rings->send_block_count).Flag("signatures", rings->has_signatures);
    event.Flag("devx", rings->is_devx);
  }
  if (qp.port == nullptr) return event.End();
  event.Text("port", NameOf(qp.port->address)).Number("mtu", kMtuBytes);
  event.Flag("roce", qp.port->address.network == Network::kEthernet);
  if (qp.service() == Service::kUd) event.Number("qkey", qp.attributes.qkey);
  if (qp.service() == Service::kDcTarget) event.Wide("dcKey", qp.dc_access_key);
  if (qp.attributes.path_mtu != 0) event.Number("pathMtu", 128u << qp.attributes.path_mtu);
  const bool has_peer = IsConnected(qp.service()) || qp.service() == Service::kXrcTarget;
  if (has_peer && qp.state() >= IBV_QPS_RTR) DescribeConnection(qp, event);
  return event.End();
}

std::string KeyEvent(const Key& key, Change change) {
  JsonObject event = Event(change == Change::kDestroyed ? "key-gone" : "key", key.adapter);
  event.Number("key", key.value).Site("site", key.adapter.engine.sites.Current());
  if (change == Change::kDestroyed) return event.End();
  event.Text("type", kKeyKindNames[static_cast<size_t>(key.kind)]).Flag("free", key.is_free);
  event.Wide("address", key.start).Wide("length", key.length).Raw("access", RightsOf(key.access));
  event.Flag("takesOffsets", key.takes_offsets_too());
  if (key.pd) event.Number("pd", key.pd->number);
  if (key.bound_qpn != kAnyQueuePair) event.Number("qpn", key.bound_qpn);
  if (key.max_entries != 0) event.Number("maxEntries", key.max_entries);
  return event.End();
}

std::string FaultEvent(const QueuePair& qp, Fault fault, uint32_t counter) {
  JsonObject event = Event("fault", qp);
  event.Text("fault", NameOf(fault)).Number("counter", counter).Site("site", qp.post_site);
  const auto* rings = RingsOf(qp);
  uint32_t receive_word;
  uint32_t send_word;
  if (rings != nullptr && rings->record != nullptr && mlx5::ReadRecord(rings->record + MLX5_RCV_DBR, receive_word) &&
      mlx5::ReadRecord(rings->record + MLX5_SND_DBR, send_word)) {
    event.Number("receiveWord", receive_word).Number("sendWord", send_word);
  }
  return event.End();
}

std::string InjectionEvent(const QueuePair& qp, size_t rule, uint64_t count) {
  return Event("injection", qp).Number("rule", rule).Number("wqe", count).End();
}

}  // namespace wqekit::nic::tap
