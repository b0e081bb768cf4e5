/* How probe.h builds and sends a message. Nothing here is part of its interface. */
#ifndef TRACEGRAPH_PROBE_MESSAGE_H
#define TRACEGRAPH_PROBE_MESSAGE_H

#include <math.h>
#include <nvtx3/nvToolsExt.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#define TRACEGRAPH_NULL_ nullptr
#else
#define TRACEGRAPH_NULL_ NULL
#endif

enum { /* NOLINT(performance-enum-size): this is C too. */
       TRACEGRAPH_UNASKED_,
       TRACEGRAPH_NO_TOOL_,
       TRACEGRAPH_OTHER_TOOL_,
       TRACEGRAPH_OURS_
}; /* NOLINT(performance-enum-size) */

/* Each source file has its own copy of these two. Threads that race to fill them store the same values. */
static int tracegraph_tool_;
static nvtxDomainHandle_t tracegraph_domain_;

static inline nvtxEventAttributes_t tracegraph_event_(const char* text) {
  nvtxEventAttributes_t event;
  memset(&event, 0, sizeof(event));
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = text;
  return event;
}

/* Returns the answer's bits, or 0 without tracegraph. Another tool is asked only once. */
static inline unsigned tracegraph_ask_(const char* request) {
  int tool = __atomic_load_n(&tracegraph_tool_, __ATOMIC_ACQUIRE);
  if (tool == TRACEGRAPH_NO_TOOL_ || tool == TRACEGRAPH_OTHER_TOOL_) return 0;
  if (tool == TRACEGRAPH_UNASKED_)
    __atomic_store_n(&tracegraph_domain_, nvtxDomainCreateA("tracegraph"), __ATOMIC_RELAXED);
  nvtxDomainHandle_t domain = __atomic_load_n(&tracegraph_domain_, __ATOMIC_RELAXED);
  const nvtxEventAttributes_t event = tracegraph_event_(request);
  const nvtxRangeId_t answer = nvtxDomainRangeStartEx(domain, &event);
  nvtxDomainRangeEnd(domain, answer);
  const int ours = answer >> 48U == 0x7467U;
  if (tool == TRACEGRAPH_UNASKED_) {
    tool = domain ? TRACEGRAPH_OTHER_TOOL_ : TRACEGRAPH_NO_TOOL_;
    __atomic_store_n(&tracegraph_tool_, ours ? TRACEGRAPH_OURS_ : tool, __ATOMIC_RELEASE);
  }
  return ours ? (unsigned)(answer & 0xFFU) : 0;
}

/* `text` is null once memory has run out, and then nothing is sent. */
struct tracegraph_message_ {
  char* text;
  size_t size;
  size_t capacity;
};

static inline void tracegraph_append_(struct tracegraph_message_* message, const char* text) {
  const size_t size = strlen(text);
  if (message->text && message->size + size >= message->capacity) {
    char* grown = (char*)realloc(message->text, 2 * (message->size + size));
    if (!grown) free(message->text);
    message->text = grown;
    message->capacity = 2 * (message->size + size);
  }
  if (!message->text) return;
  memcpy(message->text + message->size, text, size + 1);
  message->size += size;
}

/* Starts a message. Returns 0 if no tool would record it. */
static inline int tracegraph_begin_(struct tracegraph_message_* message, const char* kind, int lasting) {
  const unsigned captured = tracegraph_ask_("state") & 1U;
  const int tool = __atomic_load_n(&tracegraph_tool_, __ATOMIC_ACQUIRE);
  if (tool == TRACEGRAPH_NO_TOOL_ || (tool == TRACEGRAPH_OURS_ && !captured && !lasting)) return 0;
  message->size = 0;
  message->capacity = 256;
  message->text = (char*)malloc(message->capacity);
  tracegraph_append_(message, kind);
  tracegraph_append_(message, " {");
  return 1;
}

static inline void tracegraph_send_(struct tracegraph_message_* message) {
  tracegraph_append_(message, "}");
  if (!message->text) return;
  const nvtxEventAttributes_t event = tracegraph_event_(message->text);
  nvtxDomainMarkEx(__atomic_load_n(&tracegraph_domain_, __ATOMIC_RELAXED), &event);
  free(message->text);
}

static inline void tracegraph_member_(struct tracegraph_message_* message, const char* key, const char* value) {
  tracegraph_append_(message, message->text && message->text[message->size - 1] == '{' ? "\"" : ",\"");
  tracegraph_append_(message, key);
  tracegraph_append_(message, "\":");
  tracegraph_append_(message, value);
}

static inline void tracegraph_flag_(struct tracegraph_message_* message, const char* key, int value) {
  if (value) tracegraph_member_(message, key, "true");
}

static inline void tracegraph_text_(struct tracegraph_message_* message, const char* key, const char* text) {
  if (!text) return;
  tracegraph_member_(message, key, "\"");
  for (; *text; ++text) {
    char piece[8] = {*text, 0};
    const unsigned code = (unsigned char)*text;
    if (code < 0x20U || code == '"' || code == '\\') snprintf(piece, sizeof(piece), "\\u%04x", code);
    tracegraph_append_(message, piece);
  }
  tracegraph_append_(message, "\"");
}

static inline void tracegraph_integer_(struct tracegraph_message_* message, const char* key, int64_t value) {
  char digits[24];
  snprintf(digits, sizeof(digits), "%lld", (long long)value);
  tracegraph_member_(message, key, digits);
}

/* JSON has no NaN or infinity, so those are sent as strings. Some locales write a decimal comma. */
static inline void tracegraph_real_(struct tracegraph_message_* message, const char* key, double value) {
  char digits[40];
  snprintf(digits, sizeof(digits), "%.17g", value);
  char* comma = strchr(digits, ',');
  if (comma) *comma = '.';
  if (strchr(digits, 'n')) {
    tracegraph_text_(message, key, digits);
  } else {
    tracegraph_member_(message, key, digits);
  }
}

static inline void tracegraph_address_(struct tracegraph_message_* message, const char* key, const void* address) {
  char digits[24];
  snprintf(digits, sizeof(digits), "\"0x%llx\"", (unsigned long long)(uintptr_t)address);
  if (address) tracegraph_member_(message, key, digits);
}

static inline void tracegraph_integers_(struct tracegraph_message_* message, const char* key, const int64_t* values,
                                        int count) {
  tracegraph_member_(message, key, "[");
  for (int i = 0; values && i < count; ++i) {
    char digits[24];
    snprintf(digits, sizeof(digits), "%s%lld", i > 0 ? "," : "", (long long)values[i]);
    tracegraph_append_(message, digits);
  }
  tracegraph_append_(message, "]");
}

static inline void tracegraph_addresses_(struct tracegraph_message_* message, const char* key,
                                         const void* const* addresses, int count) {
  tracegraph_member_(message, key, "[");
  for (int i = 0; addresses && i < count; ++i) {
    char digits[24];
    snprintf(digits, sizeof(digits), "%s\"0x%llx\"", i > 0 ? "," : "", (unsigned long long)(uintptr_t)addresses[i]);
    tracegraph_append_(message, digits);
  }
  tracegraph_append_(message, "]");
}

#endif
