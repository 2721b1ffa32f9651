#include "core/process/start_fault.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>

#include "core/text/strings.hpp"

namespace gangway {
namespace {

std::string whyNotRunnable(int errorNumber, std::string_view firstBytes) {
  const std::string_view line = firstBytes.substr(0, firstBytes.find('\n'));
  if (errorNumber == ENOENT && line.starts_with("#!") && line.ends_with('\r')) {
    return "its #! line ends in a carriage return (Windows line endings); convert the script with dos2unix";
  }
  if (errorNumber == ENOENT && line.starts_with("#!")) {
    return fmt::format("its interpreter {} is not on this node; correct the #! line", trim(line.substr(2)));
  }
  if (errorNumber == ENOENT && !firstBytes.empty()) {
    return "the loader that it was linked for is not on this node; build it for this system";
  }
  if (errorNumber == ENOEXEC && line.starts_with("\xEF\xBB\xBF")) {
    return "a byte order mark comes before its #! line; save the script without one";
  }
  switch (errorNumber) {
    case ENOENT:
      return "there is no such file on this node; put it on a shared file system, or transfer it";
    case EACCES:
      return "permission denied; make it executable with chmod +x";
    case ENOEXEC:
      return "it is neither a program for this machine nor a script; begin a script with a line like "
             "#!/bin/sh";
    case E2BIG:
      return "its arguments and environment are too long for the kernel; pass them in a file";
    default:
      return std::strerror(errorNumber);
  }
}

}  // namespace

Fault startFault(StartStep step, int errorNumber, std::string_view path, std::string_view firstBytes) {
  const auto fault = [&](HoldCode code, std::string_view action, std::string_view remedy) {
    return Fault{code, errorNumber,
                 fmt::format("cannot {} {}: {}; {}", action, path, std::strerror(errorNumber), remedy)};
  };
  // HoldCode::none marks a fault of the node's own (core/model/node_fault.hpp).
  switch (step) {
    case StartStep::cgroup:
      return fault(HoldCode::none, "put into its cgroup the program", "restart the node's agent");
    case StartStep::privateTmp:
      return fault(HoldCode::none, "make a private /tmp for",
                   "see to the node's scratch disk, or set isolation.private_tmp = false in host.toml");
    case StartStep::user:
      return fault(HoldCode::cannotStart, "become the user", "start the node's agent as root");
    case StartStep::directory:
      return fault(HoldCode::cannotEnterDirectory, "enter the directory",
                   "create it, or set initialdir to one that the nodes share");
    case StartStep::input:
      return fault(HoldCode::cannotOpenInput, "open the input file", "create it, or change input");
    case StartStep::output:
      return fault(HoldCode::cannotOpenOutput, "open the output file",
                   "see that its directory exists and is writable, or change output and error");
    case StartStep::binding:
      return fault(HoldCode::none, "bind to its cores the program",
                   "the node's cores have changed, so restart its agent");
    case StartStep::program:
      break;
  }
  return {HoldCode::cannotStart, errorNumber,
          fmt::format("cannot run {}: {}", path, whyNotRunnable(errorNumber, firstBytes))};
}

}  // namespace gangway
