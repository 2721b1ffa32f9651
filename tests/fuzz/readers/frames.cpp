// An input is a run of frames, as a job's processes and clients can send them to a job shell, an agent or a
// keeper. Each goes to every decoder, and all go to one end of a stream.
#include "core/transport/frames.hpp"

#include "agents/chirp/request.hpp"
#include "agents/keeper/greeting.hpp"
#include "agents/keeper/messages.hpp"
#include "core/inspection/views.hpp"
#include "core/steps/frames.hpp"
#include "core/stream/endpoint.hpp"
#include "core/stream/file_piece.hpp"
#include "core/stream/request.hpp"
#include "core/transport/job_call.hpp"
#include "mpi/fabric/node_traits.hpp"
#include "mpi/link/orders.hpp"
#include "mpi/link/rank_request.hpp"
#include "mpi/link/reports.hpp"
#include "mpi/steps/messages.hpp"
#include "tests/fuzz/allocations.hpp"
#include "tests/fuzz/readers/readers.hpp"

namespace gangway::fuzz {
namespace {

template <class Decode, class Encode>
void sendAgain(std::string_view payload, const Decode& decode, const Encode& encode) {
  std::string again;
  if (accepts([&] { again = encode(decode(payload)); }))
    require(encode(decode(again)) == again, "a message survives being sent again");
}

template <class... Message>
void sendAgainAs(std::string_view payload) {
  (sendAgain(payload, Message::decode, [](const Message& message) { return message.encode(); }), ...);
}

void decodeEveryWay(std::string_view payload) {
  sendAgainAs<stream::Request, stream::Reply, stream::ExecRequest, stream::SignalRequest, stream::ReadRequest,
              stream::FilePiece, inspection::InspectRequest, inspection::Inspection, mpi::StepMessage,
              mpi::RankRequest, mpi::RankGrant, chirp::Request, chirp::Reply>(payload);
  sendAgain(payload, steps::decodeFromCaller, steps::encodeFromCaller);
  sendAgain(payload, steps::decodeToCaller, steps::encodeToCaller);
  sendAgain(payload, mpi::decodeOrder, mpi::encodeOrder);
  sendAgain(payload, mpi::decodeStatus, mpi::encodeStatus);
  sendAgain(payload, keeper::decodeOrder, keeper::encodeOrder);
  sendAgain(payload, keeper::decodeReport, keeper::encodeReport);
  accepts([&] { keeper::Greeting::decode(payload); });
  accepts([&] { mpi::decodePeerMessage(payload); });
  accepts([&] { mpi::RankEnd::decode(payload); });
  accepts([&] { mpi::NodeTraits::decode(payload, 2); });
  accepts([&] { JobCall::decode(payload); });
}

void receiveAsStream(const std::vector<std::string_view>& payloads, std::size_t sent) {
  static Loop loop;
  std::size_t delivered = 0;
  stream::Endpoint end(loop,
                       {.onBytes = [&](stream::Lane, std::string_view bytes) { delivered += bytes.size(); },
                        .onNote = [](const stream::Note&) {}});
  end.attach([](std::string_view) {});
  end.note({});
  accepts([&] {
    for (const std::string_view payload : payloads) end.receive(payload);
  });
  require(delivered <= sent, "a stream invents no bytes");
}

}  // namespace

void frames(const std::string& input) {
  std::vector<std::string_view> payloads;
  accepts([&] {
    for (std::string_view rest = input; const auto payload = takeFrame(rest);) payloads.push_back(*payload);
  });
  largestAllocation = 0;
  for (const std::string_view payload : payloads) decodeEveryWay(payload);
  // An element can take one byte in a frame and some hundred in a vector, which doubles as it grows.
  require(largestAllocation <= 4096 + 256 * input.size(), "memory follows the bytes that have arrived");
  receiveAsStream(payloads, input.size());
}

}  // namespace gangway::fuzz
