#include "mpi/watch/elf_files.hpp"

#include <cxxabi.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <mutex>

#include "core/os/descriptor.hpp"
#include "core/text/strings.hpp"

namespace gangway::watch {
namespace {

constexpr std::size_t mostRememberedFunctions = 10'000;

thread_local int mappedFileGuards = 0;

void replaceLostPage(int signal, siginfo_t* cause, void* /*context*/) {
  const auto size = static_cast<std::uintptr_t>(::getpagesize());
  char* page = static_cast<char*>(cause->si_addr) - reinterpret_cast<std::uintptr_t>(cause->si_addr) % size;
  if (mappedFileGuards > 0 &&
      ::mmap(page, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page)
    return;
  std::signal(signal, SIG_DFL);
  ::raise(signal);
}

bool namesMpiInit(std::string_view symbol) {
  return symbol == "MPI_Init" || symbol == "MPI_Init_thread" || symbol == "mpi_init_" ||
         symbol == "mpi_init_thread_" || symbol == "mpi_init_f08_" || symbol == "mpi_init_thread_f08_";
}

MpiLinkage scanForMpi(Elf* file) {
  for (Elf_Scn* section = nullptr; (section = ::elf_nextscn(file, section)) != nullptr;) {
    GElf_Shdr header{};
    if (::gelf_getshdr(section, &header) == nullptr) continue;
    if (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB) continue;
    Elf_Data* symbols = ::elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int at = 0; ::gelf_getsym(symbols, at, &symbol) != nullptr; ++at) {
      const char* name = ::elf_strptr(file, header.sh_link, symbol.st_name);
      if (name != nullptr && namesMpiInit(name))
        return symbol.st_shndx == SHN_UNDEF ? MpiLinkage::imported : MpiLinkage::builtIn;
    }
  }
  return MpiLinkage::none;
}

// Drops what is between <> and (), and a template's return type.
std::string withoutParameters(const std::string& demangled) {
  std::string name;
  int depth = 0;
  for (const char c : replaceAll(demangled, "(anonymous namespace)::", "")) {
    if (depth == 0 && name.ends_with("operator")) return name;
    if (c == '<' || c == '(' || c == '[') ++depth;
    if (depth == 0) name += c;
    if ((c == '>' || c == ')' || c == ']') && depth > 0) --depth;
  }
  name = trim(replaceAll(name, " const", ""));
  return name.substr(name.rfind(' ') + 1);
}

}  // namespace

MappedFileGuard::MappedFileGuard() {
  static std::once_flag installed;
  std::call_once(installed, [] {
    struct sigaction action{};
    action.sa_sigaction = replaceLostPage;
    action.sa_flags = SA_SIGINFO;
    ::sigaction(SIGBUS, &action, nullptr);
    ::elf_version(EV_CURRENT);
  });
  ++mappedFileGuards;
}

MappedFileGuard::~MappedFileGuard() {
  --mappedFileGuards;
}

Elf* ElfFiles::open(const std::string& path) {
  struct stat facts{};
  // A process also maps devices, which are not to be opened.
  if (::stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return nullptr;
  const auto [entry, isNew] = files_.try_emplace({facts.st_dev, facts.st_ino, facts.st_mtime});
  if (!isNew) return entry->second.get();
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::unique_ptr<Elf, End> elf(::elf_begin(file.get(), ELF_C_READ_MMAP, nullptr));
  if (::elf_kind(elf.get()) == ELF_K_ELF && ::elf_cntl(elf.get(), ELF_C_FDREAD) == 0)
    entry->second = std::move(elf);
  return entry->second.get();
}

MpiLinkage ElfFiles::linkageOf(const std::string& path) {
  Elf* file = open(path);
  if (file == nullptr) return MpiLinkage::none;
  const auto [entry, isNew] = linkages_.try_emplace(file);
  if (isNew) entry->second = scanForMpi(file);
  return entry->second;
}

std::string ElfFiles::functionAt(Dwfl_Module* module, std::uint64_t address) {
  Dwarf_Addr bias = 0;
  const Elf* file = ::dwfl_module_getelf(module, &bias);
  if (file == nullptr) return "";
  const std::uint64_t offset = address - bias;
  const auto known = functions_.upper_bound({file, offset});
  if (known != functions_.end() && known->first.first == file && known->second.begin <= offset)
    return known->second.name;

  GElf_Off within = 0;
  GElf_Sym symbol{};
  const char* name = ::dwfl_module_addrinfo(module, address, &within, &symbol, nullptr, nullptr, nullptr);
  // In a stripped file, libdw offers the nearest symbol before the address.
  const bool covers = name != nullptr && within < symbol.st_size;
  Function function = covers ? Function{offset - within, plainName(name)} : Function{offset, ""};
  if (functions_.size() >= mostRememberedFunctions) functions_.clear();
  // One that was read from a process's memory goes with that process.
  if (std::ranges::any_of(files_, [&](const auto& entry) { return entry.second.get() == file; }))
    functions_[{file, function.begin + (covers ? symbol.st_size : 1)}] = function;
  return function.name;
}

std::string plainName(const std::string& symbol) {
  // A compiler adds such as ".part.0" and "._omp_fn.1", and a linker "@GLIBC_2.34".
  std::string bare = symbol.substr(0, symbol.find_first_of(".@", 1));
  if (bare.starts_with("__") && bare.find("_MOD_") != std::string::npos)
    return replaceAll(bare.substr(2), "_MOD_", "::");
  if (!bare.starts_with("_Z")) return bare;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(bare.c_str(), nullptr, nullptr, nullptr), std::free);
  return demangled ? withoutParameters(demangled.get()) : bare;
}

}  // namespace gangway::watch
