#include "negotiator/etcd/chunked_value.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <nlohmann/json.hpp>

#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::etcd {
namespace {

using nlohmann::json;
using Bytes = std::vector<std::uint8_t>;

constexpr std::int64_t chunkedValueFormat = 1;
// No deflated stream expands more.
constexpr std::size_t mostExpansion = 1032;

Error damagedChunkedValue() {
  return Error{"a record in etcd is damaged; it is left as it is: use \"gangway admin restore\""};
}

Bytes toCbor(const Edits& edits) {
  json list = json::array();
  for (const Edit& edit : edits) {
    json& row = list.emplace_back(json::array({static_cast<int>(edit.kind)}));
    for (const Edit::Cell& cell : edit.cells) {
      const auto* text = std::get_if<std::string>(&cell);
      row.push_back(text != nullptr ? json::binary(Bytes(text->begin(), text->end()))
                                    : json(std::get<std::int64_t>(cell)));
    }
  }
  return json::to_cbor(list);
}

Edits fromCbor(const Bytes& bytes) {
  Edits edits;
  for (const json& row : json::from_cbor(bytes)) {
    Edit& edit = edits.emplace_back(Edit{static_cast<Edit::Kind>(row.at(0).get<int>())});
    for (std::size_t at = 1; at < row.size(); ++at) {
      if (row[at].is_binary()) {
        edit.cells.emplace_back(std::string(row[at].get_binary().begin(), row[at].get_binary().end()));
      } else {
        edit.cells.emplace_back(row[at].get<std::int64_t>());
      }
    }
  }
  return edits;
}

std::string pieceName(std::string_view nonce, std::size_t index) {
  return fmt::format("{}-{}", nonce, index);
}

}  // namespace

ChunkedValue pack(const Edits& edits) {
  const Bytes plain = toCbor(edits);
  uLongf size = ::compressBound(plain.size());
  std::string packed(size, '\0');
  if (::compress2(reinterpret_cast<Bytef*>(packed.data()), &size, plain.data(), plain.size(), Z_BEST_SPEED) !=
      Z_OK) {
    throw Error("there is not enough memory to compress a batch");
  }
  packed.resize(size);
  const std::string nonce = fmt::format("{:x}", randomNumber());
  ChunkedValue chunkedValue;
  for (std::size_t at = pieceBytes; at < packed.size(); at += pieceBytes) {
    chunkedValue.others.push_back(
        {pieceName(nonce, chunkedValue.others.size()), packed.substr(at, pieceBytes)});
  }
  chunkedValue.first =
      fmt::format("{} {} {} {}\n", chunkedValueFormat, plain.size(), chunkedValue.others.size(), nonce) +
      packed.substr(0, pieceBytes);
  return chunkedValue;
}

Edits unpack(std::string_view first, const std::function<std::string(const std::string& name)>& fetch) {
  const std::size_t lineEnd = first.find('\n');
  const std::vector<std::string> words = split(first.substr(0, lineEnd), " ");
  if (!words.empty() && parseInteger(words[0]) > chunkedValueFormat) {
    throw Error(
        fmt::format("the store in etcd has format {}, and this release reads up to {}; use a newer Gangway",
                    words[0], chunkedValueFormat));
  }
  if (lineEnd == std::string_view::npos || words.size() != 4) throw damagedChunkedValue();
  std::string packed(first.substr(lineEnd + 1));
  for (std::int64_t index = 0; index < parseInteger(words[2]); ++index) {
    packed += fetch(pieceName(words[3], static_cast<std::size_t>(index)));
  }
  auto size = static_cast<uLongf>(parseInteger(words[1]).value_or(-1));
  if (size > packed.size() * mostExpansion) throw damagedChunkedValue();
  Bytes plain(size);
  if (::uncompress(plain.data(), &size, reinterpret_cast<const Bytef*>(packed.data()), packed.size()) !=
      Z_OK) {
    throw damagedChunkedValue();
  }
  try {
    return fromCbor(plain);
  } catch (const json::exception&) {
    throw damagedChunkedValue();
  }
}

}  // namespace gangway::etcd
