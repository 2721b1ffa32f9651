// The programs and libraries of a job's processes, each mapped once, and the names of their functions.
#pragma once

#include <elfutils/libdwfl.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "mpi/watch/unwinder.hpp"

namespace gangway::watch {

// While one lives, its thread reads zeros from a mapped file that has been cut short or replaced on a network
// drive. Without it, rebuilding a program would end the job shell of a job that runs it.
class MappedFileGuard {
 public:
  MappedFileGuard();
  MappedFileGuard(const MappedFileGuard&) = delete;
  ~MappedFileGuard();
};

class ElfFiles {
 public:
  // Null unless it is an ELF file. It lives as long as this does.
  Elf* open(const std::string& path);
  MpiLinkage linkageOf(const std::string& path);
  // Empty if no symbol covers the address.
  std::string functionAt(Dwfl_Module* module, std::uint64_t address);

 private:
  struct Function {
    std::uint64_t begin = 0;
    std::string name;
  };
  struct End {
    void operator()(Elf* file) const { ::elf_end(file); }
  };

  // By device, inode and time of change.
  std::map<std::tuple<dev_t, ino_t, time_t>, std::unique_ptr<Elf, End>> files_;
  std::map<const Elf*, MpiLinkage> linkages_;
  // By file, and the offset at which each ends.
  std::map<std::pair<const Elf*, std::uint64_t>, Function> functions_;
};

// "ns::Mesh::read" for a C++ symbol, "solver::step" for a Fortran module's, and any other as it is.
std::string plainName(const std::string& symbol);

}  // namespace gangway::watch
