/*
 * Makes a program for `wqekit fuzz encoder` out of one function. It is C99 and C++, and needs only the C library.
 *
 *   static int encode(const struct wqekit_request *request, uint8_t *wqe) {
 *     if (request->op != WQEKIT_WRITE || request->transport != WQEKIT_RC) return WQEKIT_SKIP;
 *     ...write the WQE...
 *     return its size in bytes;
 *   }
 *   int main(void) { return wqekit_serve(encode); }
 *
 * Numbers are in host byte order. A member that a request does not have is 0. The struct holds no pointer, so it can
 * be copied to a GPU as it is. This file is under the MIT licence, as wqekit is.
 */
#ifndef WQEKIT_ENCODER_H
#define WQEKIT_ENCODER_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WQEKIT_ENCODER_VERSION 1
/* What an encoder returns for a request that it does not support. */
#define WQEKIT_SKIP (-1)
#define WQEKIT_MAX_PIECES 64
/* The size of the buffer that an encoder is given. A right WQE takes at most 1008 bytes. */
#define WQEKIT_WQE_ROOM 4096

enum wqekit_op {
  WQEKIT_SEND,
  WQEKIT_WRITE,
  WQEKIT_READ,
  WQEKIT_COMPARE_SWAP,
  WQEKIT_FETCH_ADD,
  WQEKIT_MASKED_COMPARE_SWAP,
  WQEKIT_MASKED_FETCH_ADD,
  WQEKIT_TSO,
  WQEKIT_MULTI_PACKET,
  WQEKIT_NOP,
  WQEKIT_LOCAL_INVALIDATE,
  WQEKIT_BIND_WINDOW,
  WQEKIT_KEY_LIST,
  WQEKIT_KEY_INTERLEAVED,
  WQEKIT_MEMCPY,
  WQEKIT_RECEIVE
};

enum wqekit_transport { WQEKIT_RC, WQEKIT_UC, WQEKIT_UD, WQEKIT_XRC, WQEKIT_DCI, WQEKIT_ETH, WQEKIT_IPOIB };

/* The values of the control segment's fm field. IBV_SEND_FENCE gives the last. */
enum wqekit_fence { WQEKIT_NO_FENCE, WQEKIT_SMALL_FENCE, WQEKIT_FENCE, WQEKIT_STRONG_ORDER, WQEKIT_FENCE_AND_SMALL };

enum { WQEKIT_LOCAL_WRITE = 1, WQEKIT_REMOTE_READ = 2, WQEKIT_REMOTE_WRITE = 4, WQEKIT_REMOTE_ATOMIC = 8 };
enum { WQEKIT_CHECKSUM_L3 = 1, WQEKIT_CHECKSUM_L4 = 2 };

/* A buffer, or inline data. Either may have length 0, and a buffer may have length 2^31. */
struct wqekit_piece {
  uint64_t address;
  uint32_t length, lkey;
  /* If is_inline, its bytes are at request->inline_data + inline_offset. */
  uint32_t is_inline, inline_offset;
  /* In an interleaved key, the bytes passed over after it in each cycle. */
  uint32_t skip;
};

/* Where a UD, DC or IPoIB request goes. On RoCE it has a MAC address and a UDP port in place of the LID. */
struct wqekit_av {
  uint32_t dlid, sl, compact, udp_port, is_roce, has_grh, gid_index, hop_limit, traffic_class, flow_label;
  uint8_t dmac[6], dgid[16];
};

struct wqekit_request {
  /* An enum wqekit_op, wqekit_transport and wqekit_fence. */
  uint32_t op, transport, fence;
  uint32_t qpn, index, signaled, solicited;
  /* A producer counter that is far past 65,535, and whose low 16 bits are `index`. */
  uint64_t counter;
  uint32_t has_imm, imm, has_invalidate_rkey, invalidate_rkey;

  /* The message, the packets, or a key's entries. An atomic's result and a window's memory are the only piece. */
  uint32_t piece_count, inline_size;
  struct wqekit_piece pieces[WQEKIT_MAX_PIECES];
  uint8_t inline_data[1024];

  uint64_t remote_address;
  /* Also a window's key before a bind. */
  uint32_t rkey;
  /* The operands of an atomic have `size` bytes. */
  uint32_t size;
  uint64_t add, compare, swap, compare_mask, swap_mask, field_boundary;

  uint32_t srqn, remote_qpn, qkey, dctn;
  uint64_t dc_key;
  struct wqekit_av av;

  uint32_t mss, checksum, header_size;
  uint8_t header[256];

  /* A NOP's size. */
  uint32_t ds;
  /* For a UMR. */
  uint32_t key, new_rkey, window_type, access, repeat;
  /* A copy, of `length` bytes. */
  uint32_t length;
  struct wqekit_piece source, destination, status;
  /* A receive entry's size in bytes, and on a shared receive queue its link. */
  uint32_t stride, has_next, next;
};

/* The rest, down to wqekit_parse(), is the parser. */

#define WQEKIT_COUNT_(array) (sizeof(array) / sizeof((array)[0]))

struct wqekit_text_ {
  const char* start;
  size_t size;
};

static inline int wqekit_is_(struct wqekit_text_ text, const char* word) {
  return text.start[0] == word[0] && strncmp(text.start, word, text.size) == 0 && word[text.size] == '\0';
}

/* The position of `text` in a list that ends with NULL, or -1. */
static inline int wqekit_find_(struct wqekit_text_ text, const char* const* words) {
  for (int position = 0; words[position]; position++)
    if (wqekit_is_(text, words[position])) return position;
  return -1;
}

static inline uint64_t wqekit_number_(struct wqekit_text_ text) {
  return text.start[0] == 't' ? 1 : strtoull(text.start, NULL, 0);
}

static inline int wqekit_digit_(char digit) { return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10; }

/* Gives 0 if the bytes do not fit. */
static inline int wqekit_bytes_(struct wqekit_text_ text, uint8_t* bytes, size_t room) {
  if (text.size / 2 > room) return 0;
  for (size_t at = 0; at < text.size / 2; at++)
    bytes[at] = (uint8_t)(wqekit_digit_(text.start[2 * at]) * 16 + wqekit_digit_(text.start[2 * at + 1]));
  return 1;
}

static inline int wqekit_set_piece_(struct wqekit_request* request, struct wqekit_piece* piece, struct wqekit_text_ key,
                                    struct wqekit_text_ value) {
  if (wqekit_is_(key, "inline")) {
    const uint32_t used = request->inline_size;
    piece->is_inline = 1;
    piece->inline_offset = used;
    piece->length = (uint32_t)(value.size / 2);
    request->inline_size += piece->length;
    return wqekit_bytes_(value, request->inline_data + used, sizeof request->inline_data - used);
  }
  uint32_t* word = wqekit_is_(key, "length") ? &piece->length : wqekit_is_(key, "lkey") ? &piece->lkey : NULL;
  if (wqekit_is_(key, "skip")) word = &piece->skip;
  if (word)
    *word = (uint32_t)wqekit_number_(value);
  else if (wqekit_is_(key, "address"))
    piece->address = wqekit_number_(value);
  else
    return 0;
  return 1;
}

static inline int wqekit_set_name_(uint32_t* member, int is_bit, struct wqekit_text_ value, const char* const* names) {
  const int position = wqekit_find_(value, names);
  if (position >= 0) *member = is_bit ? *member | 1u << position : (uint32_t)position;
  return position >= 0;
}

static inline int wqekit_set_number_(struct wqekit_request* request, struct wqekit_text_ key,
                                     struct wqekit_text_ value) {
#define WQEKIT_MEMBER_(key, member) \
  { key, offsetof(struct wqekit_request, member), sizeof request->member }
  /* clang-format off */
  static const struct { const char *key; size_t offset, size; } members[] = {
      WQEKIT_MEMBER_("qpn", qpn), WQEKIT_MEMBER_("index", index), WQEKIT_MEMBER_("signaled", signaled),
      WQEKIT_MEMBER_("solicited", solicited), WQEKIT_MEMBER_("address", remote_address), WQEKIT_MEMBER_("rkey", rkey),
      WQEKIT_MEMBER_("imm", imm), WQEKIT_MEMBER_("invalidateRkey", invalidate_rkey), WQEKIT_MEMBER_("size", size),
      WQEKIT_MEMBER_("add", add), WQEKIT_MEMBER_("compare", compare), WQEKIT_MEMBER_("swap", swap),
      WQEKIT_MEMBER_("compareMask", compare_mask), WQEKIT_MEMBER_("swapMask", swap_mask),
      WQEKIT_MEMBER_("fieldBoundary", field_boundary), WQEKIT_MEMBER_("srqn", srqn),
      WQEKIT_MEMBER_("remoteQpn", remote_qpn), WQEKIT_MEMBER_("qkey", qkey), WQEKIT_MEMBER_("dctn", dctn),
      WQEKIT_MEMBER_("dcKey", dc_key), WQEKIT_MEMBER_("dlid", av.dlid), WQEKIT_MEMBER_("sl", av.sl),
      WQEKIT_MEMBER_("compact", av.compact), WQEKIT_MEMBER_("udpPort", av.udp_port),
      WQEKIT_MEMBER_("gidIndex", av.gid_index), WQEKIT_MEMBER_("hopLimit", av.hop_limit),
      WQEKIT_MEMBER_("trafficClass", av.traffic_class), WQEKIT_MEMBER_("flowLabel", av.flow_label),
      WQEKIT_MEMBER_("mss", mss), WQEKIT_MEMBER_("ds", ds), WQEKIT_MEMBER_("key", key),
      WQEKIT_MEMBER_("newRkey", new_rkey), WQEKIT_MEMBER_("type", window_type), WQEKIT_MEMBER_("repeat", repeat),
      WQEKIT_MEMBER_("length", length), WQEKIT_MEMBER_("stride", stride), WQEKIT_MEMBER_("next", next)};
  /* clang-format on */
#undef WQEKIT_MEMBER_
  for (size_t position = 0; position < WQEKIT_COUNT_(members); position++) {
    if (!wqekit_is_(key, members[position].key)) continue;
    const uint64_t wide = wqekit_number_(value);
    const uint32_t narrow = (uint32_t)wide;
    const size_t size = members[position].size;
    memcpy((char*)request + members[position].offset, size == sizeof wide ? (const void*)&wide : &narrow, size);
    return 1;
  }
  return 0;
}

/* Outside the pieces no two members have the same key, so it does not matter which object a key is in. */
static inline int wqekit_set_(struct wqekit_request* request, struct wqekit_text_ key, struct wqekit_text_ value) {
  /* clang-format off */
  static const char *const ops[] = {
      "send", "write", "read", "compareSwap", "fetchAdd", "maskedCompareSwap", "maskedFetchAdd", "tso", "multiPacket",
      "nop", "localInvalidate", "bindWindow", "keyList", "keyInterleaved", "memcpy", "receive", NULL};
  /* clang-format on */
  static const char* const transports[] = {"rc", "uc", "ud", "xrc", "dci", "eth", "ipoib", NULL};
  static const char* const fences[] = {"none", "small", "fence", "strong", "fenceAndSmall", NULL};
  static const char* const rights[] = {"localWrite", "remoteRead", "remoteWrite", "remoteAtomic", NULL};
  static const char* const checksums[] = {"l3", "l4", NULL};

  request->has_imm |= (uint32_t)wqekit_is_(key, "imm");
  request->has_invalidate_rkey |= (uint32_t)wqekit_is_(key, "invalidateRkey");
  request->has_next |= (uint32_t)wqekit_is_(key, "next");
  if (wqekit_is_(key, "op")) return wqekit_set_name_(&request->op, 0, value, ops);
  if (wqekit_is_(key, "transport")) return wqekit_set_name_(&request->transport, 0, value, transports);
  if (wqekit_is_(key, "fence")) return wqekit_set_name_(&request->fence, 0, value, fences);
  if (wqekit_is_(key, "access")) return wqekit_set_name_(&request->access, 1, value, rights);
  if (wqekit_is_(key, "checksum")) return wqekit_set_name_(&request->checksum, 1, value, checksums);
  if (wqekit_is_(key, "dmac")) {
    request->av.is_roce = 1;
    return wqekit_bytes_(value, request->av.dmac, sizeof request->av.dmac);
  }
  if (wqekit_is_(key, "dgid")) {
    request->av.has_grh = 1;
    return wqekit_bytes_(value, request->av.dgid, sizeof request->av.dgid);
  }
  if (!wqekit_is_(key, "header")) return wqekit_set_number_(request, key, value);
  request->header_size = (uint32_t)(value.size / 2);
  return wqekit_bytes_(value, request->header, sizeof request->header);
}

/* The piece that an object under this key describes, or NULL if it describes none. */
static inline struct wqekit_piece* wqekit_piece_for_(struct wqekit_request* request, struct wqekit_text_ key) {
  static const char* const lists[] = {"data", "packets", "entries", "result", "memory", NULL};
  if (wqekit_find_(key, lists) >= 0) return &request->pieces[request->piece_count++];
  if (wqekit_is_(key, "source")) return &request->source;
  if (wqekit_is_(key, "destination")) return &request->destination;
  return wqekit_is_(key, "status") ? &request->status : NULL;
}

/* Reads a request as `wqekit fuzz encoder` and `wqekit vectors` write it. Gives 0 if it has anything unknown. */
static inline int wqekit_parse(const char* line, struct wqekit_request* request) {
  struct wqekit_text_ key = {"", 0}, piece_key = {"", 0};
  struct wqekit_piece* piece = NULL;
  memset(request, 0, sizeof *request);
  request->size = 8;
  for (const char* at = line; *at; at++) {
    if (*at == '{') {
      if (request->piece_count == WQEKIT_MAX_PIECES) return 0;
      piece_key = key;
      piece = wqekit_piece_for_(request, key);
    } else if (*at == '}') {
      if (piece) key = piece_key;
      piece = NULL;
    } else if (*at == '"' || (*at >= '0' && *at <= '9') || *at == 't' || *at == 'f') {
      const int is_string = *at == '"';
      const struct wqekit_text_ text = {at + is_string, strcspn(at + is_string, is_string ? "\"" : ",]} ")};
      if (text.start[text.size] == '\0') return 0;
      at = text.start + text.size - !is_string;
      if (is_string && at[1 + strspn(at + 1, " ")] == ':')
        key = text;
      else if (!(piece ? wqekit_set_piece_(request, piece, key, text) : wqekit_set_(request, key, text)))
        return 0;
    }
  }
  request->counter = UINT64_C(0x1ffff0000) + request->index;
  if (request->op == WQEKIT_MULTI_PACKET) request->transport = WQEKIT_ETH;
  return 1;
}

/*
 * Answers the requests on standard input until it ends, and gives the status for main() to return. `encode` gets a
 * zeroed buffer that is aligned to 64 bytes, and returns the size of the WQE that it wrote there, or WQEKIT_SKIP.
 */
static inline int wqekit_serve(int (*encode)(const struct wqekit_request* request, uint8_t* wqe)) {
  static char line[16384], answer[2 * WQEKIT_WQE_ROOM + 2];
  static uint8_t room[WQEKIT_WQE_ROOM + 64];
  static struct wqekit_request request;
  uint8_t* wqe = room + (64 - (uintptr_t)room % 64) % 64;
  while (fgets(line, sizeof line, stdin)) {
    if (!wqekit_parse(line, &request)) {
      fprintf(stderr, "this wqekit_encoder.h is too old for the request %s", line);
      return 2;
    }
    memset(wqe, 0, WQEKIT_WQE_ROOM);
    const int size = encode(&request, wqe);
    if (size > WQEKIT_WQE_ROOM || size < WQEKIT_SKIP) {
      fprintf(stderr, "the encoder gave %d as the size of its WQE\n", size);
      return 2;
    }
    char* end = answer;
    for (int at = 0; at < size; at++) {
      *end++ = "0123456789abcdef"[wqe[at] >> 4];
      *end++ = "0123456789abcdef"[wqe[at] & 15];
    }
    *end = '\0';
    puts(size == WQEKIT_SKIP ? "skip" : answer);
    fflush(stdout);
  }
  return 0;
}

#endif
