#include "nic/tap/injector.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "nic/core/random.h"
#include "nic/tap/events.h"

namespace wqekit::nic::tap {
namespace {

constexpr size_t kMaxRules = 32;
constexpr int kChanceBits = 32;

}  // namespace

bool Injector::Parse(const std::string& text) {
  constexpr int kFields = 6;
  for (const char* rest = text.c_str(); *rest != '\0';) {
    Rule rule;
    int used = 0;
    const int fields =
        std::sscanf(rest, "%" SCNu32 " %" SCNu64 " %" SCNu64 " %" SCNu64 " %" SCNu64 " %" SCNu64 ";%n", &rule.action,
                    &rule.first, &rule.period, &rule.chance, &rule.seed, &rule.amount, &used);
    if (fields != kFields || used == 0 || rule.action > kCut || rules_.size() == kMaxRules) return false;
    if (rule.action == kFail && rule.amount > IBV_WC_GENERAL_ERR) return false;
    rules_.push_back(rule);
    rest += used;
  }
  return true;
}

// The choice hangs on nothing but the seed, the rule and the count, so one rule never shifts another's.
bool Injector::Picks(const Rule& rule, size_t position) const {
  if (count_ < rule.first) return false;
  if (rule.period == 0 ? count_ != rule.first : (count_ - rule.first) % rule.period != 0) return false;
  return Random(rule.seed).Fork(position).Fork(count_).Next() >> kChanceBits < rule.chance;
}

void Injector::OnFetch(const QueuePair& qp, Work& work) {
  ++count_;
  for (size_t position = 0; position < rules_.size(); ++position) {
    const Rule& rule = rules_[position];
    if (!Picks(rule, position)) continue;
    if (recorder_.connected()) recorder_.WriteEvent(InjectionEvent(qp, position, count_));
    if (rule.action == kFail) {
      work.status = static_cast<Status>(rule.amount);
    } else if (rule.action == kDelay) {
      work.plan.gather_at = std::max(work.plan.gather_at, clock_.Now()) + rule.amount;
    } else {
      cut_until_ = std::max(cut_until_, rule.amount == 0 ? kNever : clock_.Now() + rule.amount);
    }
  }
}

}  // namespace wqekit::nic::tap
