#include "inject/nvtx/handlers.h"

#include <atomic>
#include <bit>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <utility>

#include "inject/capture/guard.h"
#include "inject/capture/session.h"
#include "inject/capture/thread_ranges.h"
#include "inject/nvtx/nvtx_api.h"
#include "inject/nvtx/payload.h"
#include "schema/probes.h"
#include "schema/text.h"

namespace tracegraph::inject::nvtx {
namespace {

using Attributes = const nvtxEventAttributes_t*;

std::string Narrow(const wchar_t* wide) {
  std::string text;
  for (; wide != nullptr && *wide != 0; ++wide) schema::AppendUtf8(text, static_cast<char32_t>(*wide));
  return text;
}

std::string Narrow(const char* text) { return std::string(LabelOf(text).text); }

// An event's message and what it carries, in any of the forms that NVTX offers.
class Message {
 public:
  Message(const Registered* /*domain*/, const char* text) : label_(LabelOf(text)) {}
  Message(const Registered* /*domain*/, const wchar_t* text) : narrowed_(Narrow(text)), label_{narrowed_} {}
  Message(const Registered* domain, Payloads payloads) : label_(MessageIn(domain, payloads)), payloads_(payloads) {}

  Message(const Registered* domain, Attributes attributes) {
    if (attributes == nullptr || attributes->size < sizeof(*attributes)) return;
    attributes_ = attributes;
    if (attributes->payloadType == NVTX_PAYLOAD_TYPE_EXT && attributes->reserved0 > 0) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): NVTX passes the pointer as an integer.
      payloads_ = PayloadsOf(reinterpret_cast<const nvtxPayloadData_t*>(attributes->payload.ullValue),
                             static_cast<size_t>(attributes->reserved0));
    }
    if (attributes->messageType == NVTX_MESSAGE_TYPE_ASCII) {
      label_ = LabelOf(attributes->message.ascii);
    } else if (attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED) {
      label_ = LabelOf(attributes->message.registered);
    } else if (attributes->messageType == NVTX_MESSAGE_TYPE_UNICODE) {
      narrowed_ = Narrow(attributes->message.unicode);
      label_ = {narrowed_};
    } else {
      label_ = MessageIn(domain, payloads_);
    }
  }

  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;

  const Label& label() const { return label_; }

  void AddAttributes(ThreadRanges& ranges, const Registered* domain) const {
    const std::optional<int64_t> sequence =
        payloads_.empty() ? std::nullopt : CountCollective(domain, label_, payloads_);
    if (!ranges.recorded()) return;
    if (sequence) ranges.AddAttribute({"sequence"}, EventType::kSigned, *sequence);
    if (!payloads_.empty()) AddPayloads(ranges, domain, payloads_);
    if (attributes_ == nullptr) return;
    if (attributes_->category != 0) ranges.AddAttribute({"category"}, EventType::kUnsigned, attributes_->category);
    if (attributes_->payloadType != NVTX_PAYLOAD_UNKNOWN) AddScalarPayload(ranges);
  }

 private:
  void AddScalarPayload(ThreadRanges& ranges) const {
    const auto add = [&ranges](EventType type, int64_t bits) { ranges.AddAttribute({"payload"}, type, bits); };
    const auto& payload = attributes_->payload;
    switch (attributes_->payloadType) {
      case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
        add(EventType::kUnsigned, static_cast<int64_t>(payload.ullValue));
        break;
      case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
        add(EventType::kUnsigned, payload.uiValue);
        break;
      case NVTX_PAYLOAD_TYPE_INT64:
        add(EventType::kSigned, payload.llValue);
        break;
      case NVTX_PAYLOAD_TYPE_INT32:
        add(EventType::kSigned, payload.iValue);
        break;
      case NVTX_PAYLOAD_TYPE_DOUBLE:
        add(EventType::kReal, std::bit_cast<int64_t>(payload.dValue));
        break;
      case NVTX_PAYLOAD_TYPE_FLOAT:
        add(EventType::kReal, std::bit_cast<int64_t>(double{payload.fValue}));
        break;
      default:
        break;
    }
  }

  std::string narrowed_;
  Label label_;
  Attributes attributes_ = nullptr;
  Payloads payloads_;
};

// Calls `record(ranges, domain, label)` if there is a session, and adds the event's attributes after it.
template <typename Text, typename Record>
[[gnu::noinline]] int OnEvent(nvtxDomainHandle_t handle, Text text, Record record) {
  return Guarded([&] {
    ThreadRanges* ranges = ThreadRanges::Current();
    if (ranges == nullptr) return 0;
    const Registered* domain = DomainOf(handle);
    const Message message(domain, text);
    const int result = record(*ranges, domain, message.label());
    message.AddAttributes(*ranges, domain);
    return result;
  });
}

// The label of an event that needs no conversion and carries no structured payload.
std::optional<Label> PlainLabel(const char* text) { return LabelOf(text); }
std::optional<Label> PlainLabel(const wchar_t* /*text*/) { return std::nullopt; }
std::optional<Label> PlainLabel(Payloads /*payloads*/) { return std::nullopt; }
std::optional<Label> PlainLabel(Attributes attributes) {
  if (attributes == nullptr || attributes->size < sizeof(*attributes) ||
      attributes->payloadType == NVTX_PAYLOAD_TYPE_EXT)
    return std::nullopt;
  if (attributes->messageType == NVTX_MESSAGE_TYPE_ASCII) return LabelOf(attributes->message.ascii);
  if (attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED) return LabelOf(attributes->message.registered);
  return std::nullopt;
}

template <typename Text>
int DomainPush(nvtxDomainHandle_t handle, Text text) {
  if (ThreadRanges* ranges = ThreadRanges::Existing(); ranges != nullptr && ranges->Dormant()) {
    const std::optional<Label> label = PlainLabel(text);
    if (const int depth = label ? ranges->PushIfDormant(DomainOf(handle), *label) : -1; depth >= 0) return depth;
  }
  return OnEvent(handle, text, [](ThreadRanges& ranges, const Registered* domain, const Label& label) {
    return ranges.Push(domain, label);
  });
}

template <typename Text>
void DomainMark(nvtxDomainHandle_t handle, Text text) {
  OnEvent(handle, text, [](ThreadRanges& ranges, const Registered* domain, const Label& label) {
    ranges.Mark(domain, label);
    return 0;
  });
}

std::atomic<nvtxRangeId_t> next_range_id{1};

template <typename Text>
nvtxRangeId_t DomainStart(nvtxDomainHandle_t handle, Text text) {
  nvtxRangeId_t id = next_range_id.fetch_add(1, std::memory_order_relaxed);
  OnEvent(handle, text, [&id](ThreadRanges& ranges, const Registered* domain, const Label& label) {
    if (domain != nullptr && domain->text == schema::kProbeDomain) {
      id = ranges.Answer(label);
    } else {
      ranges.Start(id, domain, label);
    }
    return 0;
  });
  return id;
}

// NCCL learns a communicator's id while it creates it, and so passes it with the pop.
[[gnu::noinline]] int PopWithPayloads(nvtxDomainHandle_t handle, const nvtxPayloadData_t* data, size_t count) {
  return Guarded([&] {
    ThreadRanges* ranges = ThreadRanges::Current();
    if (ranges == nullptr) return 0;
    const int depth = ranges->Pop(DomainOf(handle));
    if (count > 0 && ranges->recorded()) AddPayloads(*ranges, DomainOf(handle), PayloadsOf(data, count));
    return depth;
  });
}

void End(nvtxRangeId_t id) {
  if (id >= schema::kAnswerSignature) return;
  Guarded([id] {
    if (ThreadRanges* ranges = ThreadRanges::Current()) ranges->End(id);
  });
}

int DomainPop(nvtxDomainHandle_t handle) {
  ThreadRanges* ranges = ThreadRanges::Existing();
  const int depth = ranges != nullptr && ranges->Dormant() ? ranges->PopIfDormant(DomainOf(handle)) : -1;
  return depth >= 0 ? depth : PopWithPayloads(handle, nullptr, 0);
}

int Pop() { return DomainPop(nullptr); }
void DomainEnd(nvtxDomainHandle_t /*handle*/, nvtxRangeId_t id) { End(id); }

template <auto kHandler, typename Text>
auto InDefaultDomain(Text text) {
  return kHandler(nullptr, text);
}

template <auto kHandler>
auto WithPayloads(nvtxDomainHandle_t handle, const nvtxPayloadData_t* data, size_t count) {
  return kHandler(handle, PayloadsOf(data, count));
}

template <typename Text>
nvtxDomainHandle_t CreateDomain(Text name) {
  return Guarded([name] { return HandleOf<nvtxDomainHandle_t>(Registry::Domains().Add(Narrow(name))); });
}

template <typename Text>
nvtxStringHandle_t RegisterString(nvtxDomainHandle_t /*handle*/, Text text) {
  return Guarded([text] { return HandleOf<nvtxStringHandle_t>(Registry::Strings().Add(Narrow(text))); });
}

template <typename Text>
void NameThread(uint32_t tid, Text name) {
  Guarded([&] {
    if (Session* session = Session::Current()) session->NameThread(tid, Narrow(name));
  });
}

template <typename Text>
void NameStream(void* stream, Text name) {
  Guarded([&] {
    if (Session* session = Session::Current()) session->NameStream(stream, Narrow(name));
  });
}

uint64_t RegisterSchemaIn(nvtxDomainHandle_t handle, const nvtxPayloadSchemaAttr_t* attributes) {
  return Guarded([&] { return RegisterSchema(DomainOf(handle), attributes); });
}

uint64_t RegisterEnumIn(nvtxDomainHandle_t handle, const nvtxPayloadEnumAttr_t* attributes) {
  return Guarded([&] { return RegisterEnum(DomainOf(handle), attributes); });
}

void EndWithPayloads(nvtxDomainHandle_t /*handle*/, nvtxRangeId_t id, const nvtxPayloadData_t* /*data*/,
                     size_t /*count*/) {
  End(id);
}

// Always true: Python's nvtx package asks only once and then stays silent, so the answer cannot depend on the phase.
uint8_t DomainIsEnabled(nvtxDomainHandle_t /*handle*/) { return 1; }

struct Slot {
  template <typename Result, typename... Arguments>
  Slot(unsigned slot_id, Result (*function)(Arguments...))
      : id(slot_id), handler(reinterpret_cast<NvtxFunctionPointer>(function)) {}

  unsigned id;
  NvtxFunctionPointer handler;
};

void Fill(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module, std::initializer_list<Slot> slots) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;  // The table is smaller in NVTX 2.
  if (callbacks.GetModuleFunctionTable(module, &table, &size) == 0 || table == nullptr) return;
  for (const Slot& slot : slots) {
    if (slot.id < size && table[slot.id] != nullptr) *table[slot.id] = slot.handler;
  }
}

}  // namespace

void InstallHandlers(const void* (*get_export_table)(unsigned)) {
  using Ascii = const char*;
  using Wide = const wchar_t*;
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return;
  Fill(*callbacks, NVTX_CB_MODULE_CORE,
       {{NVTX_CBID_CORE_MarkEx, &InDefaultDomain<DomainMark<Attributes>, Attributes>},
        {NVTX_CBID_CORE_MarkA, &InDefaultDomain<DomainMark<Ascii>, Ascii>},
        {NVTX_CBID_CORE_MarkW, &InDefaultDomain<DomainMark<Wide>, Wide>},
        {NVTX_CBID_CORE_RangeStartEx, &InDefaultDomain<DomainStart<Attributes>, Attributes>},
        {NVTX_CBID_CORE_RangeStartA, &InDefaultDomain<DomainStart<Ascii>, Ascii>},
        {NVTX_CBID_CORE_RangeStartW, &InDefaultDomain<DomainStart<Wide>, Wide>},
        {NVTX_CBID_CORE_RangeEnd, &End},
        {NVTX_CBID_CORE_RangePushEx, &InDefaultDomain<DomainPush<Attributes>, Attributes>},
        {NVTX_CBID_CORE_RangePushA, &InDefaultDomain<DomainPush<Ascii>, Ascii>},
        {NVTX_CBID_CORE_RangePushW, &InDefaultDomain<DomainPush<Wide>, Wide>},
        {NVTX_CBID_CORE_RangePop, &Pop},
        {NVTX_CBID_CORE_NameOsThreadA, &NameThread<Ascii>},
        {NVTX_CBID_CORE_NameOsThreadW, &NameThread<Wide>}});
  Fill(*callbacks, NVTX_CB_MODULE_CORE2,
       {{NVTX_CBID_CORE2_DomainMarkEx, &DomainMark<Attributes>},
        {NVTX_CBID_CORE2_DomainRangeStartEx, &DomainStart<Attributes>},
        {NVTX_CBID_CORE2_DomainRangeEnd, &DomainEnd},
        {NVTX_CBID_CORE2_DomainRangePushEx, &DomainPush<Attributes>},
        {NVTX_CBID_CORE2_DomainRangePop, &DomainPop},
        {NVTX_CBID_CORE2_DomainRegisterStringA, &RegisterString<Ascii>},
        {NVTX_CBID_CORE2_DomainRegisterStringW, &RegisterString<Wide>},
        {NVTX_CBID_CORE2_DomainCreateA, &CreateDomain<Ascii>},
        {NVTX_CBID_CORE2_DomainCreateW, &CreateDomain<Wide>}});
  Fill(*callbacks, NVTX_CB_MODULE_CUDA,
       {{NVTX_CBID_CUDA_NameCuStreamA, &NameStream<Ascii>}, {NVTX_CBID_CUDA_NameCuStreamW, &NameStream<Wide>}});
  Fill(*callbacks, NVTX_CB_MODULE_CUDART,
       {{NVTX_CBID_CUDART_NameCudaStreamA, &NameStream<Ascii>}, {NVTX_CBID_CUDART_NameCudaStreamW, &NameStream<Wide>}});
}

void InstallExtensionHandlers(void* module_info) {
  // `compatId` is not checked: it differs between NCCL's headers and the toolkit's, whose slots agree.
  const auto* module = static_cast<const nvtxExtModuleInfo_t*>(module_info);
  if (module == nullptr || module->moduleId != NVTX_EXT_PAYLOAD_MODULEID || module->segmentsCount == 0) return;
  const nvtxExtModuleSegment_t& segment = module->segments[0];
  for (const Slot& slot :
       std::initializer_list<Slot>{{NVTX3EXT_CBID_nvtxPayloadSchemaRegister, &RegisterSchemaIn},
                                   {NVTX3EXT_CBID_nvtxPayloadEnumRegister, &RegisterEnumIn},
                                   {NVTX3EXT_CBID_nvtxMarkPayload, &WithPayloads<DomainMark<Payloads>>},
                                   {NVTX3EXT_CBID_nvtxRangePushPayload, &WithPayloads<DomainPush<Payloads>>},
                                   {NVTX3EXT_CBID_nvtxRangePopPayload, &PopWithPayloads},
                                   {NVTX3EXT_CBID_nvtxRangeStartPayload, &WithPayloads<DomainStart<Payloads>>},
                                   {NVTX3EXT_CBID_nvtxRangeEndPayload, &EndWithPayloads},
                                   {NVTX3EXT_CBID_nvtxDomainIsEnabled, &DomainIsEnabled}}) {
    if (slot.id < segment.slotCount) segment.functionSlots[slot.id] = reinterpret_cast<intptr_t>(slot.handler);
  }
}

}  // namespace tracegraph::inject::nvtx
