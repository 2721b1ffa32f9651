#include "negotiator/queue/submit_hosts.hpp"

#include <utility>

#include "core/config/home.hpp"
#include "core/text/host_port.hpp"

namespace gangway {

void SubmitHosts::join(const wire::Hello& hello, LinkId link) {
  links_[hello.name] = link;
  if (hello.address.empty()) return;
  if (std::exchange(directory_.addresses[hello.name], hello.address) == hello.address) return;
  const wire::SubmitHosts news{{{hello.name, hello.address}}};
  for (const auto& [name, node] : nodeTable_.nodes()) {
    if (node.link) orders_.push_back({*node.link, news});
  }
}

void SubmitHosts::introduce(LinkId node) {
  if (!directory_.addresses.empty()) orders_.push_back({node, directory_});
}

bool SubmitHosts::remote(const std::string& agent) const {
  const auto found = directory_.addresses.find(agent);
  return found != directory_.addresses.end() && !isSocketPath(found->second);
}

std::string SubmitHosts::addressOf(const std::string& agent) const {
  const auto found = directory_.addresses.find(agent);
  return found == directory_.addresses.end() ? "" : found->second;
}

std::optional<LinkId> SubmitHosts::linkOf(const std::string& agent) const {
  const auto link = links_.find(agent);
  return link == links_.end() ? std::nullopt : std::optional(link->second);
}

bool SubmitHosts::send(const std::string& agent, wire::ToAgent message) {
  const auto link = links_.find(agent);
  if (link == links_.end()) return false;
  orders_.push_back({link->second, std::move(message)});
  return true;
}

}  // namespace gangway
