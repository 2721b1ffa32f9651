// How long a job is expected to run, and how sure that is.
#pragma once

#include <cstdint>

#include "core/text/quantities.hpp"

namespace gangway {

struct Prediction {
  // The closest earlier runs that it rests on: none, those of any program of the job's user, or of this
  // program.
  enum class Source : std::uint8_t { none, user, program };

  // About eight jobs in ten end within this range.
  Duration low{};
  Duration median{};
  Duration high{};
  // What backfill counts on: the median; or for a job with a limit, which bounds the harm of a wrong guess,
  // the time within which it ends 35 times in 100.
  Duration guess{};
  // Nine in ten of the like runs took no longer. Without a limit, it is twice the median at least.
  Duration safeGuess{};
  // Orders jobs so that waiting costs least. It is the run time if that is certain, and is lowered by any
  // chance of a very short run, since a wait slows such a run down most.
  Duration cost{};
  Source source = Source::none;
};

}  // namespace gangway
