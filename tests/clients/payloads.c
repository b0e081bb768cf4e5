// Uses the payload extension, and the odd corners of NVTX. Exits with 1 if a call gives an answer that could mislead a
// program.
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

typedef struct {
  int8_t level;
  double loss;
  const char* title;
  uint64_t hash;
  char tag[8];
} Sample;

int main(void) {
  const nvtxPayloadSchemaEntry_t entries[] = {
      {.type = NVTX_PAYLOAD_ENTRY_TYPE_INT8, .name = "level"},
      {.type = NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE, .name = "loss"},
      {.flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE | NVTX_PAYLOAD_ENTRY_FLAG_POINTER,
       .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING},
      {.type = NVTX_PAYLOAD_ENTRY_TYPE_UINT64, .name = "hash"},
      {.type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, .name = "tag", .arrayOrUnionDetail = 8},
  };
  const nvtxPayloadSchemaAttr_t layout = {.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                                                       NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                       NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
                                          .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                          .entries = entries,
                                          .numEntries = 5};
  nvtxDomainHandle_t domain = nvtxDomainCreateA("app");
  const Sample sample = {-3, 0.25, "from payload", UINT64_MAX, "abc"};
  const nvtxPayloadData_t data = {nvtxPayloadSchemaRegister(domain, &layout), sizeof(sample), &sample};

  errno = EDOM;
  int sound = nvtxRangePushPayload(domain, &data, 1) == 0 && nvtxRangePopPayload(domain, NULL, 0) == 0 && errno == EDOM;

  // Opened by the core and closed by the extension, as NCCL does.
  nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                      .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                      .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                      .message = {.ascii = "init"}};
  nvtxDomainRangePushEx(domain, &attributes);
  nvtxRangePopPayload(domain, &data, 1);

  // A null domain shares its stack with the plain calls.
  attributes.message.ascii = "quote\" slash\\ tab\t bad\xff";
  nvtxDomainRangePushEx(NULL, &attributes);
  sound = sound && nvtxRangePushA(NULL) == 1 && nvtxRangePop() == 1 && nvtxRangePop() == 0 && nvtxRangePop() >= 0;
  return sound && nvtxDomainIsEnabled(domain) ? 0 : 1;
}
