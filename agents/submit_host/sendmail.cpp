#include "agents/submit_host/sendmail.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include <chrono>
#include <csignal>

#include "core/model/mail_terms.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/process/starter.hpp"
#include "core/process/tree.hpp"
#include "core/text/error.hpp"

namespace gangway {

void sendMail(std::string_view recipients, const std::string& message, const Rights& owner) {
  constexpr int notInstalled = 127;
  const auto addresses = parseRecipients(recipients);
  if (!addresses) return logWarning("dropped a mail whose recipients are not addresses");
  const Descriptor input(::memfd_create("gangway-mail", MFD_CLOEXEC));
  if (!input || !writeAll(input.get(), message) || ::lseek(input.get(), 0, SEEK_SET) != 0)
    throw systemError("cannot write a mail");

  // With -oi, a line of one dot does not end the message.
  ProcessPlan plan{.executable = "/usr/bin/env",
                   .arguments = {"sendmail", "-oi"},
                   .environment = {"PATH=" + sendmailSearchPath()},
                   .user = owner};
  plan.arguments.insert(plan.arguments.end(), addresses->begin(), addresses->end());
  if (owner) plan.environment.insert(plan.environment.end(), {"HOME=" + owner->home, "USER=" + owner->name});
  Starter starter;
  const pid_t child = starter.start(plan, {.input = input.get(), .error = STDERR_FILENO});
  if (!awaitEnd(child, std::chrono::minutes(1))) signalTree(child, SIGKILL);
  int status = 0;
  ::waitpid(child, &status, 0);
  if (const auto fault = starter.faultOf(child)) throw Error("cannot start sendmail: " + fault->reason);
  if (!WIFEXITED(status)) throw Error(fmt::format("sendmail did not take a mail to {} in time", recipients));
  const int code = WEXITSTATUS(status);
  if (code == 0) return;
  const std::string failure = fmt::format("sendmail exited with status {} on a mail to {}", code, recipients);
  if (code != notInstalled && code != EX_NOUSER && code != EX_NOHOST && code != EX_DATAERR)
    throw Error(failure);
  logWarning("{}, which is dropped", failure);
}

}  // namespace gangway
