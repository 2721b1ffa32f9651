// gangway probe: measures nodes and the links between them, and names what is slow.
#include <nlohmann/json.hpp>

#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/page/page.hpp"
#include "launcher/probe/probe_report.hpp"

namespace gangway::verbs {

int probe(CommandLine& line) {
  std::vector<std::string> nodes;
  submit::JobSpec job;
  bool allPairs = false;
  bool json = false;
  std::optional<std::string> html;
  line.argument("NODE", nodes, "such as node[01-16]; by default all that take jobs");
  line.flag("--all-pairs", allPairs, "measure every link, in as many rounds as there are nodes");
  line.option("-p,--queue", "NAME", job.queue, "the queue to run in");
  line.option("--html", "FILE", html, "also write a page with the links as a heat map");
  line.json(json);
  line.note(
      "The probe is an ordinary job that takes whole nodes, so it waits until they are idle. The pool keeps "
      "its "
      "results for \"gangway topology\", \"gangway scale\" and the next probe.");
  line.example("gangway probe --html links.html", "the whole pool");
  line.example("gangway probe 'node[07-09]'", "again, after a repair");
  line.parse();
  if (json && html == "-") throw UsageError("--json and --html - would both print; give --html a file");

  const Client client;
  const probe::Probe probed = probe::runProbe(client, nodes, allPairs, job);
  if (json) {
    printJson(probe::probeJson(probed));
  } else if (html != "-") {
    print(probe::probeText(probed));
  }
  flushOutput();
  probe::keep(client, probed);
  if (html) saveReport(*html, probe::probePage(probed));
  return 0;
}

}  // namespace gangway::verbs
