#include "negotiator/etcd/client.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/overloaded.hpp"
#include "core/text/strings.hpp"
#include "core/tls/tls_connection.hpp"
#include "core/transport/http_reader.hpp"
#include "core/transport/network.hpp"

namespace gangway::etcd {
namespace {

using nlohmann::json;

// gRPC's codes.
constexpr int notFound = 5;
constexpr int outOfRange = 11;
constexpr int unavailable = 14;

std::string toBase64(std::string_view bytes) {
  // OpenSSL ends it with a NUL.
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  text.pop_back();
  return text;
}

std::string fromBase64(const std::string& text) {
  std::string bytes(text.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  if (size < 0) throw Error("etcd sent a value that is not base64");
  bytes.resize(static_cast<std::size_t>(size - (text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0)));
  return bytes;
}

// The gateway writes 64-bit numbers as strings, and leaves out those that are 0.
std::int64_t numberIn(const json& object, const char* field) {
  return parseInteger(object.value(field, "0")).value_or(0);
}

json rangeJson(const std::string& key, const std::string& end) {
  return {{"key", toBase64(key)}, {"range_end", toBase64(end)}};
}

json operationsJson(const std::vector<Operation>& operations) {
  json list = json::array();
  for (const Operation& operation : operations) {
    json& request = list.emplace_back();
    std::visit(Overloaded{[&](const Get& get) {
                            json& range = request["request_range"] = rangeJson(get.key, get.end);
                            range["limit"] = get.limit;
                            range["keys_only"] = get.keysOnly;
                          },
                          [&](const Put& put) {
                            request["request_put"] = {{"key", toBase64(put.key)},
                                                      {"value", toBase64(put.value)},
                                                      {"lease", static_cast<std::int64_t>(put.lease)}};
                          },
                          [&](const Erase& erase) {
                            request["request_delete_range"] = rangeJson(erase.key, erase.end);
                          }},
               operation);
  }
  return list;
}

json conditionJson(const Condition& condition) {
  const std::string key = toBase64(condition.key);
  if (const auto* value = std::get_if<std::string>(&condition.expected)) {
    return {{"key", key}, {"target", "VALUE"}, {"value", toBase64(*value)}};
  }
  return {{"key", key}, {"target", "CREATE"}, {"create_revision", std::get<Revision>(condition.expected)}};
}

// gRPC's code, which etcd also gives when it has too many requests.
constexpr int resourceExhausted = 8;
constexpr std::string_view alarmPath = "maintenance/alarm";

json leaseJson(LeaseId lease) {
  return {{"ID", static_cast<std::int64_t>(lease)}};
}

}  // namespace

struct Client::Gateway {
  Gateway(const EtcdConfig& config, Duration itsTimeout)
      : files(config),
        endpoints(config.endpoints),
        credentials(config.authority, config.certificate, config.key),
        timeout(itsTimeout) {}

  // An answer with the code `harmless` gives an empty object.
  json call(std::string_view path, const json& request, int harmless = 0) {
    const std::string body = request.dump();
    std::vector<std::string> problems(endpoints.size());
    // Whether the member runs, and it or this host is set up wrongly.
    std::vector<bool> mismatched(endpoints.size());
    // A connection that has lain idle may have been closed, so its member gets a second chance, last.
    for (std::size_t tries = endpoints.size() + (connection ? 1 : 0); tries > 0; --tries) {
      try {
        return ask(path, body, harmless);
      } catch (const Full&) {
        throw;
      } catch (const std::exception& failure) {
        const std::string problem = failure.what();
        const std::string& address = endpoints[current];
        problems[current] =
            problem.find(address) != std::string::npos ? problem : fmt::format("{}: {}", address, problem);
        mismatched[current] = dynamic_cast<const Rejection*>(&failure) != nullptr;
        turnTo((current + 1) % endpoints.size());
      }
    }
    if (std::ranges::count(mismatched, true) > 0) throw Error("etcd cannot be used: " + join(problems, "; "));
    throw Error(fmt::format("etcd does not answer ({}); more than half of its members must run",
                            join(problems, "; ")));
  }

  void turnTo(std::size_t member) {
    connection.reset();
    socket.close();
    current = member;
  }

  // In the middle of a rotation, the key may not be the certificate's yet.
  void rereadCredentials() {
    try {
      credentials = ServiceCredentials(files.authority, files.certificate, files.key);
      filesProblem.clear();
    } catch (const Error& failure) {
      if (std::exchange(filesProblem, failure.what()) != failure.what())
        logWarning("going on with the earlier certificates for etcd: {}", filesProblem);
    }
  }

  json ask(std::string_view path, const std::string& body, int harmless = 0) {
    const HttpResponse response = exchange(path, body);
    json answer = json::parse(response.body, nullptr, false);
    if (response.status == 404 && !answer.is_object()) {
      throw Rejection(
          "it has no JSON gateway; run it with --enable-grpc-gateway, which a --config-file turns off unless "
          "it "
          "says so, and name its --listen-client-http-urls if it has any");
    }
    if (!answer.is_object())
      throw Error(fmt::format("status {}: {:.200}", response.status, trim(response.body)));
    if (response.status == 200 && !answer.contains("error")) return answer;
    if (harmless != 0 && answer.value("code", 0) == harmless) return json::object();
    if (answer.value("code", 0) == resourceExhausted && path != alarmPath && lacksSpace()) {
      throw Full(
          "etcd has reached its quota; if this lasts, raise its --quota-backend-bytes and [etcd] quota");
    }
    const std::string message = answer.value("message", response.body);
    // The gateway calls its own member with that member's certificate. What etcd itself says is marked.
    if (answer.value("code", 0) == unavailable && !memberServesClients &&
        !message.starts_with("etcdserver:")) {
      throw Rejection(
          "its certificate is for servers only, and its JSON gateway needs that as a client's; issue it with "
          "extendedKeyUsage = serverAuth, clientAuth");
    }
    throw Error(message);
  }

  // A member raises this alarm before it refuses a write for its quota.
  bool lacksSpace() {
    json raised = ask(alarmPath, json{{"action", "GET"}}.dump());
    const json& alarms = raised["alarms"];
    return std::any_of(alarms.begin(), alarms.end(),
                       [](const json& alarm) { return alarm.value("alarm", "") == "NOSPACE"; });
  }

  void dialMember() { socket = dial(endpoints[current], timeout); }

  void connect() {
    const std::string& address = endpoints[current];
    const std::string host = isSocketPath(address) ? "localhost" : HostPort::parse(address).host;
    if (!socket) dialMember();
    rereadCredentials();
    connection.emplace(socket.get(), Session::callingService(credentials, host), timeout);
    memberServesClients = connection->peerCertificate().value().servesClients();
  }

  HttpResponse exchange(std::string_view path, const std::string& body) {
    const std::string& address = endpoints[current];
    if (!connection) connect();
    connection->send(fmt::format("POST /v3/{} HTTP/1.1\r\nhost: {}\r\ncontent-length: {}\r\n\r\n{}", path,
                                 isSocketPath(address) ? "localhost" : address, body.size(), body));
    HttpReader<HttpResponse> reader;
    std::string unread;
    while (!reader.done()) {
      if (const std::size_t taken = unread.empty() ? 0 : reader.read(unread); taken > 0) {
        unread.erase(0, taken);
        continue;
      }
      const std::string more = connection->receive();
      if (more.empty()) throw Error("it closed the connection");
      unread += more;
    }
    if (!reader.keepsAlive()) turnTo(current);
    return reader.take();
  }

  EtcdConfig files;
  std::vector<std::string> endpoints;
  ServiceCredentials credentials;
  std::string filesProblem;
  Duration timeout;
  std::size_t current = 0;
  Descriptor socket;
  std::optional<TlsConnection> connection;
  bool memberServesClients = true;
};

Client::Client(const EtcdConfig& config, Duration timeout)
    : gateway_(std::make_unique<Gateway>(config, timeout)) {}

Client::~Client() = default;

Result Client::transact(const Transaction& transaction) {
  json request;
  request["compare"] = json::array();
  for (const Condition& condition : transaction.conditions)
    request["compare"].push_back(conditionJson(condition));
  request["success"] = operationsJson(transaction.then);
  request["failure"] = operationsJson(transaction.otherwise);
  json answer = gateway_->call("kv/txn", request);

  Result result{answer.value("succeeded", false), numberIn(answer.at("header"), "revision")};
  for (json& response : answer["responses"]) {
    std::vector<Entry>& entries = result.entries.emplace_back();
    for (const json& entry : response["response_range"]["kvs"]) {
      entries.push_back({fromBase64(entry.value("key", "")), fromBase64(entry.value("value", "")),
                         numberIn(entry, "create_revision"), LeaseId{numberIn(entry, "lease")}});
    }
  }
  return result;
}

LeaseId Client::grant(std::chrono::seconds life) {
  return LeaseId{numberIn(gateway_->call("lease/grant", {{"TTL", life.count()}}), "ID")};
}

bool Client::keepAlive(LeaseId lease) {
  return numberIn(gateway_->call("lease/keepalive", leaseJson(lease)).at("result"), "TTL") > 0;
}

void Client::revoke(LeaseId lease) {
  gateway_->call("lease/revoke", leaseJson(lease), notFound);
}

void Client::compact(Revision revision) {
  gateway_->call("kv/compaction", {{"revision", revision}, {"physical", true}}, outOfRange);
}

Client::Space Client::space() {
  const json status = gateway_->call("maintenance/status", json::object());
  return {numberIn(status, "dbSizeInUse"),
          status.value("errors", json()).dump().find("NOSPACE") != std::string::npos};
}

bool Client::defragment(std::size_t member) {
  gateway_->turnTo(member);
  try {
    gateway_->ask("maintenance/defragment", "{}");
    return true;
  } catch (const Error&) {
    gateway_->turnTo(member);
    return false;
  }
}

bool Client::isBusy(std::size_t member) {
  gateway_->turnTo(member);
  std::optional<Duration> asked;
  try {
    gateway_->dialMember();
    asked = timeSinceBoot();
    // A serializable read needs no other member.
    gateway_->ask("kv/range", json{{"key", toBase64("/")}, {"serializable", true}}.dump());
    return false;
  } catch (const Error&) {
    gateway_->turnTo(member);
    return asked && timeSinceBoot() - *asked >= gateway_->timeout / 2;
  }
}

void Client::liftSpaceAlarm() {
  json raised = gateway_->call(alarmPath, {{"action", "GET"}});
  for (json& alarm : raised["alarms"]) {
    if (alarm.value("alarm", "") != "NOSPACE") continue;
    alarm["action"] = "DEACTIVATE";
    gateway_->call(alarmPath, alarm);
  }
}

}  // namespace gangway::etcd
