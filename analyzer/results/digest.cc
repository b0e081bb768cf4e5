#include "analyzer/results/digest.h"

#include "analyzer/analysis/ranks/job.h"
#include "analyzer/results/document.h"
#include "analyzer/results/json_text.h"
#include "analyzer/trace/digest_fields.h"

namespace tracegraph {
namespace {

struct FieldWriter {
  template <typename T>
  void operator()(const char* name, T& member, std::string_view /*meaning*/, Unit /*unit*/ = {}) {
    if (Value value = Of(member); !value.is_null()) record.push_back({name, std::move(value)});
  }

  template <typename T>
  static Value Of(T& member) {
    FieldWriter fields;
    if constexpr (std::is_same_v<T, WideNumber>) {
      return member.value ? Value(std::to_string(*member.value)) : Value();
    } else if constexpr (field_detail::kIs<T, std::optional>) {
      return member ? Of(*member) : Value();
    } else if constexpr (field_detail::kIs<T, std::vector>) {
      Values list;
      for (auto& item : member) list.push_back(Of(item));
      return Value(std::move(list));
    } else if constexpr (requires { Describe(member, fields); }) {
      Describe(member, fields);
      return Value(std::move(fields.record));
    } else {
      return ToValue(member);
    }
  }

  NamedValues record;
};

struct FieldLister {
  template <typename T>
  void operator()(const char* name, T& /*member*/, std::string_view meaning, Unit unit = {}) {
    const bool may_lack = field_detail::kIs<T, std::optional> || std::is_same_v<T, WideNumber>;
    record.push_back({{name, unit, may_lack ? kMayLack : kPlain}, meaning, Of<T>()});
  }

  template <typename T>
  static ValueType Of() {
    FieldLister fields;
    if constexpr (std::is_same_v<T, WideNumber>) {
      return TypeOf<std::string>();
    } else if constexpr (field_detail::kIs<T, std::optional>) {
      return Of<typename T::value_type>();
    } else if constexpr (field_detail::kIs<T, std::vector>) {
      return ValueType::ListOf(Of<typename T::value_type>());
    } else if constexpr (requires(T member) { Describe(member, fields); }) {
      T member;
      Describe(member, fields);
      return ValueType::Of(std::move(fields.record));
    } else {
      return TypeOf<T>();
    }
  }

  RecordType record;
};

}  // namespace

Digest DigestOf(const Analysis& analysis, size_t rank) {
  // By way of the stored form, so that a digest answers the same whether or not it has been written.
  return FromStored(ToStored({*analysis.profiles()[rank], analysis.job().ranks()[rank]}));
}

std::string DigestText(Digest digest) {
  FieldWriter fields{{{"schema", ToValue(kDigestSchema)}}};
  StoredDigest stored = ToStored(std::move(digest));
  Describe(stored, fields);
  return CompactJson(Value(std::move(fields.record))) + '\n';
}

ValueType DigestType() {
  FieldList<Digest> version;
  version.Schema(kDigestSchema);
  FieldLister fields{std::move(version).Take()};
  StoredDigest digest;
  Describe(digest, fields);
  return ValueType::Of(std::move(fields.record));
}

}  // namespace tracegraph
