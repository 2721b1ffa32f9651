// A job's files: the executable, its directory, the standard streams, the event log, and what is transferred.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/model/command.hpp"
#include "core/os/descriptor.hpp"
#include "core/os/system.hpp"
#include "core/submit/container_rules.hpp"
#include "core/submit/file_sizes.hpp"
#include "core/submit/host.hpp"
#include "core/submit/job.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

// Whether this is the first look at a path that can be checked now. `kind` tells apart checks of the same
// path.
bool needsCheck(Job& job, char kind, const std::string& path) {
  const Options& options = job.options();
  return options.checkFiles && !options.sealed && path.find("$$(") == std::string::npos &&
         path.find(nodePlaceholder) == std::string::npos && job.checked.insert(kind + path).second;
}

constexpr std::string_view localScheme = "file://";

bool isUrl(std::string_view name) {
  return name.find("://") != std::string_view::npos;
}

bool isDirectory(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return false;
  errno = ENOTDIR;
  return S_ISDIR(status.st_mode);
}

// Reports what errno says about a data file.
void missing(Job& job, const Setting& setting, std::string_view what, const std::string& path,
             std::string_view remedy) {
  const std::string cause =
      fmt::format("cannot use the {} {}: {}; {}", what, shown(path), std::strerror(errno), remedy);
  if (job.flag("skip_filechecks", false)) return;
  if (!job.options().lenient) setting.fail(cause);
  job.warnings.add(setting.place(), cause);
}

std::string directoryOf(Job& job) {
  const auto setting = job.get("initialdir");
  if (!setting) return job.options().directory;
  std::string path = pathFrom(job.options().directory, setting->text);
  if (needsCheck(job, 'd', path) && !isDirectory(path)) {
    setting->fail(
        fmt::format("cannot use the directory {}: {}; create it first", shown(path), std::strerror(errno)));
  }
  return path;
}

// Enough of the file to tell what kind of script it is.
std::string headOf(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string head(32768, '\0');
  head.resize(static_cast<std::size_t>(std::max<ssize_t>(read(file.get(), head.data(), head.size()), 0)));
  return head;
}

void hintAtWrapper(Job& job, const Setting& setting, const std::string& path, const std::string& head) {
  const std::string name = path.substr(path.rfind('/') + 1);
  const bool stock = name == "openmpiscript" || name == "mp1script" || name == "mp2script";
  if (stock || (head.starts_with("#!") && (head.find("orted_launcher") != std::string::npos ||
                                           head.find("sshd.sh") != std::string::npos))) {
    job.warnings.add(setting.place(),
                     "this MPI wrapper runs as it is, but Gangway does not need one; make the MPI program "
                     "itself the executable, with a machine_count of one slot for each rank");
  } else if (name == "mpirun" || name == "mpiexec") {
    job.warnings.add(setting.place(), "every slot runs the executable, so this starts " + name +
                                          " once in each; make the MPI program itself the executable");
  }
}

void checkExecutable(Job& job, const Setting& setting, const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    const std::string cause =
        fmt::format("cannot find the executable {}: {}", shown(path), std::strerror(errno));
    for (const std::string& folder : split(environmentVariable(job.options(), "PATH").value_or(""), ":")) {
      const std::string candidate = pathFrom(folder, setting.text);
      if (setting.text.find('/') == std::string::npos && access(candidate.c_str(), X_OK) == 0) {
        setting.fail(fmt::format("{}; PATH is not searched, so write executable = {}", cause, candidate));
      }
    }
    if (setting.text.find(' ') != std::string::npos)
      setting.fail(cause + "; give only its path here, and the rest in arguments");
    setting.fail(cause + "; correct the path, or add transfer_executable = false if only the nodes have it");
  }
  if (!S_ISREG(status.st_mode))
    setting.fail(fmt::format("the executable {} is not a file; name the program itself", shown(path)));
  const std::string head = headOf(path);
  const std::size_t lineEnd = head.find('\n');
  if (head.starts_with("#!") && lineEnd != std::string::npos && head[lineEnd - 1] == '\r' &&
      !job.flag("allow_crlf_script", false)) {
    setting.fail(
        fmt::format("the script {} has Windows (CRLF) line endings, so its #! line names no interpreter; "
                    "convert it with dos2unix",
                    shown(path)));
  }
  if (head.starts_with("\xEF\xBB\xBF#!")) {
    setting.fail(fmt::format(
        "the script {} has a byte order mark (BOM) before its #! line; save it without one", shown(path)));
  }
  const auto transfer = job.get("should_transfer_files");
  if (access(path.c_str(), X_OK) != 0 && !(transfer && equalIgnoringCase(transfer->text, "yes"))) {
    job.warnings.add(
        setting.place(),
        fmt::format("{} is not executable, so the job will be held; run chmod +x on it", shown(path)));
  }
  if (job.isGang()) hintAtWrapper(job, setting, path, head);
}

void executable(Job& job) {
  const bool contained = namesContainer(job);
  if (contained && !job.get("executable")) {
    // The image's own command runs.
    job.set(attr::transferExecutable, false);
    return job.setString(attr::cmd, "");
  }
  const Setting setting =
      job.require("executable", "name the program to run, as in executable = ./my_program");
  job.macros.command("allow_crlf_script");
  if (!job.flag("transfer_executable", !contained || !isInstalledProgram(setting.text))) {
    // It lies on the nodes, where a relative path starts from the directory that the job runs in.
    job.set(attr::transferExecutable, false);
    const auto remote = setting.text.starts_with('/') ? std::nullopt : job.get("remote_initialdir");
    return job.setString(attr::cmd, remote ? remote->text + "/" + setting.text : setting.text);
  }
  const std::string path = pathFrom(job.options().directory, setting.text);
  if (needsCheck(job, 'x', path)) checkExecutable(job, setting, path);
  job.setString(attr::cmd, path);
}

void checkReadable(Job& job, const Setting& setting, const std::string& directory, std::string_view name) {
  const std::string path = pathFrom(directory, name);
  if (needsCheck(job, 'r', path) && access(path.c_str(), R_OK) != 0) {
    missing(job, setting, "input", path, "a relative path starts from initialdir");
  }
}

void input(Job& job) {
  const auto setting = job.get("input");
  job.setString(attr::in, setting ? std::string_view(setting->text) : "/dev/null");
  if (setting && job.flag("transfer_input", true))
    checkReadable(job, *setting, directoryOf(job), setting->text);
}

// Only the folder is looked at, once, however many jobs write into it.
void checkWritable(Job& job, const Setting& setting) {
  if (setting.text.ends_with('/') || isUrl(setting.text)) setting.failExpecting("a file");
  const bool fromSubmitDirectory = job.macros.command("initialdir") == nullptr;
  const bool seen = fromSubmitDirectory &&
                    !job.checked.insert('p' + setting.text.substr(0, setting.text.rfind('/') + 1)).second;
  if (seen && job.written == nullptr) return;
  const std::string path = pathFrom(directoryOf(job), setting.text);
  if (job.written != nullptr && needsCheck(job, 'f', path) && isDirectory(path))
    setting.fail(shown(path) + " is a directory; name a file in it");
  const std::string folder = path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
  if (needsCheck(job, 'w', folder) && !isDirectory(folder))
    missing(job, setting, "directory", folder, "create it first");
}

void output(Job& job, std::string_view command, std::string_view attribute,
            std::string_view transferCommand) {
  const auto setting = job.get(command);
  job.setString(attribute, setting ? std::string_view(setting->text) : "/dev/null");
  if (setting && job.flag(transferCommand, true)) checkWritable(job, *setting);
}

void eventLog(Job& job) {
  const auto setting = job.get("log");
  if (!setting) return;
  checkWritable(job, *setting);
  job.setString(attr::userLog, pathFrom(directoryOf(job), setting->text));
}

// Whichever of the two commands says where the job's files are to arrive. Its text is a path.
std::optional<Setting> outputDirectoryOf(Job& job) {
  auto directory = job.get("output_directory");
  auto destination = job.get("output_destination");
  if (directory && destination) destination->fail("output_directory is set too; keep one of the two");
  if (directory && isUrl(directory->text)) directory->failExpecting("a directory of the submit host");
  if (!destination) return directory;
  const std::string_view url = destination->unquoted();
  if (!url.starts_with(localScheme) || !url.substr(localScheme.size()).starts_with('/')) {
    destination->fail(
        "Gangway delivers files only to the submit host; write output_directory = DIRECTORY, or copy the "
        "results in the job itself");
  }
  destination->text = std::string(url.substr(localScheme.size()));
  return destination;
}

void outputDirectory(Job& job) {
  if (const auto setting = outputDirectoryOf(job)) job.setString(attr::outputDirectory, setting->text);
}

void transferMode(Job& job) {
  const auto should = job.get("should_transfer_files");
  const auto when = job.get("when_to_transfer_output");
  const std::string moment = when ? upperCase(when->unquoted()) : "ON_EXIT";
  if (moment != "ON_EXIT" && moment != "ON_EXIT_OR_EVICT" && moment != "ON_SUCCESS")
    when->failExpecting("ON_EXIT, ON_EXIT_OR_EVICT or ON_SUCCESS");
  std::string mode = moment == "ON_EXIT_OR_EVICT" ? "YES" : "IF_NEEDED";
  if (should) mode = upperCase(should->unquoted());
  if (mode == "TRUE" || mode == "FALSE") mode = mode == "TRUE" ? "YES" : "NO";
  if (mode != "YES" && mode != "NO" && mode != "IF_NEEDED") should->failExpecting("YES, NO or IF_NEEDED");
  if (const auto directory = outputDirectoryOf(job)) {
    if (mode == "NO") {
      directory->fail(
          "should_transfer_files is NO, so no file would be taken there; make it YES, or use initialdir");
    }
    // Jobs that ran in place would write over each other in initialdir.
    mode = "YES";
  }
  // In place, the files would not get their other names.
  if (const auto names = job.get("transfer_output_remaps");
      names && !names->unquoted().empty() && mode == "IF_NEEDED")
    mode = "YES";
  job.setString(attr::shouldTransferFiles, mode);
  if (mode == "IF_NEEDED" &&
      (should || when || job.get("transfer_input_files") || job.get("public_input_files")))
    job.set(attr::transferRequested, true);
  if (mode == "IF_NEEDED" && should && (job.get("transfer_input_files") || job.get("transfer_output_files")))
    job.set(attr::transferListsOptional, true);
  if (mode != "NO") return job.setString(attr::whenToTransferOutput, moment);
  for (const std::string_view command :
       {"transfer_input_files", "public_input_files", "transfer_output_files"}) {
    if (const auto list = job.get(command); list && !list->unquoted().empty()) {
      list->fail(
          "should_transfer_files is NO, so these files would not be transferred; make it YES, or remove this "
          "line");
    }
  }
  if (when)
    job.warnings.add(when->place(),
                     "when_to_transfer_output has no effect while should_transfer_files is NO");
}

// Like a file that is missing, it does not keep a dry run from showing the jobs.
void checkUrl(Job& job, const Setting& setting, std::string_view name) {
  if (!isUrl(name) || name.starts_with(localScheme)) return;
  const std::string cause =
      "Gangway transfers no URLs but file://, so this job cannot be queued; copy the data in the job itself, "
      "with curl for example";
  if (!job.options().lenient) setting.fail(cause);
  job.warnings.add(setting.place(), cause);
}

void inputFiles(Job& job) {
  std::optional<std::vector<std::string>> names;
  for (const std::string_view command : {"transfer_input_files", "public_input_files"}) {
    const auto setting = job.get(command);
    if (!setting) continue;
    if (!names) names.emplace();
    const std::string directory = directoryOf(job);
    for (std::string& name : fileList(*setting)) {
      checkUrl(job, *setting, name);
      if (!isUrl(name)) checkReadable(job, *setting, directory, name);
      names->push_back(std::move(name));
    }
  }
  if (const auto image = imageAmongInputs(job)) {
    if (!names) names.emplace();
    if (std::ranges::count(*names, *image) == 0) names->push_back(*image);
  }
  if (names) job.setString(attr::transferInput, join(*names, ","));
}

void inputSizes(Job& job, FileSizes& sizes) {
  if (!job.options().checkFiles || job.options().sealed) return;
  const auto program = job.get("executable");
  std::vector<std::string> inputs;
  for (const std::string_view command : {"transfer_input_files", "public_input_files"}) {
    const auto setting = job.get(command);
    if (!setting) continue;
    const std::string directory = directoryOf(job);
    for (const std::string& name : fileList(*setting))
      inputs.push_back(
          pathFrom(directory, name.substr(name.starts_with(localScheme) ? localScheme.size() : 0)));
  }
  const std::string path = program ? pathFrom(job.options().directory, program->text) : "";
  for (const auto& [name, value] : sizes.attributesOf(path, job.flag("transfer_executable", true), inputs))
    job.set(name, value);
}

void outputFiles(Job& job) {
  if (const auto setting = job.get("transfer_output_files"))
    job.setString(attr::transferOutput, join(fileList(*setting), ","));
}

void remaps(Job& job) {
  const auto setting = job.get("transfer_output_remaps");
  if (!setting) return;
  const std::string_view text = setting->unquoted();
  if (!text.empty() && text.find('=') == std::string::npos)
    setting->failExpecting("pairs such as \"result.txt = results/1.txt; a = b\"");
  for (const std::string& side : split(text, "=;")) checkUrl(job, *setting, trim(side));
  job.setString(attr::transferOutputRemaps, text);
}

void switches(Job& job) {
  const std::pair<std::string_view, std::string_view> table[] = {
      {"stream_output", attr::streamOut},    {"stream_error", attr::streamErr},
      {"transfer_input", attr::transferIn},  {"transfer_output", attr::transferOut},
      {"transfer_error", attr::transferErr}, {"preserve_relative_paths", attr::preserveRelativePaths},
      {"want_io_proxy", attr::wantIoProxy},  {"erase_output_and_error_on_restart", attr::dontAppend}};
  for (const auto& [command, attribute] : table) {
    if (const auto setting = job.get(command)) job.set(attribute, setting->boolean());
  }
  job.flag("skip_filechecks", false);
}

void sizeLimits(Job& job) {
  for (const auto& [command, attribute] : {std::pair{"max_transfer_input_mb", attr::maxTransferInputMb},
                                           {"max_transfer_output_mb", attr::maxTransferOutputMb}}) {
    if (const auto setting = job.get(command)) job.set(attribute, setting->integer(-1, INT32_MAX));
  }
}

}  // namespace

std::vector<std::string> fileList(const Setting& setting) {
  std::vector<std::string> names;
  const bool oneQuotedList = setting.unquoted().find('"') == std::string::npos;
  for (const std::string& name : split(oneQuotedList ? setting.unquoted() : setting.text, ",\n")) {
    if (!trim(name).empty()) names.emplace_back(trim(name));
  }
  return names;
}

void addFileRules(std::vector<Rule>& rules) {
  rules.emplace_back([](Job& job) { job.setString(attr::iwd, directoryOf(job)); });
  rules.emplace_back([](Job& job) {
    if (const auto setting = job.get("remote_initialdir")) job.setString(attr::remoteIwd, setting->text);
  });
  rules.insert(rules.end(), {executable, input, eventLog, transferMode, inputFiles, outputFiles,
                             outputDirectory, remaps, switches, sizeLimits});
  rules.emplace_back([sizes = std::make_shared<FileSizes>()](Job& job) { inputSizes(job, *sizes); });
  rules.emplace_back([](Job& job) { output(job, "output", attr::out, "transfer_output"); });
  rules.emplace_back([](Job& job) { output(job, "error", attr::err, "transfer_error"); });
}

}  // namespace gangway::submit
