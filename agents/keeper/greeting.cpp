#include "agents/keeper/greeting.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "mpi/link/fields.hpp"

namespace gangway::keeper {

std::string Greeting::encode() const {
  return mpi::fields(version, spawnVersion, pid, attempts, build);
}

Greeting Greeting::decode(std::string_view frame) {
  mpi::FieldReader reader(frame);
  return {reader.number<std::uint32_t>(), reader.number<std::uint32_t>(), reader.number<pid_t>(),
          reader.number(), std::string(reader.text())};
}

std::string fingerprintOf(const std::string& program) {
  struct stat file{};
  if (::stat(program.c_str(), &file) != 0) return "";
  return fmt::format("{} {} {} {}.{}", file.st_dev, file.st_ino, file.st_size, file.st_mtim.tv_sec,
                     file.st_mtim.tv_nsec);
}

std::string buildOf(const std::string& program, bool cgroups) {
  return fingerprintOf(program) + (cgroups ? " with cgroups" : "");
}

}  // namespace gangway::keeper
