// A WQE encoder of the kind that a GPU kernel or a small runtime has: sends, writes, reads and atomics on RC, and on
// DC with a compact address vector. It is sound, unless its argument names one of the bugs that are planted in it.
//
//   wqekit fuzz header > wqekit_encoder.h
//   cc -I. -o encoder encoder.c
//   wqekit fuzz encoder -- ./encoder
//   wqekit fuzz encoder -- ./encoder inline-rounding
#include "wqekit_encoder.h"

static const char* planted = "";

static int bug(const char* name) { return planted[0] != '\0' && strcmp(planted, name) == 0; }

static void put32(uint8_t* at, uint32_t value) {
  for (int byte = 0; byte < 4; byte++) at[byte] = (uint8_t)(value >> (24 - 8 * byte));
}

static void put64(uint8_t* at, uint64_t value) {
  put32(at, (uint32_t)(value >> 32));
  put32(at + 4, (uint32_t)value);
}

static void put_key(uint8_t* at, uint32_t key, int in_host_order) {
  if (in_host_order) {
    memcpy(at, &key, sizeof key);
  } else {
    put32(at, key);
  }
}

static int opcode_of(const struct wqekit_request* request) {
  switch (request->op) {
    case WQEKIT_SEND:
      return request->has_invalidate_rkey ? 0x01 : request->has_imm ? 0x0b : 0x0a;
    case WQEKIT_WRITE:
      return request->has_imm ? 0x09 : 0x08;
    case WQEKIT_READ:
      return 0x10;
    case WQEKIT_COMPARE_SWAP:
      return 0x11;
    case WQEKIT_FETCH_ADD:
      return 0x12;
    default:
      return WQEKIT_SKIP;
  }
}

// Each of these writes a segment, and gives its size.

static int put_inline(uint8_t* at, const uint8_t* bytes, uint32_t length) {
  put32(at, 0x80000000u | (bug("inline-length-byte") ? (uint8_t)length : length));
  memcpy(at + 4, bytes, length);
  return (int)(bug("inline-rounding") ? (length + 15) / 16 : (4 + length + 15) / 16) * 16;
}

static int put_pointer(uint8_t* at, const struct wqekit_piece* piece) {
  // The top bit means inline data, and 0 means 2 GiB.
  put32(at, bug("two-gib") ? piece->length : piece->length & 0x7fffffffu);
  put_key(at + 4, piece->lkey, bug("lkey-byte-order"));
  put64(at + 8, bug("address-32-bits") ? (uint32_t)piece->address : piece->address);
  return 16;
}

static int put_compact_av(uint8_t* at, const struct wqekit_request* request) {
  put64(at, request->dc_key);
  put32(at + 8, request->dctn);
  put32(at + 12, request->av.sl << 24 | request->av.dlid);
  return 16;
}

static int put_operands(uint8_t* at, const struct wqekit_request* request) {
  const int is_add = request->op == WQEKIT_FETCH_ADD;
  const int reversed = !is_add && bug("compare-before-swap");
  put64(at + (reversed ? 8 : 0), is_add ? request->add : request->swap);
  put64(at + (reversed ? 0 : 8), request->compare);
  return 16;
}

static void put_control(uint8_t* at, const struct wqekit_request* request, int opcode, int size) {
  const uint32_t index = bug("index-into-opmod") ? (uint32_t)request->counter : (uint16_t)request->counter;
  uint32_t ds = (uint32_t)(bug("ds-in-blocks") ? (size + 63) / 64 : size / 16);
  if (bug("ds-five-bits")) ds &= 31;
  if (bug("av-not-counted") && request->transport == WQEKIT_DCI) ds--;
  put32(at, index << 8 | (uint32_t)opcode);
  put32(at + 4, request->qpn << 8 | ds);
  const uint32_t fence = bug("small-fence-dropped") && request->fence == WQEKIT_SMALL_FENCE ? 0 : request->fence;
  at[11] = (uint8_t)(fence << 5 | request->signaled << 3 | request->solicited << 1);
  put32(at + 12, request->has_invalidate_rkey ? request->invalidate_rkey : request->imm);
}

static int encode(const struct wqekit_request* request, uint8_t* wqe) {
  const int opcode = opcode_of(request);
  const int is_dc = request->transport == WQEKIT_DCI && !request->av.has_grh;
  if (opcode == WQEKIT_SKIP || (request->transport != WQEKIT_RC && !is_dc)) return WQEKIT_SKIP;

  int size = 16;
  if (is_dc) size += put_compact_av(wqe + size, request);
  if (request->op != WQEKIT_SEND) {
    put64(wqe + size, request->remote_address);
    put_key(wqe + size + 8, request->rkey, bug("rkey-byte-order"));
    size += 16;
  }
  if (request->op == WQEKIT_COMPARE_SWAP || request->op == WQEKIT_FETCH_ADD) size += put_operands(wqe + size, request);
  for (uint32_t position = 0; position < request->piece_count; position++) {
    const struct wqekit_piece* piece = &request->pieces[position];
    if (piece->length == 0 && !bug("empty-buffer")) continue;
    size += piece->is_inline ? put_inline(wqe + size, request->inline_data + piece->inline_offset, piece->length)
                             : put_pointer(wqe + size, piece);
  }
  put_control(wqe, request, opcode, size);
  return size;
}

int main(int argc, char** argv) {
  if (argc > 1) planted = argv[1];
  return wqekit_serve(encode);
}
