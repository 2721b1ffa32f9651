// A folder of DAG files, which goes with the test.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "launcher/dag/request.hpp"

namespace gangway::dag {

class DagFolder {
 public:
  DagFolder() : path(testing::TempDir() + "dag-XXXXXX") {
    if (::mkdtemp(path.data()) == nullptr) throw systemError("cannot make " + path);
  }
  DagFolder(const DagFolder&) = delete;
  ~DagFolder() { removeTree(path); }

  void write(const std::string& name, const std::string& text) const {
    makeDirectories(std::filesystem::path(path + "/" + name).parent_path());
    replaceFile(path + "/" + name, text);
  }
  Workflow read(const std::string& text) const {
    write("w.dag", text);
    return readWorkflow({.directory = path, .files = {"w.dag"}});
  }
  std::string refusal(const std::string& text) const {
    try {
      read(text);
      return "it was taken";
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::string path;
};

}  // namespace gangway::dag
