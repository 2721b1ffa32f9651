// Commands whose neglect would lose work or change a result: each is honoured, or else refused.
#include <gtest/gtest.h>

#include <csignal>
#include <string>

#include "core/model/stop_terms.hpp"
#include "core/submit/expand.hpp"

namespace gangway::submit {
namespace {

using namespace std::chrono_literals;

Expansion twoJobsWith(const std::string& lines) {
  Options options;
  options.directory = "/home/ana";
  options.checkFiles = false;
  return expand({"job.sub", "executable = program\n" + lines + "\nqueue 2"}, options);
}

classad::Ad secondJobWith(const std::string& lines) {
  return twoJobsWith(lines).cluster.ad(1);
}

TEST(Honoured, AnOutputDirectoryMakesTheJobTransfer) {
  const classad::Ad job = secondJobWith("output_directory = out$(Process)");
  EXPECT_EQ(job.get("OutputDirectory").string(), "out1");
  EXPECT_EQ(job.get("ShouldTransferFiles").string(), "YES");
  EXPECT_EQ(secondJobWith("output_destination = file:///data/$(Process)").get("OutputDirectory").string(),
            "/data/1");
}

TEST(Honoured, AProgramOnTheNodesIsFoundFromTheRemoteDirectory) {
  const classad::Ad job = secondJobWith("remote_initialdir = /opt/app\ntransfer_executable = false");
  EXPECT_EQ(job.get("RemoteIwd").string(), "/opt/app");
  EXPECT_EQ(job.get("Cmd").string(), "/opt/app/program");
  EXPECT_EQ(job.get("Iwd").string(), "/home/ana");
}

TEST(Honoured, AStackAndACoreFileHaveTheirSizesInBytes) {
  EXPECT_EQ(secondJobWith("stack_size = 64 MB").get("StackSize").integer(), 64 << 20);
  EXPECT_EQ(secondJobWith("stack_size = 1024 * 1024").get("StackSize").integer(), 1 << 20);
  EXPECT_EQ(secondJobWith("stack_size = unlimited").get("StackSize").integer(), -1);
  EXPECT_EQ(secondJobWith("coresize = -1").get("CoreSize").integer(), -1);
  EXPECT_EQ(secondJobWith("core_size = 1000").get("CoreSize").integer(), 1000);
  for (const char* wrong : {"stack_size = 8192", "stack_size = large", "coresize = -2"})
    EXPECT_ANY_THROW(secondJobWith(wrong)) << wrong;
}

TEST(Honoured, PublicInputsAreInputs) {
  EXPECT_EQ(
      secondJobWith("transfer_input_files = a\npublic_input_files = b, c").get("TransferInput").string(),
      "a,b,c");
}

TEST(Honoured, EachWayOfStoppingHasItsSignal) {
  const classad::Ad job = secondJobWith("kill_sig = INT\nremove_kill_sig = SIGUSR1");
  EXPECT_EQ(stopSignalOf(job, JobStatus::removed), SIGUSR1);
  EXPECT_EQ(stopSignalOf(job, JobStatus::held), SIGINT);
  EXPECT_EQ(stopSignalOf(job), SIGINT);
  EXPECT_EQ(stopSignalOf(secondJobWith("hold_kill_sig = 12"), JobStatus::held), SIGUSR2);
  EXPECT_EQ(stopSignalOf(secondJobWith("hold_kill_sig = 12")), SIGTERM);
}

TEST(Honoured, TheTimeToStopIsTheJobsOwnWithinABound) {
  EXPECT_EQ(vacateTimeOf(secondJobWith(""), 10s), 10s);
  EXPECT_EQ(vacateTimeOf(secondJobWith("kill_sig_timeout = 0"), 10s), 0s);
  EXPECT_EQ(vacateTimeOf(secondJobWith("kill_sig_timeout = 5\njob_max_vacate_time = 2m"), 10s), 2min);
  const Expansion greedy = twoJobsWith("job_max_vacate_time = 2h");
  EXPECT_EQ(greedy.warnings.size(), 1U);
  EXPECT_EQ(vacateTimeOf(greedy.cluster.ad(0), 10s), 10min);
  EXPECT_EQ(vacateTimeOf(greedy.cluster.ad(0), 1h), 1h);
  EXPECT_EQ(vacateTimeOf(secondJobWith("+JobMaxVacateTime = 1e300"), 10s), 10min);
}

TEST(Honoured, WhatWouldBeAnotherJobIsRefused) {
  for (const char* lines :
       {"cron_minute = 0", "skip_if_dataflow = true", "copy_to_spool = true", "primary_unix_group = lab",
        "encrypt_execute_directory = true", "append_files = a", "file_remaps = \"a = b\"",
        "+SingularityImage = \"osdf://a.sif\"", "transfer_input_files = a, https://example.org/b",
        "transfer_output_remaps = \"a = b; c = s3://bucket/c\"", "output_destination = s3://bucket",
        "output_destination = results", "output = s3://bucket/out", "output_directory = s3://bucket",
        "output_directory = a\noutput_destination = file:///b",
        "output_directory = a\nshould_transfer_files = NO"}) {
    EXPECT_THROW(twoJobsWith(lines), Error) << lines;
  }
  for (const char* lines :
       {"skip_if_dataflow = false", "copy_to_spool = no", "transfer_input_files = file:///a"})
    EXPECT_TRUE(twoJobsWith(lines).warnings.empty()) << lines;
}

}  // namespace
}  // namespace gangway::submit
