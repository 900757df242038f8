#pragma once

#include <algorithm>
#include <cstdint>
#include <new>
#include <unordered_map>

namespace wqekit::nic {

// Gives objects the numbers by which commands, peers and WQEs name them. Numbers go round, so a stale one stays unused
// for long. A full table throws bad_alloc.
template <typename T>
class NumberTable {
 public:
  // An object's place in the table, for as long as the object lives.
  class Entry {
   public:
    Entry(NumberTable& table, T* object) : number(table.Add(object)), table_(table) {}
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() { table_.Remove(number); }

    const uint32_t number;

   private:
    NumberTable& table_;
  };

  NumberTable(uint32_t first, uint32_t last, uint32_t capacity = UINT32_MAX)
      : first_(first), last_(last), capacity_(std::min(capacity, last - first + 1)), next_(first) {}

  uint32_t Add(T* object) {
    if (objects_.size() == capacity_) throw std::bad_alloc();
    for (;;) {
      const uint32_t number = next_;
      next_ = number == last_ ? first_ : number + 1;
      if (objects_.emplace(number, object).second) return number;
    }
  }

  void Remove(uint32_t number) { objects_.erase(number); }

  T* Find(uint32_t number) const {
    const auto found = objects_.find(number);
    return found == objects_.end() ? nullptr : found->second;
  }

  size_t size() const { return objects_.size(); }
  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

 private:
  const uint32_t first_;
  const uint32_t last_;
  const uint32_t capacity_;
  uint32_t next_;
  std::unordered_map<uint32_t, T*> objects_;
};

}  // namespace wqekit::nic
