#pragma once

#include <map>
#include <string>

#include "nic/core/observer.h"
#include "nic/tap/recorder.h"

namespace wqekit::nic::tap {

// Records each stack that has been given a number. Symbols are looked up later, outside this process.
class SiteScribe final : public Observer {
 public:
  explicit SiteScribe(Recorder& recorder) : recorder_(recorder) {}

  void OnSite(const Site& site) override;

 private:
  size_t NumberOf(const std::string& module);

  Recorder& recorder_;
  std::map<std::string, size_t> modules_;
};

}  // namespace wqekit::nic::tap
