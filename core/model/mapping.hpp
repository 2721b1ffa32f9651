// The user's choice of where a job's or a step's ranks go, and what they are bound to (docs/batch.md).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gangway {

struct Mapping {
  // Over the nodes: ranks 0 and 1 on the first and 2 and 3 on the second, or 0 and 2, and 1 and 3.
  enum class Distribution : std::uint8_t { block, cyclic };
  // Within a node: close together, or taking the sockets or the NUMA domains in turn.
  enum class Spread : std::uint8_t { packed, sockets, numa };
  // To its cores, to one hardware thread of each of them, or to the cores of all ranks on its node.
  enum class Bind : std::uint8_t { cores, threads, none };

  Distribution distribution = Distribution::block;
  Spread spread = Spread::packed;
  Bind bind = Bind::cores;
  // Whether a rank gets memory only from the NUMA domains of its cores.
  bool localMemory = false;
  // Whether the map is printed to standard error before the ranks start.
  bool show = false;

  bool operator==(const Mapping&) const = default;

  // These take the names above. They throw Error, which lists them.
  static Distribution distributionNamed(std::string_view word);
  static Spread spreadNamed(std::string_view word);
  static Bind bindNamed(std::string_view word);

  // As the attribute RankMapping has it: the words that differ from the default, such as "cyclic,none,show".
  std::string text() const;
  // Throws Error.
  static Mapping parse(std::string_view text);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & distribution & spread & bind & localMemory & show;
  }
};

}  // namespace gangway
