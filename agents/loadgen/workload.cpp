#include "agents/loadgen/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "core/model/cluster_json.hpp"
#include "core/submit/expand.hpp"

namespace gangway::loadgen {
namespace {

constexpr std::int64_t racks = 20;

// One part of `total`, divided as evenly as can be.
std::int64_t portion(std::int64_t total, std::int64_t parts, std::int64_t part) {
  return total / parts + (part < total % parts ? 1 : 0);
}

// So that neighbours, and the submits of one user, are unlike.
std::int64_t scattered(std::int64_t number, std::int64_t below) {
  return static_cast<std::int64_t>((static_cast<std::uint64_t>(number + 1) * 0x9E3779B97F4A7C15) >> 33) %
         below;
}

std::string misfitsFile(const Options& options, std::int64_t number) {
  const bool limited = !options.misfitLimit.empty();
  return fmt::format("{}requirements = TARGET.Rack {} -{}.$(Process)1\nqueue {}\n",
                     limited ? "concurrency_limits = " + options.misfitLimit + "\n" : "",
                     limited ? ">" : "==", number, portion(options.misfits, misfitSubmits(options), number));
}

// Half of the kinds avoid one rack. They ask for 2 GiB on average, which is what a core has, so nodes are
// left with spare cores or spare memory.
std::string singlesFile(const Options& options, std::int64_t number) {
  if (options.nameNodes) {
    // The names have five digits, and the submits' jobs are dealt out in turn.
    return fmt::format(
        "requirements = Machine == strcat(\"node\", substr(string(100001 + ({} + ProcId * {}) % {}), "
        "1))\nqueue {}\n",
        number, options.submits, options.nodes, portion(options.jobs, options.submits, number));
  }
  const std::int64_t kind = number % options.kinds;
  return fmt::format(
      "arguments = --seed $(Process)\nrequest_memory = {}\n"
      "requirements = TARGET.Rack != {} && TARGET.Generation > -{}{}\nqueue {}\n",
      500 + scattered(kind, std::min<std::int64_t>(3000, options.cpus * 1500)), 1 + kind % (2 * racks), kind,
      options.allDifferent ? ".$(Process)1" : "", portion(options.jobs, options.submits, number));
}

std::string gangFile(const Options& options, std::int64_t number) {
  const auto doublings = std::bit_width(static_cast<std::uint64_t>(options.widest / options.narrowest));
  return fmt::format("universe = parallel\nmachine_count = {}\nrequest_memory = 1024\nqueue\n",
                     options.narrowest << number % static_cast<std::int64_t>(doublings));
}

std::string fileOf(const Options& options, std::int64_t number) {
  if (number < misfitSubmits(options)) return misfitsFile(options, number);
  number -= misfitSubmits(options);
  const auto gangsBefore = [&](std::int64_t at) {
    return at * options.gangs / (options.gangs + options.submits);
  };
  return gangsBefore(number + 1) > gangsBefore(number) ? gangFile(options, gangsBefore(number))
                                                       : singlesFile(options, number - gangsBefore(number));
}

}  // namespace

AdText attributesOfNode(std::int64_t number) {
  return {{"Rack", std::to_string(number % racks)}, {"Generation", "1"}};
}

std::int64_t misfitSubmits(const Options& options) {
  return std::min(options.misfits, options.users);
}

std::int64_t allSubmits(const Options& options) {
  return misfitSubmits(options) + options.submits + options.gangs;
}

wire::Call submitCall(const Options& options, std::int64_t number) {
  const submit::Expansion expansion =
      submit::expand({"loadgen.sub", "executable = /bin/true\n" + fileOf(options, number)},
                     {.directory = "/", .checkFiles = false, .sealed = true});
  nlohmann::json body;
  body["cluster"] = toJson(expansion.cluster);
  // Each round through the users begins one further, so that no user has only gangs.
  const std::int64_t user = (number + number / options.users) % options.users;
  return {.user = fmt::format("user{}", user + 1),
          .method = "POST",
          .target = "/v1/clusters",
          .body = body.dump()};
}

}  // namespace gangway::loadgen
