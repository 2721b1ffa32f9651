#include "mpi/fabric/open_mpi_files.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "core/transport/socket.hpp"

namespace gangway::mpi {
namespace {

constexpr std::size_t maxParameterFileBytes = std::size_t{1} << 20;

// Adds the lines "name = value" whose names are new. False if the file cannot be read.
bool addParameters(std::map<std::string, std::string>& values, const std::string& path) {
  std::map<std::string, std::string> own;
  try {
    for (const std::string& whole : split(readFile(path, maxParameterFileBytes), "\n")) {
      const std::string line = whole.substr(0, whole.find('#'));
      const std::vector<std::string> words = split(line, " \t\r=\"'");
      const bool asOption = words.size() > 1 && (words[0] == "--mca" || words[0] == "-mca");
      const auto name = words.begin() + (asOption ? 1 : 0);
      if (name != words.end()) own[*name] = join({name + 1, words.end()}, "");
    }
  } catch (const Error&) {
    return false;
  }
  values.merge(own);
  return true;
}

// A file of the installation that the job's paths lead to.
std::string likelyInstallation(const Environment& environment, const std::string& root) {
  for (const auto& [variable, file] :
       {std::pair("LD_LIBRARY_PATH", "/libmpi.so.40"), std::pair("PATH", "/ompi_info")}) {
    for (const std::string& directory : split(environment.find(variable).value_or(""), ":")) {
      std::string path = directory + file;
      if (::access((root + path).c_str(), F_OK) == 0) return path;
    }
  }
  return "";
}

// The folder of the parameter files of the installation that has `file` in its bin or lib.
std::string configurationFolder(const Environment& environment, const std::string& file,
                                const std::string& root) {
  if (const auto folder = environment.find("OPAL_SYSCONFDIR")) return *folder;
  if (const auto prefix = environment.find("OPAL_PREFIX")) return *prefix + "/etc";
  std::error_code failure;
  const std::string real = std::filesystem::canonical(root + file, failure).string();
  if (failure || !real.starts_with(root)) return "";
  const std::filesystem::path prefix =
      std::filesystem::path(real.substr(root.size())).parent_path().parent_path();
  // Debian's, whose libraries are in /usr/lib/x86_64-linux-gnu or below it.
  const bool debians =
      prefix == "/usr" || prefix == "/usr/lib" || prefix.string().ends_with("-linux-gnu/openmpi");
  return debians ? "/etc/openmpi" : (prefix / "etc").string();
}

std::string pmixOfInstallation(const LinkedLibraries& libraries, const std::string& file,
                               const std::string& root) {
  if (file.empty()) return "";
  const std::string folder = file.substr(0, file.rfind('/'));
  for (const std::string& path :
       {libraries.pmix, folder + "/libpmix.so.2", folder + "/../lib/libpmix.so.2"}) {
    std::error_code failure;
    const std::filesystem::path real = std::filesystem::canonical(root + path, failure);
    if (!path.empty() && !failure) return real.string();
  }
  return "";
}

// Only such a program may be given to the loader for a listing. Older loaders crash on any other.
bool asksForALoader(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const auto readAt = [&](auto& into, std::uint64_t offset) {
    return ::pread(file.get(), &into, sizeof into, static_cast<off_t>(offset)) ==
           static_cast<ssize_t>(sizeof into);
  };
  Elf64_Ehdr header{};
  if (!readAt(header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return false;
  Elf64_Phdr segment{};
  for (std::uint64_t index = 0; index < header.e_phnum; ++index) {
    if (readAt(segment, header.e_phoff + index * sizeof segment) && segment.p_type == PT_INTERP) return true;
  }
  return false;
}

}  // namespace

OpenMpiFiles OpenMpiFiles::read(const Environment& environment, const LinkedLibraries& libraries,
                                const std::string& root) {
  OpenMpiFiles files{.linked = !libraries.mpi.empty()};
  const std::string member = files.linked ? libraries.mpi : likelyInstallation(environment, root);
  const std::string folder = member.empty() ? "" : configurationFolder(environment, member, root);
  files.pmix = pmixOfInstallation(libraries, member, root);
  const bool overrides = !folder.empty() &&
                         addParameters(files.values, root + folder + "/openmpi-mca-params-override.conf") &&
                         !files.values.empty();
  if (const auto listed = environment.find("OMPI_MCA_mca_base_param_files")) {
    for (const std::string& path : split(*listed, ",")) addParameters(files.values, root + path);
    files.complete = true;
  } else {
    addParameters(files.values, root + environment.find("HOME").value_or("") + "/.openmpi/mca-params.conf");
    files.complete =
        !folder.empty() && addParameters(files.values, root + folder + "/openmpi-mca-params.conf");
  }
  for (const std::string more :
       {"mca_param_files", "mca_base_param_file_prefix", "mca_base_envar_file_prefix"}) {
    if (environment.find("OMPI_MCA_" + more) || files.values.contains(more)) files.complete = false;
  }
  if (overrides) files.complete = false;
  return files;
}

LinkedLibraries linkedLibraries(const ProcessPlan& process, Starter& starter) {
  if (!asksForALoader(process.executable)) return {};
  Dl_info loader{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the loader's address as a number.
  if (::dladdr(reinterpret_cast<void*>(::getauxval(AT_BASE)), &loader) == 0) return {};
  auto [ours, theirs] = socketPair();
  const pid_t child = starter.start({.executable = loader.dli_fname,
                                     .arguments = {"--list", process.executable},
                                     .environment = process.environment,
                                     .directory = process.directory},
                                    {.output = theirs.get()});
  theirs = Descriptor();
  std::string listing;
  std::array<char, 4096> piece{};
  for (ssize_t count = 1; count > 0 || (count < 0 && errno == EINTR);) {
    count = ::read(ours.get(), piece.data(), piece.size());
    if (count > 0) listing.append(piece.data(), static_cast<std::size_t>(count));
  }
  ::waitpid(child, nullptr, 0);
  starter.faultOf(child);
  LinkedLibraries libraries;
  // Lines are like "libmpi.so.40 => /usr/lib/libmpi.so.40 (0x7f00)".
  for (const std::string& line : split(listing, "\n")) {
    const std::vector<std::string> words = split(line, " \t");
    if (words.size() != 4) continue;
    const std::string path = (std::filesystem::path(process.directory) / words[2]).string();
    if (words[0].starts_with("libmpi.so") || words[0].starts_with("libmpich.so")) libraries.mpi = path;
    if (words[0].starts_with("libpmix.so")) libraries.pmix = path;
  }
  return libraries;
}

}  // namespace gangway::mpi
