#include "agents/isolation/device_filter.hpp"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

#include <cstddef>
#include <cstring>

#include "core/os/files.hpp"
#include "core/text/error.hpp"

namespace gangway::isolation {
namespace {

// The context arrives in register 1, and the verdict leaves in register 0.
enum Register : std::uint8_t { verdict, context, deviceKind, deviceMajor, deviceMinor };

bpf_insn instruction(int code, Register target, std::size_t offset, std::uint32_t value,
                     Register source = verdict) {
  bpf_insn result{};
  result.code = static_cast<std::uint8_t>(code);
  result.dst_reg = target & 0xFU;
  result.src_reg = source & 0xFU;
  result.off = static_cast<std::int16_t>(offset);
  result.imm = static_cast<std::int32_t>(value);
  return result;
}

std::vector<bpf_insn> filterFor(const std::vector<Device>& denied) {
  std::vector<bpf_insn> program;
  const auto load = [&](Register target, std::size_t offset) {
    program.push_back(instruction(BPF_LDX | BPF_MEM | BPF_W, target, offset, 0, context));
  };
  const auto skipUnless = [&](Register which, std::uint32_t value, std::size_t count) {
    program.push_back(instruction(BPF_JMP | BPF_JNE, which, count, value));
  };
  const auto answer = [&](bool allowed) {
    program.push_back(instruction(BPF_ALU64 | BPF_MOV, verdict, 0, allowed ? 1 : 0));
    program.push_back(instruction(BPF_JMP | BPF_EXIT, verdict, 0, 0));
  };
  load(deviceKind, offsetof(bpf_cgroup_dev_ctx, access_type));
  // The upper half says whether it is to be read, written or made.
  program.push_back(instruction(BPF_ALU | BPF_AND, deviceKind, 0, 0xFFFF));
  load(deviceMajor, offsetof(bpf_cgroup_dev_ctx, major));
  load(deviceMinor, offsetof(bpf_cgroup_dev_ctx, minor));
  for (const Device& device : denied) {
    skipUnless(deviceKind, BPF_DEVCG_DEV_CHAR, 4);
    skipUnless(deviceMajor, device.majorNumber, 3);
    skipUnless(deviceMinor, device.minorNumber, 2);
    answer(false);
  }
  answer(true);
  return program;
}

}  // namespace

void denyDevices(const std::string& cgroup, const std::vector<Device>& denied) {
  const std::vector<bpf_insn> program = filterFor(denied);
  // The kernel refuses a request with any unused byte set.
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  request.insn_cnt = static_cast<std::uint32_t>(program.size());
  request.insns = reinterpret_cast<std::uintptr_t>(program.data());
  request.license = reinterpret_cast<std::uintptr_t>("");
  const Descriptor filter(static_cast<int>(::syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request)));
  if (!filter) throw systemError("cannot load the BPF program that guards the GPUs");

  const Descriptor target = openFile(cgroup, O_RDONLY | O_DIRECTORY);
  std::memset(&request, 0, sizeof request);
  request.target_fd = static_cast<std::uint32_t>(target.get());
  request.attach_bpf_fd = static_cast<std::uint32_t>(filter.get());
  request.attach_type = BPF_CGROUP_DEVICE;
  request.attach_flags = BPF_F_ALLOW_MULTI;
  if (::syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof request) != 0)
    throw systemError("cannot guard the GPUs in " + cgroup);
}

}  // namespace gangway::isolation
