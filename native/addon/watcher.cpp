#include "addon/watcher.h"

#include <fcntl.h>
#include <node_api.h>

#include <cstdlib>
#include <new>

// Node exports libuv, whose ABI is stable, but the N-API headers leave uv.h out and users may have no copy of it.
#pragma GCC visibility push(default)
extern "C" {
size_t uv_handle_size(int type);
int uv_poll_init(uv_loop_s* loop, uv_poll_s* poll, int descriptor);
int uv_poll_start(uv_poll_s* poll, int events, void (*callback)(uv_poll_s*, int, int));
int uv_poll_stop(uv_poll_s* poll);
void uv_handle_set_data(void* handle, void* data);
void* uv_handle_get_data(const void* handle);
void uv_unref(void* handle);
void uv_close(void* handle, void (*callback)(void*));
}
#pragma GCC visibility pop

namespace wqekit::addon {
namespace {

constexpr int kUvPollHandle = 8;  // UV_POLL
constexpr int kUvReadable = 1;    // UV_READABLE

}  // namespace

void Watcher::watchOnce(const Call& call, int descriptor, const Resource& owner) {
  if (poll_ == nullptr) {
    uv_loop_s* loop = nullptr;
    napi_get_uv_event_loop(call.env(), &loop);
    auto* poll = static_cast<uv_poll_s*>(std::calloc(1, uv_handle_size(kUvPollHandle)));
    if (poll == nullptr) throw std::bad_alloc();
    if (const int result = uv_poll_init(loop, poll, descriptor); result != 0) {
      std::free(poll);
      throw VerbError{"uv_poll_init", -result};
    }
    uv_handle_set_data(poll, this);
    uv_unref(poll);
    poll_ = poll;
    env_ = call.env();
    state_ = &call.state();
    handle_ = owner.handle();
  }
  checkResult("uv_poll_start", -uv_poll_start(poll_, kUvReadable, onReadable));
}

// The callback is libc's because a worker may have unloaded the addon by the time that it runs.
void Watcher::stop() {
  if (poll_ != nullptr) uv_close(poll_, std::free);
  poll_ = nullptr;
}

void Watcher::onReadable(uv_poll_s* poll, int, int) {
  uv_poll_stop(poll);
  const auto& watcher = *static_cast<Watcher*>(uv_handle_get_data(poll));
  napi_env env = watcher.env_;
  napi_handle_scope scope = nullptr;
  napi_value receiver = nullptr;
  napi_value handle = nullptr;
  napi_open_handle_scope(env, &scope);
  napi_get_global(env, &receiver);
  napi_create_uint32(env, watcher.handle_, &handle);
  napi_make_callback(env, nullptr, receiver, watcher.state_->onReadable->value().handle(), 1, &handle, nullptr);
  napi_close_handle_scope(env, scope);
}

void makeNonBlocking(int descriptor) { fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK); }

}  // namespace wqekit::addon
