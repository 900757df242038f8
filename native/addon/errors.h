// What the addon throws. binding.cpp hands each to TypeScript, which picks the JavaScript class.
#pragma once

#include <cerrno>
#include <string>

namespace wqekit::addon {

// The library or the device refused a call.
struct VerbError {
  const char* verb;
  int error;
  std::string remark = {};  // follows the errno's text
};

// The caller asked for something that cannot be done. Nothing was changed.
struct UsageError {
  std::string message;
};

// A queue has no room at present. Nothing was posted.
struct QueueFullError {
  std::string message;
};

// Verbs report failure as an errno, as its negative, or as -1 with errno set.
inline int errorOf(int result) {
  if (result == -1 && errno != 0) return errno;
  return result < 0 ? -result : result;
}

inline void checkResult(const char* verb, int result) {
  if (result != 0) throw VerbError{verb, errorOf(result)};
}

// Some providers return null without setting errno. Every addon call starts with errno at zero.
template <typename T>
T* checkCreated(const char* verb, T* object) {
  if (object == nullptr) throw VerbError{verb, errno != 0 ? errno : EINVAL};
  return object;
}

}  // namespace wqekit::addon
