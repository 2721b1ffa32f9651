// Reclaiming space, against pretend members whose defragmentation lasts until the test ends it.
#include "negotiator/etcd/housekeeper.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <list>

#include "core/transport/network.hpp"
#include "tests/negotiator/store/etcd_server.hpp"
#include "tests/negotiator/store/sample_jobs.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;

// As etcd does, it takes connections while it defragments, and answers nothing.
class PretendMember {
 public:
  PretendMember(const std::string& socket, const std::string& pem, std::atomic<bool>& turnOffered)
      : listening_(listenOn(socket)),
        context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free),
        turnOffered_(turnOffered) {
    std::signal(SIGPIPE, SIG_IGN);
    SSL_CTX_use_certificate_file(context_.get(), pem.c_str(), SSL_FILETYPE_PEM);
    SSL_CTX_use_PrivateKey_file(context_.get(), pem.c_str(), SSL_FILETYPE_PEM);
    acceptor_ = std::jthread([this](const std::stop_token& stop) {
      std::list<std::jthread> callers;
      while (!stop.stop_requested()) {
        if (!awaitReady(listening_.get(), POLLIN, 10ms)) continue;
        callers.emplace_back(
            [this, caller = ::accept(listening_.get(), nullptr, nullptr)] { serve(Descriptor(caller)); });
      }
    });
  }
  PretendMember(const PretendMember&) = delete;
  ~PretendMember() { busy = false; }

  std::atomic<bool> busy = false;
  std::atomic<int> defragmentations = 0;

 private:
  void serve(const Descriptor& socket) {
    const std::unique_ptr<SSL, decltype(&SSL_free)> ssl(SSL_new(context_.get()), SSL_free);
    SSL_set_fd(ssl.get(), socket.get());
    if (SSL_accept(ssl.get()) != 1) return;
    std::array<char, 4096> buffer;
    for (int size = 0; (size = SSL_read(ssl.get(), buffer.data(), buffer.size())) > 0;) {
      const std::string request(buffer.data(), static_cast<std::size_t>(size));
      const auto has = [&](const char* text) { return request.find(text) != std::string::npos; };
      if (has("/defragment")) {
        busy = true;
        ++defragmentations;
      }
      while (busy) std::this_thread::sleep_for(1ms);
      const bool held = !has("request_delete_range") || turnOffered_.exchange(false);
      const std::string body = std::string(R"({"header":{"revision":"1"},"succeeded":)") +
                               (held ? "true" : "false") +
                               R"(,"responses":[{"response_range":{"kvs":[{"create_revision":"1"}]}}]})";
      const std::string answer =
          "HTTP/1.1 200 OK\r\ncontent-length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
      SSL_write(ssl.get(), answer.data(), static_cast<int>(answer.size()));
    }
  }

  Descriptor listening_;
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_;
  std::atomic<bool>& turnOffered_;
  std::jthread acceptor_;
};

using Housekeeping = SampleJobs;

TEST_F(Housekeeping, AsksOneMemberAtATimeAlsoIfTwoNegotiatorsTry) {
  const LocalEtcd local(Home{directory});
  makeDirectories(local.directory);
  etcd::makeCertificates(local);
  EtcdConfig config = local.config();
  config.compact = true;
  std::atomic<bool> turnOffered = true;
  std::list<PretendMember> members;
  for (const std::string& socket : config.endpoints)
    members.emplace_back(socket, config.certificate, turnOffered);
  const auto asked = [&] {
    int sum = 0;
    for (const PretendMember& member : members) sum += member.defragmentations;
    return sum;
  };

  etcd::Housekeeper first(config, 200ms);
  etcd::Housekeeper second(config, 200ms);
  int expected = 0;
  for (PretendMember& member : members) {
    eventually([&] { return first.reclaim(), second.reclaim(), member.busy.load(); });
    first.reclaim();
    second.reclaim();
    EXPECT_EQ(asked(), ++expected);
    member.busy = false;
  }
}

}  // namespace
}  // namespace gangway
