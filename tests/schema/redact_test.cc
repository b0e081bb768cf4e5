#include "schema/redact.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

namespace tracegraph::schema {
namespace {

// Words are separated by "|".
std::string RedactedLine(const std::string& line) {
  return absl::StrJoin(Redacted(std::vector<std::string>(absl::StrSplit(line, '|'))), "|");
}

TEST(Redaction, TakesTheValueOfWhatNamesACredential) {
  for (const char* shape :
       {"--hf-token|X|--lr|1", "--token=X", "-password|X", "--apiKey|X", "--wandbkey|X", "--api-keys|X",
        "WANDB.API_KEY|X", "--proxy|X@proxy:80", "--wandb_api_key=X", "env|AWS_SECRET_ACCESS_KEY=X|train",
        "logger.wandb.key=X", "+auth.client_secret=X", "--db|postgres://X@db:5432/runs",
        "https://host/data?name=a&token=X&page=2", "sh|-c|HF_TOKEN=X python a.py --secret 'X' --lr 1; b --pass=X",
        "--config|{\"api_key\": \"X\"}", "sh|-c|a --config \"{\\\"token\\\": \\\"X\\\"}\"",
        "-H|Authorization: Bearer X"}) {
    EXPECT_EQ(RedactedLine(absl::StrReplaceAll(shape, {{"X", "me:s3cr@t"}})),
              absl::StrReplaceAll(shape, {{"X", "REDACTED"}}));
  }
  EXPECT_EQ(RedactedLine("--password|two words|--key=a b;c"), "--password|REDACTED|--key=REDACTED");
  EXPECT_EQ(RedactedLine("env|PASSWORD=two words|db://me:a/b@host/runs"),
            "env|PASSWORD=REDACTED|db://REDACTED@host/runs");
  EXPECT_EQ(RedactedLine("login|hf_" + std::string(34, 'a')), "login|REDACTED");
}

TEST(Redaction, LeavesTheRestAsItIs) {
  for (const char* line : {"hf_trainer.py|--max-tokens|512|--tokenizer|gpt2", "--key-dim|64|--num_key_value_heads=8",
                           "--token-file|t.txt|--monkey|1|--bypass|2", "--use-token|--lr|1|--use_auth_token|-v",
                           "--eos-token|</s>|--two-pass|in.mp4", "image:1.0@sha256:ab|https://host:80/@me", "--token",
                           "--token=|", "ssh://git@host/repo|tcp://host:29500|me@host", "sh|-c|echo the key is here"}) {
    EXPECT_EQ(RedactedLine(line), line);
  }
}

}  // namespace
}  // namespace tracegraph::schema
