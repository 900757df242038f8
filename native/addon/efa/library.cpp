#include "addon/efa/library.h"

#include <dlfcn.h>
#include <link.h>

#include <climits>
#include <cstdlib>

namespace wqekit::addon::efa {
namespace {

constexpr char kLibraryName[] = "libefa.so.1";

// A provider works only with the libibverbs of its own release, so the one beside that is tried first.
void* openLibrary() {
  Dl_info verbs{};
  if (dladdr(reinterpret_cast<void*>(&ibv_free_device_list), &verbs) != 0) {
    const std::string path = verbs.dli_fname;
    const std::string sibling = path.substr(0, path.rfind('/') + 1) + kLibraryName;
    if (void* opened = dlopen(sibling.c_str(), RTLD_NOW)) return opened;
  }
  return dlopen(kLibraryName, RTLD_NOW);
}

// Loaded with the addon, before any device is listed. A private copy of rdma-core has no configuration that names its
// providers, and finds only those that have registered themselves by being loaded.
void* const library = openLibrary();

}  // namespace

void* findSymbol(const char* name, const char* version) {
  return library == nullptr ? nullptr : dlvsym(library, name, version);
}

std::string libraryPath() {
  link_map* loaded = nullptr;
  char path[PATH_MAX];
  if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, &loaded) != 0) return {};
  return realpath(loaded->l_name, path) != nullptr ? path : loaded->l_name;
}

}  // namespace wqekit::addon::efa
