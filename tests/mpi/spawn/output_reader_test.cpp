#include "mpi/spawn/output_reader.hpp"

#include <gtest/gtest.h>

#include <cstddef>
#include <string>
#include <vector>

#include "core/os/files.hpp"

namespace gangway::mpi {
namespace {

using Pieces = std::vector<std::string>;

// Ranks whose destination has room for so many pieces.
struct ReadRanks {
  Descriptor open() {
    const auto hasRoom = [this] {
      if (pieces.size() < room) return true;
      if (++refusals == awaitedRefusals) loop.stop();
      return false;
    };
    return reader.open(OutputReader::Through::pipe, stream::LineCutter(),
                       {hasRoom, [this](const std::string& bytes) { pieces.push_back(bytes); }});
  }
  void awaitStalls(int count) {
    awaitedRefusals = refusals + count;
    loop.run();
  }

  Loop loop;
  OutputReader reader{loop};
  Pieces pieces;
  std::size_t room = 0;
  int refusals = 0;
  int awaitedRefusals = 0;
};

TEST(OutputReader, ARankThatHasWaitedGoesBeforeOneThatHasHadItsTurn) {
  ReadRanks ranks;
  const Descriptor talkative = ranks.open();
  const Descriptor quiet = ranks.open();
  ASSERT_TRUE(writeAll(talkative.get(), "first\n"));
  ranks.awaitStalls(1);
  ASSERT_TRUE(writeAll(quiet.get(), "quiet\n"));
  ranks.awaitStalls(1);
  ranks.room = 1;
  ranks.reader.resume();
  ASSERT_TRUE(writeAll(talkative.get(), "second\n"));
  ranks.awaitStalls(1);
  ranks.room = 2;
  ranks.reader.resume();
  EXPECT_EQ(ranks.pieces, (Pieces{"first\n", "quiet\n"}));
}

TEST(OutputReader, ALineIsNotTornWhileItsRestWaitsForRoom) {
  ReadRanks ranks;
  const Descriptor rank = ranks.open();
  ASSERT_TRUE(writeAll(rank.get(), "whole\nthe start"));
  ranks.awaitStalls(1);
  ranks.room = 1;
  ranks.reader.resume();
  ASSERT_TRUE(writeAll(rank.get(), " and the rest\nno end"));
  // Timers fire in the order of their times, so the line's own has by then.
  Timer later(ranks.loop);
  later.after(stream::partialLineDelay + Duration{50}, [&] { ranks.loop.stop(); });
  ranks.loop.run();
  ranks.reader.drain();
  EXPECT_EQ(ranks.pieces, (Pieces{"whole\n", "the start and the rest\n", "no end"}));
}

}  // namespace
}  // namespace gangway::mpi
