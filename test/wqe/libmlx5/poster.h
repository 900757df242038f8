// What the poster's two halves share: a request as read from one line, and a queue to post it on.
#pragma once

#include <infiniband/mlx5dv.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#define MUST(condition)                                                          \
  do {                                                                           \
    if (!(condition)) {                                                          \
      std::fprintf(stderr, "%s failed: %s\n", #condition, std::strerror(errno)); \
      std::exit(1);                                                              \
    }                                                                            \
  } while (0)

// Words of the form name=value. Numbers are as in C, and bytes are hex.
class Request {
 public:
  explicit Request(char* line) {
    for (char* word = std::strtok(line, " \n"); word != nullptr; word = std::strtok(nullptr, " \n")) {
      const char* equals = std::strchr(word, '=');
      MUST(equals != nullptr);
      values_[std::string(word, equals - word)] = equals + 1;
    }
  }

  bool Has(const std::string& name) const { return values_.count(name) != 0; }
  std::string Text(const std::string& name) const { return Has(name) ? values_.at(name) : ""; }
  uint64_t Number(const std::string& name) const { return std::strtoull(Text(name).c_str(), nullptr, 0); }

  std::vector<uint8_t> Bytes(const std::string& name) const {
    const std::string hex = Text(name);
    std::vector<uint8_t> bytes;
    for (size_t at = 0; at < hex.size(); at += 2) bytes.push_back(std::stoi(hex.substr(at, 2), nullptr, 16));
    return bytes;
  }

  ibv_sge Sge(const std::string& name) const {
    return {Number(name + ".address"), static_cast<uint32_t>(Number(name + ".length")),
            static_cast<uint32_t>(Number(name + ".lkey"))};
  }

  std::vector<ibv_sge> Sges(const std::string& name) const {
    std::vector<ibv_sge> sges;
    while (Has(name + "." + std::to_string(sges.size()) + ".lkey"))
      sges.push_back(Sge(name + "." + std::to_string(sges.size())));
    return sges;
  }

 private:
  std::map<std::string, std::string> values_;
};

struct Queue {
  std::string transport;
  ibv_qp* qp = nullptr;
  mlx5dv_qp rings = {};
  mlx5dv_mkey* indirect_key = nullptr;
};

// Where a raw Ethernet frame is put, because libmlx5 reads its header through the pointer.
inline uint8_t frame_buffer[2048];

// Posts one request with libmlx5's ordinary builders.
void Post(const Queue& queue, const Request& request, ibv_ah* ah);
