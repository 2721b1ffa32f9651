#include "mpi/watch/unwinder.hpp"

#include <fmt/core.h>

#include <cstring>
#include <map>

#include "core/os/system.hpp"
#include "mpi/watch/elf_files.hpp"

namespace gangway::watch {
namespace {

constexpr std::size_t mostFrames = 256;
// After this, a process may have other libraries at the same addresses.
constexpr Duration mapLife{2'000};

std::string baseName(std::string_view path) {
  path = path.substr(path.rfind('/') + 1);
  return std::string(path.substr(0, path.find(" (deleted)")));
}

template <class Number>
std::optional<Number> numberAt(pid_t process, std::uint64_t address) {
  const std::string bytes = readMemory(process, address, sizeof(Number));
  if (bytes.size() != sizeof(Number)) return std::nullopt;
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

// One process as libdw knows it. The callbacks get it as their argument.
class Image {
 public:
  Image(ElfFiles& files, pid_t process)
      : files_(files), process_(process), program_(procLink(process, "exe")), dwfl_(::dwfl_begin(&finders)) {
    readMap();
    ::dwfl_attach_state(dwfl_, files.open(fmt::format("/proc/{}/exe", process)), process, &readers, this);
  }
  Image(const Image&) = delete;
  ~Image() { ::dwfl_end(dwfl_); }

  bool outdated() const { return procLink(process_, "exe") != program_; }
  Dwfl_Module* moduleAt(std::uint64_t address) const {
    Dwfl_Module* module = ::dwfl_addrmodule(dwfl_, address);
    Dwarf_Addr end = 0;
    ::dwfl_module_info(module, nullptr, nullptr, &end, nullptr, nullptr, nullptr, nullptr);
    return address < end ? module : nullptr;
  }

  Stack unwind(const Snapshot& snapshot) {
    snapshot_ = &snapshot;
    const bool aged = timeSinceBoot() - mapRead_ > mapLife;
    if (aged) readMap();
    Stack stack = walk();
    if (stack.complete || aged || !snapshot.allRegisters) return stack;
    readMap();
    return walk();
  }

 private:
  void readMap() {
    mapRead_ = timeSinceBoot();
    ::dwfl_report_begin(dwfl_);
    ::dwfl_linux_proc_report(dwfl_, process_);
    ::dwfl_report_end(dwfl_, nullptr, nullptr);
    const auto introduce = [](Dwfl_Module*, void** data, const char*, Dwarf_Addr, void* self) {
      *data = self;
      return int{DWARF_CB_OK};
    };
    ::dwfl_getmodules(dwfl_, introduce, this, 0);
  }

  Stack walk() {
    Stack stack;
    const int result = ::dwfl_getthread_frames(dwfl_, snapshot_->thread, noteFrame, &stack.frames);
    for (Frame& frame : stack.frames) {
      Dwarf_Addr start = 0;
      const char* name = ::dwfl_module_info(moduleAt(frame.address), nullptr, &start, nullptr, nullptr,
                                            nullptr, nullptr, nullptr);
      frame.module = name != nullptr ? baseName(name) : "";
      frame.offset = frame.address - start;
    }
    // libdw also ends without an error where it lacks a register. A thread begins in the C library.
    const auto inLibc = [&](std::size_t fromEnd) {
      return stack.frames.size() > fromEnd &&
             stack.frames[stack.frames.size() - 1 - fromEnd].module.starts_with("libc.so");
    };
    stack.complete =
        result == 0 && (snapshot_->allRegisters || (stack.frames.size() > 3 && inLibc(1) && inLibc(2)));
    return stack;
  }

  static int noteFrame(Dwfl_Frame* found, void* list) {
    auto& frames = *static_cast<std::vector<Frame>*>(list);
    Dwarf_Addr address = 0;
    bool interrupted = false;
    if (!::dwfl_frame_pc(found, &address, &interrupted)) return DWARF_CB_ABORT;
    const auto value = [found](unsigned number) {
      Dwarf_Word word = 0;
      return ::dwfl_frame_reg(found, number, &word) == 0 ? word : 0;
    };
    Frame& frame =
        frames.emplace_back(Frame{address - (interrupted ? 0 : 1), value(Snapshot::stackRegister)});
    for (const unsigned preserved : {3U, 6U, 12U, 13U, 14U, 15U})
      frame.registers = frame.registers * 0x100000001b3 + value(preserved);
    return frames.size() < mostFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
  }

  // Through the process's own root, which a container changes.
  static int findFile(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base, char** path,
                      Elf** elf) {
    const Image& self = *static_cast<Image*>(*data);
    Elf* shared =
        self.files_.open(name == self.program_ ? fmt::format("/proc/{}/exe", self.process_)
                                               : fmt::format("/proc/{}/root{}", self.process_, name));
    // The vDSO, and a library that has been deleted, are read from the process's memory.
    if (shared == nullptr) return ::dwfl_linux_proc_find_elf(module, data, name, base, path, elf);
    *elf = ::elf_begin(-1, ELF_C_READ_MMAP, shared);
    return -1;
  }

  static bool readWord(Dwfl* /*dwfl*/, Dwarf_Addr address, Dwarf_Word* word, void* image) {
    const Snapshot& snapshot = *static_cast<Image*>(image)->snapshot_;
    const std::uint64_t offset = address - snapshot.registers[Snapshot::stackRegister];
    if (offset < snapshot.stack.size() && offset + sizeof *word <= snapshot.stack.size()) {
      std::memcpy(word, snapshot.stack.data() + offset, sizeof *word);
      return true;
    }
    const auto live = numberAt<Dwarf_Word>(snapshot.process, address);
    *word = live.value_or(0);
    return live.has_value();
  }

  static bool setRegisters(Dwfl_Thread* thread, void* image) {
    const Snapshot& snapshot = *static_cast<Image*>(image)->snapshot_;
    const auto set = [&](std::size_t first, std::size_t count) {
      return ::dwfl_thread_state_registers(thread, static_cast<int>(first), static_cast<unsigned>(count),
                                           &snapshot.registers.at(first));
    };
    if (snapshot.allRegisters) return set(0, snapshot.registers.size());
    return set(Snapshot::stackRegister, 1) && set(Snapshot::codeRegister, 1);
  }

  // Separate files of debugging information are not looked for: they are large, and may be on a server.
  static inline const Dwfl_Callbacks finders{
      .find_elf = findFile,
      .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word,
                           char**) { return -1; }};
  static inline const Dwfl_Thread_Callbacks readers{
      .next_thread = [](Dwfl*, void*, void**) { return pid_t{0}; },
      .get_thread =
          [](Dwfl*, pid_t, void* image, void** argument) {
            *argument = image;
            return true;
          },
      .memory_read = readWord,
      .set_initial_registers = setRegisters};

  ElfFiles& files_;
  pid_t process_;
  std::string program_;
  Dwfl* dwfl_;
  Duration mapRead_{};
  const Snapshot* snapshot_ = nullptr;
};

// Where a call through the table of imported functions leads. `after` is the address of the next instruction.
std::optional<std::uint64_t> importedTarget(pid_t process, std::uint64_t after) {
  const auto relative = [process](std::uint64_t next) {
    return next + static_cast<std::uint64_t>(numberAt<std::int32_t>(process, next - 4).value_or(0));
  };
  const std::string call = readMemory(process, after - 6, 2);
  // call *ENTRY(%rip)
  if (call == "\xff\x15") return numberAt<std::uint64_t>(process, relative(after));
  if (!call.ends_with('\xe8')) return std::nullopt;
  // call STUB, whose jmp *ENTRY(%rip) may follow an endbr64 and a prefix.
  const std::uint64_t stub = relative(after);
  const std::size_t jump = readMemory(process, stub, 7).find("\xff\x25");
  if (jump == std::string::npos) return std::nullopt;
  return numberAt<std::uint64_t>(process, relative(stub + jump + 6));
}

}  // namespace

struct Unwinder::State {
  ElfFiles files;
  std::map<pid_t, Image> images;

  Image& imageOf(pid_t process) { return images.try_emplace(process, files, process).first->second; }
  std::string functionAt(pid_t process, std::uint64_t address) {
    Dwfl_Module* module = imageOf(process).moduleAt(address);
    return module != nullptr ? files.functionAt(module, address) : "";
  }
};

Unwinder::Unwinder() : state_(std::make_unique<State>()) {}

Unwinder::~Unwinder() = default;

Stack Unwinder::unwind(const Snapshot& snapshot, bool withNames) {
  const MappedFileGuard guard;
  const pid_t process = snapshot.process;
  if (state_->imageOf(process).outdated()) state_->images.erase(process);
  Stack stack = state_->imageOf(process).unwind(snapshot);
  if (!withNames) return stack;
  for (Frame& frame : stack.frames) frame.function = state_->functionAt(process, frame.address);
  return stack;
}

std::string Unwinder::calleeOf(pid_t process, const Frame& caller) {
  const MappedFileGuard guard;
  const auto target = importedTarget(process, caller.address + 1);
  return target ? state_->functionAt(process, *target) : "";
}

std::string Unwinder::sourceOf(pid_t process, const Frame& frame) {
  const MappedFileGuard guard;
  Dwfl_Module* module = state_->imageOf(process).moduleAt(frame.address);
  int number = 0;
  const char* file =
      ::dwfl_lineinfo(module != nullptr ? ::dwfl_module_getsrc(module, frame.address) : nullptr, nullptr,
                      &number, nullptr, nullptr, nullptr);
  return file != nullptr && number > 0 ? fmt::format("{}:{}", baseName(file), number) : "";
}

MpiLinkage Unwinder::linkageOf(const std::string& program) {
  const MappedFileGuard guard;
  return state_->files.linkageOf(program);
}

void Unwinder::forgetAllBut(const std::set<pid_t>& processes) {
  std::erase_if(state_->images, [&](const auto& entry) { return !processes.contains(entry.first); });
}

}  // namespace gangway::watch
