#include "launcher/compat/interactive.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <memory>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/process/environment.hpp"
#include "core/text/strings.hpp"
#include "launcher/jobs/foreground.hpp"

namespace gangway::compat {
namespace {

void layOver(Cluster& cluster, const classad::Ad& attributes) {
  auto common = std::make_shared<classad::Ad>(*cluster.common);
  common->merge(attributes);
  cluster.common = std::move(common);
  std::erase_if(cluster.columns,
                [&](const gangway::Column& column) { return attributes.find(column.name) != nullptr; });
}

}  // namespace

int submitInteractively(const std::optional<std::string>& file, gangway::submit::Options options) {
  const gangway::submit::Source source =
      file ? readSubmitFile(*file) : gangway::submit::Source{"-interactive", options.queue ? "" : "queue"};
  const std::string shell = replaceAll(callersShell(), "$", "$(DOLLAR)");
  options.appended.insert(options.appended.end(),
                          {"executable = " + shell, "transfer_executable = false", "input = /dev/null",
                           "output = /dev/null", "error = /dev/null"});
  const Cluster asked = gangway::submit::expand(source, options).cluster;
  if (asked.rows > 1) {
    throw Error(
        fmt::format("{} queues {} jobs or parts, and -interactive takes one; end it with one plain \"queue\"",
                    source.name, asked.rows));
  }
  if (!asked.isGang())
    options.appended.insert(options.appended.end(), {"universe = parallel", "machine_count = 1"});

  const auto queue = [&](classad::Ad attributes) {
    attributes.set(attr::batchJob, true);
    attributes.set(attr::arguments, "");
    // The shell's end is the job's, whatever the file says of retries.
    attributes.set(attr::onExitRemove, true);
    attributes.set(attr::onExitHold, false);
    return submitFile(Client(), source, options, [&](Cluster& cluster) {
      layOver(cluster, attributes);
      // As under ssh.
      if (const std::string type = ownVariable("TERM"); !type.empty())
        cluster.inherited.push_back("TERM=" + type);
    });
  };
  return runInForeground(Client(), queue, false, {.terminal = ::isatty(STDIN_FILENO) == 1});
}

}  // namespace gangway::compat
