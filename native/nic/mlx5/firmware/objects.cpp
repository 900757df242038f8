#include "nic/mlx5/firmware/objects.h"

#include <algorithm>

#include "nic/mlx5/completion_queue.h"

namespace wqekit::nic::mlx5::firmware {
namespace {

struct Shape {
  const char* name;
  uint64_t bytes;
  uint32_t alignment;
};

uint8_t* Place(const Call& call, Field umem_id, Field offset_field, Shape shape, Umems& umems) {
  const std::shared_ptr<Umem> umem = call.GetObject(umem_id, call.card.umems, "UMEM");
  const uint64_t offset = call.GetWide(offset_field);
  const Span memory = umem->memory;
  if (offset > memory.size || shape.bytes > memory.size - offset) {
    call.Refuse(kOutsideUmem, offset_field,
                std::string("the ") + shape.name + " needs " + std::to_string(shape.bytes) +
                    " bytes from there, and UMEM " + std::to_string(umem->entry.number) + " has " +
                    std::to_string(memory.size) + " in all");
  }
  if (reinterpret_cast<uintptr_t>(memory.data + offset) % shape.alignment != 0) {
    call.Refuse(kBadField, offset_field,
                std::string("the ") + shape.name + " must start at a multiple of " + std::to_string(shape.alignment) +
                    " bytes");
  }
  umems.push_back(umem);
  return memory.data + offset;
}

std::string NameOf(const Resource& resource) {
  const auto name = [](const char* kind, uint32_t number) { return kind + (' ' + std::to_string(number)); };
  if (const auto* qp = dynamic_cast<const nic::QueuePair*>(&resource)) {
    return name(qp->service() == Service::kDcTarget ? "DCT" : "QP", qp->number);
  }
  if (const auto* cq = dynamic_cast<const nic::CompletionQueue*>(&resource)) return name("CQ", cq->number);
  if (const auto* srq = dynamic_cast<const nic::SharedReceiveQueue*>(&resource)) return name("RMP", srq->number);
  if (const auto* pd = dynamic_cast<const ProtectionDomain*>(&resource)) return name("PD", pd->number);
  if (const auto* umem = dynamic_cast<const Umem*>(&resource)) return name("UMEM", umem->entry.number);
  if (const auto* key = dynamic_cast<const Key*>(&resource)) return name("mkey", key->value >> kKeyIndexShift);
  return "an object";
}

bool Uses(const Resource& user, const Resource& resource, std::initializer_list<const Resource*> others) {
  const auto* object = dynamic_cast<const Object*>(&user);
  if (object == nullptr) return false;
  const auto is_it = [&](const Dependency<Umem>& umem) { return umem.get() == &resource; };
  return std::count(others.begin(), others.end(), &resource) != 0 ||
         std::any_of(object->umems.begin(), object->umems.end(), is_it);
}

const Resource* FindUser(const Card& card, const Resource& resource) {
  for (const auto& [number, qp] : card.queue_pairs) {
    const auto& setup = qp->setup;
    if (Uses(*qp, resource, {setup.pd.get(), setup.send_cq.get(), setup.receive_cq.get(), setup.srq.get()})) return qp;
  }
  for (const auto& [number, srq] : card.shared_receive_queues) {
    if (Uses(*srq, resource, {srq->setup.pd.get()})) return srq;
  }
  for (const auto& [number, cq] : card.completion_queues) {
    if (Uses(*cq, resource, {})) return cq;
  }
  for (uint32_t index = 0; index < kMaxKeys; ++index) {
    const Key* key = card.keys.FindByIndex(index << kKeyIndexShift);
    if (key != nullptr && Uses(*key, resource, {key->pd.get()})) return key;
  }
  return nullptr;
}

}  // namespace

uint8_t* PlaceRing(const Call& call, Field umem_id, Field offset, uint64_t bytes, Umems& umems) {
  return Place(call, umem_id, offset, {"ring", bytes, kBlockBytes}, umems);
}

uint32_t* PlaceRecord(const Call& call, Field umem_id, Field offset, Umems& umems) {
  constexpr Shape kRecord{"doorbell record", 2 * sizeof(uint32_t), sizeof(uint32_t)};
  return reinterpret_cast<uint32_t*>(Place(call, umem_id, offset, kRecord, umems));
}

void ReportInUse(const Card& card, const Resource& resource) {
  const Resource* user = Report::IsHeard() ? FindUser(card, resource) : nullptr;
  if (user == nullptr) return;
  ReportOnCall("devx-in-use", card).Text("object", NameOf(resource)).Text("user", NameOf(*user)).Send();
}

void Subscriptions::Add(uint32_t type, std::shared_ptr<EventFile> channel, uint64_t cookie) {
  list_.push_back({type, std::move(channel), cookie});
}

// An event that the program has yet to read stands for its repeats too.
bool Subscriptions::Post(uint64_t, uint32_t type) {
  for (const Subscription& subscription : list_) {
    if (subscription.type != type) continue;
    subscription.channel->Withdraw(subscription.cookie);
    subscription.channel->Post(subscription.cookie, type);
  }
  return true;
}

uint32_t Subscriptions::Withdraw(uint64_t) {
  for (const Subscription& subscription : list_) subscription.channel->Withdraw(subscription.cookie);
  return 0;
}

}  // namespace wqekit::nic::mlx5::firmware
