// How a process is put into its job's container: Apptainer is started in its place, and starts it.
#pragma once

#include <string>
#include <vector>

namespace gangway {

struct ProcessPlan;

struct ContainerPlan {
  std::string apptainer;
  // A directory with the image's files.
  std::string image;
  // The paths of the node that the process sees too, besides its own directory.
  std::vector<std::string> shared;
  // Where its directory appears and it starts, if not under that directory's own path.
  std::string targetDirectory;
  // Further options of Apptainer's, and NAME=value entries for it.
  std::vector<std::string> options;
  std::vector<std::string> environment;
  // Whether the command is given to the image's entry point, as Docker does, instead of being run.
  bool usesEntryPoint = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & apptainer & image & shared & targetDirectory & options & environment & usesEntryPoint;
  }
};

// The same process without `container`, and with Apptainer as its program. An executable without a slash is
// looked for on the image's PATH, and none at all stands for the image's own command.
ProcessPlan throughApptainer(ProcessPlan plan);

}  // namespace gangway
