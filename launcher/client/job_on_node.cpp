#include "launcher/client/job_on_node.hpp"

#include <unistd.h>

#include "core/process/environment.hpp"
#include "core/text/error.hpp"

namespace gangway {

bool isInJobOnNode(const Home& home) {
  return !ownVariable("GANGWAY_GANG_BATCH").empty() && !ownVariable(agentSocketVariable).empty() &&
         ::access(home.apiSocket().c_str(), F_OK) != 0;
}

void refuseForegroundOnNode(const Home& home) {
  if (!isInJobOnNode(home)) return;
  throw Error(
      "this node is no submit host, so it cannot carry another job's input and output; queue that job with "
      "\"gangway batch --wait\", which writes them to a file");
}

}  // namespace gangway
