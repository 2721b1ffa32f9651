#include "negotiator/queue/plain_attributes.hpp"

#include <fmt/core.h>

#include <array>

#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr std::array plainAttributes{"JobUniverse",
                                     "UserLog",
                                     "Iwd",
                                     "JobMaterializeLimit",
                                     "NeedsSubmitHost",
                                     "JobSuccessExitCode",
                                     "JobMaterializeMaxIdle",
                                     "RelayStreams",
                                     "ShouldTransferFiles",
                                     "JobUmask",
                                     "KillSig",
                                     "RemoveKillSig",
                                     "HoldKillSig"};

void requireLiteral(const char* name, const classad::Expr& expr) {
  if (expr.literal() != nullptr) return;
  throw Error(
      fmt::format("{} cannot be an expression; give its value, with a string in double quotes", name));
}

}  // namespace

void checkPlainAttributes(const classad::Ad& ad) {
  for (const char* name : plainAttributes) {
    if (const classad::Expr* expr = ad.find(name)) requireLiteral(name, *expr);
  }
}

void checkPlainAttributes(const Cluster& cluster) {
  checkPlainAttributes(*cluster.common);
  for (const Column& column : cluster.columns) {
    for (const char* name : plainAttributes) {
      if (!equalIgnoringCase(column.name, name)) continue;
      for (const std::string& text : column.values) {
        const bool isString = text.starts_with('"') && text.find('"', 1) == text.size() - 1;
        if (!text.empty() && !isString) requireLiteral(name, classad::Expr::parse(text));
      }
    }
  }
}

}  // namespace gangway
