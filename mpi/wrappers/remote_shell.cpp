#include "mpi/wrappers/remote_shell.hpp"

#include <poll.h>

#include <array>
#include <optional>

#include "core/os/files.hpp"
#include "core/process/provided_variables.hpp"
#include "core/text/strings.hpp"
#include "core/transport/frames.hpp"
#include "core/transport/socket.hpp"
#include "mpi/link/fields.hpp"
#include "mpi/link/shell_packets.hpp"

namespace gangway::mpi {
namespace {

// Open MPI would give the thread counts that a script exports to the ranks of its own node only.
std::vector<std::string> variablesToPassOn() {
  Environment own;
  own.set(providedRecord, ownVariable(providedRecord));
  for (const char* name : threadVariables) {
    if (const std::string value = ownVariable(name); !value.empty()) own.set(name, value);
  }
  for (const std::string& name : providedNames(own)) own.erase(name);
  return own.entries();
}

class Session {
 public:
  Session(const std::string& gangSocket, const ShellRequest& request) : socket_(connectTo(gangSocket)) {
    if (!socket_) throw systemError("cannot reach the gang at " + gangSocket);
    send(ShellPacket::run, fields(request.host, request.command, fieldsOfEach(variablesToPassOn())));
    inputOpen_ = request.readsInput;
    if (!inputOpen_) send(ShellPacket::input);
  }

  int run() {
    while (!status_) {
      std::array<pollfd, 2> interests{
          {{socket_.get(), POLLIN}, {inputOpen_ && inputWanted_ ? STDIN_FILENO : -1, POLLIN}}};
      if (::poll(interests.data(), interests.size(), -1) < 0) continue;
      if (interests[1].revents != 0) passInput();
      if (interests[0].revents != 0) receive();
    }
    return *status_;
  }

 private:
  static std::string readPiece(int fd) {
    std::string piece(shellPieceBytes, '\0');
    piece.resize(static_cast<std::size_t>(std::max<ssize_t>(::read(fd, piece.data(), piece.size()), 0)));
    return piece;
  }

  void send(ShellPacket kind, std::string_view text = {}) {
    if (!writeAll(socket_.get(), frame(fields(kind, text)))) throw systemError("the gang has ended");
  }

  void passInput() {
    const std::string piece = readPiece(STDIN_FILENO);
    send(ShellPacket::input, piece);
    inputOpen_ = !piece.empty();
    inputWanted_ = false;
  }

  void receive() {
    if (!received_.addFrom(socket_.get())) throw Error("the gang has ended");
    while (const auto packet = received_.next(maxShellPacketBytes)) handle(FieldReader(*packet));
  }

  void handle(FieldReader packet) {
    const auto kind = packet.number<ShellPacket>();
    const std::string_view text = packet.text();
    if (kind == ShellPacket::refusal) throw Error(std::string(text));
    if (kind == ShellPacket::exit) status_ = static_cast<int>(parseInteger(text).value_or(255));
    if (kind == ShellPacket::inputTaken) inputWanted_ = true;
    if (kind != ShellPacket::output && kind != ShellPacket::error) return;
    const bool output = kind == ShellPacket::output;
    if (!writeAll(output ? STDOUT_FILENO : STDERR_FILENO, text))
      throw systemError("cannot pass on the output");
    send(output ? ShellPacket::outputTaken : ShellPacket::errorTaken);
  }

  Descriptor socket_;
  FrameReader received_;
  bool inputOpen_ = true;
  bool inputWanted_ = true;
  std::optional<int> status_;
};

}  // namespace

ShellRequest ShellRequest::parse(const std::vector<std::string>& words) {
  ShellRequest request;
  auto word = words.begin();
  const auto skipOptions = [&] {
    for (; word != words.end() && word->starts_with('-'); ++word) {
      if (*word == "-n") request.readsInput = false;
      const bool takesValue =
          word->size() == 2 && std::string_view("lopiF").find(word->back()) != std::string_view::npos;
      if (takesValue && word + 1 != words.end()) ++word;
    }
  };
  skipOptions();
  if (word != words.end()) request.host = *word++;
  skipOptions();
  if (word == words.end()) throw Error("usage: gangway-rsh [-n] NODE-OR-SLOT COMMAND...");
  request.command = join({word, words.end()}, " ");
  return request;
}

int runRemoteShell(const std::string& gangSocket, const ShellRequest& request) {
  return Session(gangSocket, request).run();
}

}  // namespace gangway::mpi
