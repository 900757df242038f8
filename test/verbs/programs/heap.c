// An addon with one function: the bytes that malloc has handed out. Resident size is too coarse to show a small leak.
#include <malloc.h>
#include <node_api.h>

static napi_value heap_in_use(napi_env env, napi_callback_info info) {
  (void)info;
  const struct mallinfo2 heap = mallinfo2();
  napi_value result = NULL;
  napi_create_double(env, (double)(heap.uordblks + heap.hblkhd), &result);
  return result;
}

NAPI_MODULE_INIT() {
  napi_create_function(env, NULL, 0, heap_in_use, NULL, &exports);
  return exports;
}
