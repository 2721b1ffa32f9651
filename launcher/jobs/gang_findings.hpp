// What a gang's record says was wrong with it, and where its ranks were (docs/inspecting.md).
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/classad/ad.hpp"
#include "core/model/ids.hpp"
#include "launcher/client/client.hpp"

namespace gangway {

// The strings of an attribute that is a list, such as Findings or Stacks.
std::vector<std::string> textsOf(const classad::Ad& job, std::string_view attribute);

// "Where its ranks were at the end:" and a line for each group; empty if the record has no stacks.
std::string lastStacksOf(const classad::Ad& job);

// Prints each finding of a gang once, as a warning, from a thread of its own.
class FindingNotices {
 public:
  // Without `live` they wait for finish(), as they must while the job has the terminal.
  FindingNotices(const Client& client, JobId job, bool live);
  ~FindingNotices();

  // The job has ended or is held. Prints what is left, and where its ranks were if it was stopped for its
  // time limit.
  void finish();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gangway
