// One line of a player's script: a verb, then tab-separated KEY=VALUE fields. In a value, \xHH stands for a byte.
#pragma once

#include <cstdint>
#include <map>
#include <sstream>
#include <string>

namespace standin {

class Line {
 public:
  explicit Line(const std::string& text) {
    std::istringstream parts(text);
    std::getline(parts, verb_, '\t');
    for (std::string part; std::getline(parts, part, '\t');) {
      const size_t equals = part.find('=');
      std::string& value = fields_[part.substr(0, equals)];
      for (size_t i = equals + 1; i < part.size(); ++i) {
        const bool escape = part[i] == '\\';
        value += escape ? static_cast<char>(std::stoi(part.substr(i + 2, 2), nullptr, 16)) : part[i];
        if (escape) i += 3;
      }
    }
  }

  const std::string& verb() const { return verb_; }
  bool Has(const std::string& key) const { return fields_.contains(key); }
  std::string Text(const std::string& key) const { return Has(key) ? fields_.at(key) : ""; }
  int64_t Number(const std::string& key, int64_t otherwise = 0) const {
    return Has(key) ? std::stoll(fields_.at(key)) : otherwise;
  }
  uint32_t Id(const std::string& key, uint32_t otherwise = 0) const {
    return static_cast<uint32_t>(Number(key, otherwise));
  }

 private:
  std::string verb_;
  std::map<std::string, std::string> fields_;
};

}  // namespace standin
