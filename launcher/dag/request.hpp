// What a user asks for when they start a DAG, and the DAG that this comes to. The command reads it to find
// mistakes, and the DAG's own process reads it again at each start.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "launcher/dag/dag.hpp"

namespace gangway::dag {

struct Request {
  // What relative paths start from. Absolute.
  std::string directory;
  // Several are run as one DAG. The first names the files that are written.
  std::vector<std::string> files;
  // Each file's paths start from its own folder.
  bool useDagDirectory = false;
  // Begins anew, and sets earlier rescue files aside.
  bool force = false;
  // Where to begin instead of at the newest rescue file: an older one, or a save point.
  std::string rescueFile;
  std::string configFile;
  // Where FILE.dagman.out goes, if not beside the file.
  std::string logDirectory;
  // By their names in DAGMan's configuration. They hold against the configuration file.
  std::map<std::string, std::string> settings;
  // How many DAGs lie above this one.
  int depth = 0;

  // The first file's absolute path, and what the names of rescue files begin with.
  std::string primary() const { return pathFrom(directory, files.front()); }
  std::string rescueBase() const { return primary() + (files.size() > 1 ? "_multi" : ""); }
  std::string journalPath() const { return primary() + ".journal"; }
  std::string logPath() const;

  // As the arguments of gangway-dagman, which runs in `directory`. Reading throws Error.
  std::vector<std::string> words() const;
  static Request of(const std::vector<std::string>& words, std::string directory);
};

// 0 means no limit.
struct Settings {
  int maxIdle = 1000;
  int maxJobs = 0;
  int maxPre = 20;
  int maxPost = 20;
  int maxHold = 20;
  int maxJobHolds = 100;
  int maxRescues = 100;
  int submitAttempts = 3;
  int submitDelay = 0;
  int priority = 0;
  int tolerance = 0;
  bool alwaysRunPost = false;
  bool autoRescue = true;
  bool appendVars = false;
  bool depthFirst = false;
  bool retryFirst = false;
  bool failFast = true;
  bool resetRetries = true;
  bool suppressJobLogs = false;
  bool suppressNotification = false;
  bool prohibitMultiJobs = false;
};

struct Workflow {
  Dag dag;
  Settings settings;
};

// Reads no file of a node. Throws Error, which names the line.
Workflow readWorkflow(const Request& request);

// Marks the nodes that a rescue file or a save point has as done. Throws Error.
void applyRescueFile(Dag& dag, const std::string& path);

}  // namespace gangway::dag
