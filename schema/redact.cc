#include "schema/redact.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "schema/enum_names.h"

namespace tracegraph::schema {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kBlanks = " \t\n";
constexpr std::string_view kQuotes = "\"'";

// Longer than the words of a file name such as hf_trainer.py, and shorter than any real token.
constexpr size_t kShortestToken = 20;

bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
bool IsLower(char c) { return c >= 'a' && c <= 'z'; }
bool IsAlphanumeric(char c) { return IsUpper(c) || IsLower(c) || (c >= '0' && c <= '9'); }
bool IsInName(char c) { return IsAlphanumeric(c) || c == '_' || c == '-' || c == '.'; }

// "--hfToken" and "HF_TOKEN" both give "_hf_token".
std::string SnakeCase(std::string_view name) {
  std::string out = "_";
  for (size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    const bool breaks = !IsAlphanumeric(c) || (IsUpper(c) && i > 0 && IsLower(name[i - 1]));
    if (breaks && out.back() != '_') out += '_';
    if (IsAlphanumeric(c)) out += IsUpper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return out;
}

// The end of a name says what its value is: --max-tokens, --tokenizer, --key-dim and --token-file hold no secret.
bool NamesCredential(std::string_view name) {
  constexpr auto kEndings =
      Names("token", "secret", "secrets", "password", "passwd", "passphrase", "credential", "credentials", "key",
            "api_keys", "_key_id", "_pass", "_pwd", "_auth", "_authorization", "_signature", "_sig");
  // A tokenizer's special tokens, passes over data, and ordinary words.
  constexpr auto kHarmless = Names("_bos_token", "_eos_token", "_pad_token", "_unk_token", "_sep_token", "_cls_token",
                                   "_mask_token", "_stop_token", "_per_token", "_single_pass", "_two_pass",
                                   "_forward_pass", "_backward_pass", "monkey", "hotkey", "turkey");
  const auto ends_it = [snake = SnakeCase(name)](std::string_view ending) { return snake.ends_with(ending); };
  return std::ranges::any_of(kEndings, ends_it) && std::ranges::none_of(kHarmless, ends_it);
}

bool IsKnownToken(std::string_view name) {
  constexpr auto kPrefixes = Names("hf_", "sk-", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "nvapi-");
  if (std::ranges::none_of(kPrefixes, [name](std::string_view prefix) { return name.starts_with(prefix); }))
    return false;
  size_t run = 0;
  return std::ranges::any_of(name,
                             [&run](char c) { return (run = IsAlphanumeric(c) ? run + 1 : 0) >= kShortestToken; });
}

size_t Skip(std::string_view text, size_t at, std::string_view characters) {
  return std::min(text.find_first_not_of(characters, at), text.size());
}

size_t Until(std::string_view text, size_t at, std::string_view characters) {
  return std::min(text.find_first_of(characters, at), text.size());
}

// A secret may begin with a dash, but is no single letter.
bool IsFlag(std::string_view word) { return word.starts_with("--") || (word.starts_with('-') && word.size() == 2); }

struct Stretch {
  size_t start;
  size_t end;
};

// A value is quoted, or else ends where a shell, a URL or JSON would end it.
Stretch ValueAt(std::string_view text, size_t at) {
  if (const size_t quote = Skip(text, at, "\\"); quote < text.size() && kQuotes.find(text[quote]) != kNowhere) {
    size_t end = text.find(text.substr(at, quote + 1 - at), quote + 1);
    while (end != kNowhere && text[end - 1] == '\\') end = text.find(text.substr(at, quote + 1 - at), end + 1);
    return {quote + 1, std::min(end, text.size())};
  }
  for (const std::string_view scheme : Names("Bearer ", "Basic ", "token ")) {
    if (text.substr(at).starts_with(scheme)) at += scheme.size();
  }
  return {at, Until(text, at, " \t\n\"';&|}")};
}

// The value that follows a credential's name, which lies at `name`.
std::optional<Stretch> ValueAfter(std::string_view text, Stretch name, bool is_script) {
  const size_t next = Skip(text, name.end, "\\\"'");
  if (next == text.size()) return std::nullopt;
  const bool is_flag = text[name.start] == '-';
  if (text[next] == '=') {
    // As one argument, the value is all the rest, unless that is the rest of a command line.
    const bool alone = Skip(text, 0, "+") == name.start && (is_flag || !is_script);
    return alone ? Stretch{next + 1, text.size()} : ValueAt(text, next + 1);
  }
  if (text[next] == ':' && !text.substr(next).starts_with("://")) return ValueAt(text, Skip(text, next + 1, kBlanks));
  const size_t value = Skip(text, next, kBlanks);
  if (!is_flag || value == next || IsFlag(text.substr(value, Until(text, value, kBlanks) - value))) return std::nullopt;
  return ValueAt(text, value);
}

// What stands before the @ of a URL or an address that starts at `start`.
std::optional<Stretch> UserAt(std::string_view text, size_t start, bool in_url) {
  const std::string_view rest = text.substr(start, Until(text, start, " \t\n\"'") - start);
  std::string_view authority = rest.substr(0, rest.find('/'));
  const size_t colon = authority.find(':');
  // What follows the colon is no port, so it is a password, and may hold a slash.
  if (in_url && colon != kNowhere && !authority.starts_with('[') && authority.find('@') == kNowhere &&
      authority.find_first_not_of("0123456789", colon + 1) != kNowhere)
    authority = rest;
  const size_t at = authority.rfind('@');
  if (at == kNowhere || authority.substr(at).starts_with("@sha256:"))
    return std::nullopt;  // That is an image's digest.
  // A lone name may be a token, unless it is as short as ssh's "git".
  return colon < at || (in_url && at >= kShortestToken) ? std::optional(Stretch{start, start + at}) : std::nullopt;
}

// A script is a whole command line in one word.
std::string RedactWord(std::string_view text, bool is_script) {
  std::string out;
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    Stretch name{at, at};
    while (name.end < text.size() && IsInName(text[name.end])) ++name.end;
    const std::string_view spelled = text.substr(at, name.end - at);
    std::optional<Stretch> secret;
    if (text.substr(at).starts_with("://")) {
      secret = UserAt(text, at + 3, /*in_url=*/true);
    } else if (IsKnownToken(spelled)) {
      secret = name;
    } else if (!spelled.empty() && NamesCredential(spelled)) {
      secret = ValueAfter(text, name, is_script);
    } else if (!spelled.empty() && text.substr(name.end).starts_with(':') &&
               (at == 0 || std::string_view(" =").find(text[at - 1]) != kNowhere)) {
      secret = UserAt(text, at, /*in_url=*/false);
    }
    at = std::max(name.end, at + 1);
    if (!secret || secret->start >= secret->end) continue;
    out.append(text.substr(copied, secret->start - copied)).append(kRedacted);
    at = copied = secret->end;
  }
  return out.append(text.substr(copied));
}

}  // namespace

std::vector<std::string> Redacted(std::vector<std::string> words) {
  std::string_view before;
  for (std::string& word : words) {
    // A flag, or a setting in capitals as yacs takes them.
    const bool names_value = !before.empty() && std::ranges::all_of(before, IsInName) &&
                             (before.starts_with('-') || std::ranges::none_of(before, IsLower));
    const bool is_value = names_value && NamesCredential(before) && !word.empty() && !IsFlag(word);
    const bool is_script = words.size() == 1 || (before.starts_with('-') && before.ends_with('c'));
    word = is_value ? kRedacted : RedactWord(word, is_script && word.find_first_of(kBlanks) != kNowhere);
    before = word;
  }
  return words;
}

std::map<std::string, std::string> Redacted(std::map<std::string, std::string> tags) {
  for (auto& [key, value] : tags)
    value = NamesCredential(key) && !value.empty() ? kRedacted : RedactWord(value, /*is_script=*/true);
  return tags;
}

}  // namespace tracegraph::schema
