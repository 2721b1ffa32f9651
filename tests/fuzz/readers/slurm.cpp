// An input is read as a script with #SBATCH lines and as a file of srun --multi-prog. Each of its lines is
// also read as each kind of value that Slurm's commands take.
#include <algorithm>
#include <functional>

#include "core/submit/job_spec.hpp"
#include "core/text/strings.hpp"
#include "launcher/jobs/batch_job.hpp"
#include "launcher/sbatch/directives.hpp"
#include "launcher/sbatch/job_ids.hpp"
#include "launcher/sbatch/translation.hpp"
#include "launcher/sbatch/values.hpp"
#include "launcher/slurm/format.hpp"
#include "launcher/slurm/multi_prog.hpp"
#include "tests/fuzz/readers/readers.hpp"

namespace gangway::fuzz {
namespace {

void readAsScript(const std::string& script) {
  slurm::Options options = slurm::readDirectives(script, "job.sh").options;
  // These change the process itself, or read a file that the input names.
  for (const char* name : {"chdir", "export", "get-user-env", "nodefile"}) options.erase(name);
  for (const char* name : {"nodelist", "exclude"}) {
    if (options.text(name).value_or("").find('/') != std::string::npos) return;
  }
  submit::JobSpec job;
  job.command = {"/bin/true"};
  job.directory = "/";
  job.batch.emplace().script = script;
  slurm::translate(options, slurm::Command::sbatch, slurm::Site(), job);
  for (const auto& count : {job.nodes, job.slots, job.slotsPerNode, job.cpus})
    require(count.value_or(1) > 0, "a job asks for something");
  require(job.timeLimit.value_or(Duration(1)) > Duration(0), "a time limit is positive");
}

void readAsLimit(const slurm::Option& option) {
  const auto limit = slurm::timeLimitOf(option);
  if (!limit) return;
  require(*limit > Duration(0) && limit->count() % 60'000 == 0, "a time limit is whole minutes");
  const std::string shown = slurm::clockText(limit->count() / 1000, true);
  accepts([&] { require(slurm::timeLimitOf({"time", shown}) == limit, "a time limit reads back"); });
}

void readAsArray(const std::string& text) {
  submit::Batch batch;
  parseArray(text, batch);
  const auto& indices = batch.arrayIndices;
  require(!indices.empty() && std::ranges::adjacent_find(indices, std::greater_equal()) == indices.end(),
          "an array's indices ascend");
  submit::Batch again;
  parseArray(slurm::rangesText(indices), again);
  require(again.arrayIndices == indices, "an array reads back");
}

void readAsFormat(const slurm::Option& option) {
  const std::vector<slurm::FieldName> fields{
      {'i', "jobid", "JOBID"}, {'j', "name", "NAME"}, {0, "tres", "TRES"}};
  const auto text = [&](std::size_t field) { return std::string(fields.at(field).name); };
  accepts([&] { slurm::comesBefore(slurm::sortKeysOf(option, fields), text, text); });
  slurm::Format format(option, fields);
  format.fit(text);
  format.header();
  format.line(text);
}

}  // namespace

void slurmText(const std::string& input) {
  accepts([&] { readAsScript(input); });
  accepts([&] {
    std::uint32_t ranks = 0;
    for (const auto& program : slurm::readMultiProg(saved("programs", input), 4, {"x"}))
      ranks += program.ranks;
    require(ranks == 4, "each task has one program");
  });
  const Time now = fromUnixMilliseconds(1'900'000'000'000);
  for (const std::string& line : split(input, "\n")) {
    accepts([&] { readAsLimit({"time", line}); });
    accepts([&] { require(slurm::sizeOf({"mem", line}).count >= 0, "no size is negative"); });
    accepts([&] { slurm::momentOf({"begin", line}, now, slurm::Looking::ahead); });
    accepts([&] { slurm::momentOf({"starttime", line}, now, slurm::Looking::back); });
    accepts([&] { readAsArray(line); });
    accepts([&] { slurm::parseIds({line}); });
    accepts([&] { readAsFormat({"format", line}); });
    accepts([&] { readAsFormat({"Format", line}); });
  }
}

}  // namespace gangway::fuzz
