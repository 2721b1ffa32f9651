// gangway-slurm, which Slurm's commands are links to.
#include <algorithm>
#include <string_view>

#include "launcher/frame/program.hpp"
#include "launcher/slurm/tools.hpp"

namespace gangway::slurm {
namespace {

struct Tool {
  std::string_view name;
  int (*run)(const Words&);
  // Its status for a wrong option. Every other failure has 1.
  int misuse = 1;
};

constexpr Tool tools[] = {{"sbatch", sbatch, 255}, {"srun", srun, 255},   {"salloc", salloc, 255},
                          {"squeue", squeue},      {"scancel", scancel},  {"sacct", sacct},
                          {"sinfo", sinfo},        {"scontrol", scontrol}};

int run(std::string_view path, const Words& words) {
  const auto* tool = std::ranges::find(tools, path.substr(path.rfind('/') + 1), &Tool::name);
  if (tool == std::end(tools)) throw UsageError("run this through one of the links in the slurm folder");
  try {
    return tool->run(words);
  } catch (const UsageError& error) {
    say(std::string("error: ") + error.what());
    return tool->misuse;
  } catch (const Error& error) {
    say(std::string("error: ") + error.what());
    return 1;
  }
}

}  // namespace
}  // namespace gangway::slurm

int main(int argc, char** argv) {
  if (argc < 1) return 1;
  return gangway::runProgram([&] { return gangway::slurm::run(argv[0], {argv + 1, argv + argc}); });
}
