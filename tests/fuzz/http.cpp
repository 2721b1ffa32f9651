// Any bytes are refused as HTTP, or are requests that the API answers without an internal error. The queue
// has no node and no submit host, so no job runs and no file of a job is touched.
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>

#include "core/os/files.hpp"
#include "core/transport/http_reader.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/store/sqlite_store.hpp"
#include "tests/fuzz/allocations.hpp"
#include "tests/fuzz/target.hpp"

namespace {

using namespace gangway;

struct ScratchHome : Home {
  ScratchHome() : Home{std::filesystem::temp_directory_path() / "gangway-fuzz-XXXXXX"} {
    require(::mkdtemp(root.data()) != nullptr, "there is a temporary directory");
    makeDirectories(negotiatorDirectory());
  }
  ScratchHome(const ScratchHome&) = delete;
  ~ScratchHome() { removeTree(root); }
};

struct Negotiator {
  Negotiator() {
    engine.connect({[](const AgentOrder&) {}, [](LinkId) {}});
    addRoutes(api);
  }

  void answer(HttpRequest request) {
    std::string path;
    try {
      path = Target::parse(request.target).path;
    } catch (const Error&) {
      // Ignored: the API must refuse it too.
    }
    // Some of an admin's routes write files.
    const bool asAdmin = path.starts_with("/v1/nodes") || path.starts_with("/v1/users");
    const Reply reply([this](const HttpResponse& response) {
      require(response.status != 500, "no request is an internal error");
      require(response.headers.contains("content-type") || nlohmann::json::accept(response.body),
              "an answer is JSON");
      loop.stop();
    });
    api.call(asAdmin ? "root" : "fuzzer", submitAgentName, std::move(request), reply);
    // A wait may rightly never end.
    Timer timeout(loop);
    timeout.after(std::chrono::milliseconds(path.ends_with("wait") ? 1 : 2000), [this] { loop.stop(); });
    loop.run();
    reply.cancel();
  }

  ScratchHome home;
  PoolConfig config;
  SqliteStore store{home.store()};
  Loop loop;
  Engine engine{loop, home, config, {store, store.load()}};
  Api api{engine, config};
};

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // Each input has a queue of its own, so that a failure can be repeated.
  std::optional<Negotiator> negotiator;
  for (std::string_view bytes(reinterpret_cast<const char*>(data), size); !bytes.empty();) {
    HttpReader<HttpRequest> reader;
    try {
      while (!reader.done()) {
        largestAllocation = 0;
        const std::size_t taken = bytes.empty() ? 0 : reader.read(bytes);
        require(largestAllocation <= 4096 + 4 * size, "memory follows the bytes that have arrived");
        if (taken == 0) return 0;
        require(taken <= bytes.size(), "the reader takes only what it was given");
        bytes.remove_prefix(taken);
      }
    } catch (const ApiError& refusal) {
      require(httpStatusOf(refusal.code) < 500, "a bad message is the client's fault");
      return 0;
    }
    if (!negotiator) negotiator.emplace();
    negotiator->answer(reader.take());
  }
  return 0;
}
