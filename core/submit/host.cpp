#include "core/submit/host.hpp"

#include <glob.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>

#include "core/os/files.hpp"
#include "core/submit/diagnostics.hpp"
#include "core/submit/limits.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

void requireAccess(const Options& options) {
  if (options.sealed)
    throw Error("files and commands are out of reach here; put the text in the submit file itself");
}

std::string shellWord(const std::string& text) {
  return "'" + replaceAll(text, "'", "'\\''") + "'";
}

}  // namespace

std::string pathFrom(std::string_view directory, std::string_view path) {
  if (path.starts_with('/')) return std::string(path);
  std::string result(directory);
  if (!result.ends_with('/')) result += '/';
  return result.append(path);
}

std::optional<std::string> environmentVariable(const Options& options, std::string_view name) {
  for (const std::string& entry : options.environment) {
    if (entry.size() > name.size() && entry.starts_with(name) && entry[name.size()] == '=')
      return entry.substr(name.size() + 1);
  }
  return std::nullopt;
}

std::string fileContents(const Options& options, std::string_view path) {
  requireAccess(options);
  const std::string full = path == "-" ? "/dev/stdin" : pathFrom(options.directory, path);
  if (!full.starts_with("/dev/")) return readFile(full, maxFileBytes);
  if (!options.streams->contains(full)) options.streams->emplace(full, readFile(full, maxFileBytes));
  return options.streams->at(full);
}

bool fileExists(const Options& options, std::string_view path) {
  return !options.sealed && access(pathFrom(options.directory, path).c_str(), F_OK) == 0;
}

std::string commandOutput(const Options& options, std::string_view command) {
  requireAccess(options);
  const std::string script = "cd " + shellWord(options.directory) + " || exit\n" + std::string(command);
  if (options.streams->contains(script)) return options.streams->at(script);
  FILE* pipe = popen(script.c_str(), "re");
  if (pipe == nullptr) throw systemError("cannot run " + shown(command));
  std::string output;
  std::array<char, 65536> buffer{};
  while (output.size() <= maxFileBytes) {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), pipe);
    if (count == 0) break;
    output.append(buffer.data(), count);
  }
  const int status = pclose(pipe);
  if (output.size() > maxFileBytes)
    throw Error("the command " + shown(command) + " printed more than 128 MiB; make it print less");
  if (status != 0) {
    const std::string how =
        WIFEXITED(status) ? "with status " + std::to_string(WEXITSTATUS(status)) : "by a signal";
    throw Error("the command " + shown(command) + " ended " + how + "; run it in a shell to see why");
  }
  return options.streams->emplace(script, std::move(output)).first->second;
}

std::vector<std::string> matchingPaths(const Options& options, const std::string& pattern) {
  requireAccess(options);
  const std::string base =
      pattern.starts_with('/') ? "" : options.directory + (options.directory.ends_with('/') ? "" : "/");
  std::string full;
  for (const char c : base) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) full += '\\';
    full += c;
  }
  full += pattern;
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&found, globfree);
  std::vector<std::string> paths;
  if (glob(full.c_str(), GLOB_MARK, nullptr, &found) != 0) return paths;
  for (std::size_t i = 0; i < found.gl_pathc; ++i) {
    const std::string_view path = std::string_view(found.gl_pathv[i]).substr(base.size());
    if (!path.ends_with("/./") && !path.ends_with("/../") && path != "./" && path != "../")
      paths.emplace_back(path);
  }
  return paths;
}

std::string architecture() {
  utsname system{};
  uname(&system);
  const std::string machine = system.machine;
  return machine == "x86_64" ? "X86_64" : machine;
}

}  // namespace gangway::submit
