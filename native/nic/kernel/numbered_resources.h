#pragma once

#include <memory>

#include "nic/core/number_table.h"
#include "nic/kernel/context.h"

namespace wqekit::nic {

// Resources that commands name by the card's number for them, not by handle. A number is free again when its
// resource has gone, and works only in the context that made it.
template <typename T>
class NumberedResources {
 public:
  NumberedResources(uint32_t first, uint32_t last) : table_(first, last) {}

  // `make` takes the number and returns a unique_ptr.
  template <typename Maker>
  std::shared_ptr<T> Make(const Context& context, Maker make) {
    const auto entry = std::make_shared<Entry>(table_, context);
    entry->resource = make(entry->number);
    return {entry, entry->resource.get()};
  }

  std::shared_ptr<T> Get(const Context& context, uint32_t number) const {
    Entry* entry = table_.Find(number);
    if (entry == nullptr || entry->context != &context) Fail(EINVAL);
    return {entry->shared_from_this(), entry->resource.get()};
  }

 private:
  struct Entry : std::enable_shared_from_this<Entry> {
    Entry(NumberTable<Entry>& owner, const Context& maker) : table(owner), context(&maker), number(owner.Add(this)) {}
    ~Entry() { table.Remove(number); }

    NumberTable<Entry>& table;
    const Context* const context;
    const uint32_t number;
    std::unique_ptr<T> resource;
  };

  NumberTable<Entry> table_;
};

}  // namespace wqekit::nic
