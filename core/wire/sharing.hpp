// How the negotiator finds out whether a node and a submit host see the same directory
// (docs/file-transfer.md). It asks both to look at the same paths, and compares what they see.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gangway::wire {

// What one host finds at a path, with its symbolic links followed. The path is split in two: the deepest
// directory that exists, and the rest.
struct Sighting {
  // Names the mount that holds the directory. It has a meaning only on that host.
  std::string mount;
  // From the root of that mount: "" or "/a/b".
  std::string directory;
  // "" for a directory, "/name" for a file, and more where directories are missing.
  std::string rest;
  bool exists = false;
  // Whether the owner may make files in the directory.
  bool writable = false;
  // The path lies below /usr or the like, where each host has its own copy of what is installed.
  bool installed = false;
  // A file's size and time, or a directory's inode and time. Empty unless it exists.
  std::string stamp;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & mount & directory & rest & exists & writable & installed & stamp;
  }
};

// Any agent looks with the owner's rights, and answers with Seen. A disk that hangs delays that for as long.
struct Look {
  // Each concerns the directory of the one path.
  enum class Marker : std::uint8_t {
    none,
    put,     // the submit host makes an empty file of a random name there
    find,    // a node looks for that file
    remove,  // the submit host deletes it
  };

  std::uint64_t id = 0;
  std::string owner;
  std::vector<std::string> paths;
  Marker action = Marker::none;
  // The marker's name, to find or remove it.
  std::string marker;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & owner & paths & action & marker;
  }
};

struct Seen {
  std::uint64_t id = 0;
  // One for each path, unless there is trouble or the marker was to be removed.
  std::vector<Sighting> sightings;
  // The marker's name if it was made, found, or still there to be removed.
  std::string marker;
  // Why the host cannot tell, such as an I/O error.
  std::string problem;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & sightings & marker & problem;
  }
};

// What is transferred for a job that runs in place, because it lies outside the file systems that are shared.
struct Carried {
  bool executable = false;
  bool input = false;
  bool output = false;
  bool error = false;

  bool any() const { return executable || input || output || error; }
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & executable & input & output & error;
  }
};

}  // namespace gangway::wire
