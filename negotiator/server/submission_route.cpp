// POST /v1/submissions: has the caller's submit host run `gangway run`, `batch` or `submit` in the caller's
// name. A submit file reads files and runs commands, which no daemon may do for a user, and in this way a job
// from the portal is the very job that the command would have made.
#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "negotiator/server/routes.hpp"

namespace gangway {
namespace {

constexpr std::size_t maxSubmissionBytes = std::size_t{1} << 20;

wire::SubmitCommand submitCommandOf(const Request& request) {
  using Texts = std::vector<std::string>;
  if (request.body.size() > maxSubmissionBytes) {
    throw ApiError(ErrorCode::tooLarge,
                   "a submission may have at most 1 MiB; run the command at a shell instead");
  }
  const nlohmann::json body = request.json();
  const std::string verb = body.value("command", "");
  if (verb != "run" && verb != "batch" && verb != "submit")
    throw Error(R"("command" must be run, batch or submit)");
  wire::SubmitCommand command{.owner = request.caller.user,
                              .arguments = {verb, "--json"},
                              .input = body.value("input", ""),
                              .directory = body.value("directory", ""),
                              .environment = body.value("environment", Texts()),
                              .umask = body.value("umask", 022U) & 0777U};
  if (verb == "run") command.arguments.emplace_back("--detach");
  for (std::string& word : body.value("arguments", Texts())) command.arguments.push_back(std::move(word));
  if (!command.directory.starts_with('/'))
    throw Error("the directory must be an absolute path; begin it with /");
  const auto hasNul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  if (hasNul(command.directory) || std::ranges::any_of(command.arguments, hasNul) ||
      std::ranges::any_of(command.environment, hasNul))
    throw Error("no directory, argument or variable can hold a NUL character; take it out");
  return command;
}

}  // namespace

void addSubmissionRoute(Api& api) {
  // So a user has one such process at a time.
  const auto turns = std::make_shared<ThreadTurns>();
  api.add("POST", "/v1/submissions", [&api, turns](const Request& request, const Reply& reply) {
    turns->run(request.caller.user, [&api, agent = request.caller.agent, command = submitCommandOf(request),
                                     reply](const std::function<void()>& ended) {
      if (!reply.wanted()) return ended();
      api.askSubmitHost(agent, command, Reply([reply, ended](HttpResponse response) {
                          reply(std::move(response));
                          ended();
                        }));
    });
  });
}

}  // namespace gangway
