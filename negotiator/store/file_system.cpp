#include "negotiator/store/file_system.hpp"

#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace gangway {

bool isOnNetworkFileSystem(const std::string& path) {
  // Several are not in the kernel's headers.
  constexpr auto types = std::to_array<std::uint32_t>({
      0x6969,      // NFS
      0xFF534D42,  // CIFS
      0xFE534D42,  // SMB 2
      0x0BD00BD0,  // Lustre
      0x47504653,  // GPFS
      0x19830326,  // BeeGFS
      0x00C36400,  // CephFS
      0xAAD7AAEA,  // PanFS
      0x5346414F,  // OpenAFS
      0x6B414653,  // the kernel's AFS
      0x01021997,  // 9P
      0x65735546,  // FUSE
  });
  struct statfs system{};
  return ::statfs(path.c_str(), &system) == 0 &&
         std::ranges::count(types, static_cast<std::uint32_t>(system.f_type)) > 0;
}

}  // namespace gangway
